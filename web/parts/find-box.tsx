import type { JSX } from "preact";
import { Icon } from "./icon.tsx";

/** Whether any of these texts has what was typed in a `FindBox`, in any case. */
export function isFound(typed: string, ...texts: (string | null)[]): boolean {
  return texts.some((text) => text?.toLowerCase().includes(typed.trim().toLowerCase()));
}

/** A field that narrows a list as the reader types. */
export function FindBox({
  label,
  value,
  change,
}: {
  label: string;
  value: string;
  change(value: string): void;
}): JSX.Element {
  return (
    <div class="search find">
      <Icon name="search" />
      <input
        aria-label={label}
        placeholder={label}
        autocapitalize="off"
        value={value}
        onInput={({ currentTarget }) => change(currentTarget.value)}
      />
    </div>
  );
}
