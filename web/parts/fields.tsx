import type { InputHTMLAttributes, JSX, SelectHTMLAttributes } from "preact";
import type { Parent } from "./layout.tsx";

// A form's controls, each with its label.

export function Input({ label, ...input }: InputHTMLAttributes & { label: string }): JSX.Element {
  return (
    <label>
      {label}
      <input {...input} />
    </label>
  );
}

type SelectProps = SelectHTMLAttributes & {
  label: string;
  /** The words for each value. The first is chosen to begin with. */
  options: Record<string, string>;
};

export function Select({ label, options, children, ...select }: SelectProps): JSX.Element {
  return (
    <label>
      {label}
      <select {...select}>
        {Object.entries(options).map(([value, words]) => (
          <option key={value} value={value}>
            {words}
          </option>
        ))}
        {children}
      </select>
    </label>
  );
}

export function Check({
  children,
  ...input
}: Parent & { name?: string; checked?: boolean; onChange?(): void }): JSX.Element {
  return (
    <label class="check">
      <input type="checkbox" {...input} />
      {children}
    </label>
  );
}

interface ChoicesProps {
  offered: string[];
  ticked: string[];
  wordsFor(choice: string): Parent["children"];
  change(ticked: string[]): void;
}

/** Any number of them can be ticked. */
export function Choices({ offered, ticked, wordsFor, change }: ChoicesProps): JSX.Element {
  const toggle = (choice: string): void =>
    change(
      ticked.includes(choice) ? ticked.filter((other) => other !== choice) : [...ticked, choice],
    );
  return (
    <div class="chips choices">
      {offered.map((choice) => (
        <Check key={choice} checked={ticked.includes(choice)} onChange={() => toggle(choice)}>
          {wordsFor(choice)}
        </Check>
      ))}
    </div>
  );
}
