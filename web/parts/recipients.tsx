import type { JSX } from "preact";
import { Choices } from "./fields.tsx";

export const EVERYONE = "*";

/** The part of a draft that says who gets it. */
export interface Addressed {
  ticked: string[];
  /** What was typed in the field for other addresses. */
  others: string;
}

export function addressesIn({ ticked, others }: Addressed): string[] {
  const names = [...ticked, ...others.split(/[\s,]+/)].filter(Boolean);
  if (names.length === 0) throw new Error("Choose at least one recipient.");
  return names;
}

interface RecipientsProps {
  offered: string[];
  /** Shown after a name, such as `cc`. */
  notes?: Map<string, string>;
  values: Addressed;
  change(changes: Partial<Addressed>): void;
}

export function Recipients({ offered, notes, values, change }: RecipientsProps): JSX.Element {
  const { ticked, others } = values;
  const wordsFor = (name: string): JSX.Element => (
    <>
      {name === EVERYONE ? "Every active agent" : name}
      {notes?.has(name) && <span class="soft">({notes.get(name)})</span>}
    </>
  );
  return (
    <fieldset>
      <legend>To</legend>
      <Choices
        offered={[...new Set([...offered, ...ticked])]}
        ticked={ticked}
        wordsFor={wordsFor}
        change={(ticked) => change({ ticked })}
      />
      <input
        aria-label="Other addresses"
        placeholder="Or Name, queue:review, Name@project"
        autocapitalize="off"
        value={others}
        onInput={({ currentTarget }) => change({ others: currentTarget.value })}
      />
    </fieldset>
  );
}
