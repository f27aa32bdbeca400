import type { JSX } from "preact";
import { Choices } from "./fields.tsx";
import { type Entries, type Field, labelOf, linesOf } from "./schema-fields.ts";

const HINTS: Partial<Record<Field["kind"], string>> = {
  lines: "one on each line",
  json: "as JSON",
  time: "your time",
  "date-time": "your time",
};
const INPUTS = { date: "date", time: "time", "date-time": "datetime-local" } as const;

function wordFor(choice: unknown): string {
  if (typeof choice === "boolean") return choice ? "Yes" : "No";
  return typeof choice === "string" ? choice : JSON.stringify(choice);
}

interface ControlProps {
  field: Field;
  required: boolean;
  value: string;
  change(value: string): void;
}

function Control({ field: { kind, schema }, change, ...given }: ControlProps): JSX.Element {
  const control = {
    ...given,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      change(currentTarget.value),
  };
  if (kind === "choice") {
    // Nothing is chosen to begin with, so that nobody approves by accident.
    return (
      <select {...control}>
        <option value="">Choose…</option>
        {schema.enum?.map((choice, at) => (
          <option key={at} value={JSON.stringify(choice)}>
            {wordFor(choice)}
          </option>
        ))}
      </select>
    );
  }
  if (kind === "number") {
    const step = schema.type === "integer" ? 1 : "any";
    return <input {...control} type="number" step={step} />;
  }
  if (kind in INPUTS)
    return <input {...control} type={INPUTS[kind as keyof typeof INPUTS] as "date"} />;
  return <textarea {...control} rows={kind === "text" ? 1 : 3} />;
}

/** Pydantic gives each property a title, which mostly only respells its name. */
function notesOn({ path, schema: { title, description } }: Field): string {
  const letters = (text = ""): string => text.toLowerCase().replace(/[_\s]/g, "");
  const saysMore = path.length > 0 && letters(title) !== letters(path.at(-1));
  return [saysMore && title, description].filter(Boolean).join(". ");
}

interface SchemaFormProps {
  field: Field;
  /** Whether the object that holds it may be left out. */
  inOptional?: boolean;
  entries: Entries;
  change(entries: Entries): void;
}

export function SchemaForm({ field, inOptional, ...form }: SchemaFormProps): JSX.Element {
  const { id, kind, schema, parts } = field;
  const optional = inOptional || !field.required || !!schema.nullable;
  const notes = notesOn(field) && <small>{notesOn(field)}</small>;
  if (kind === "object") {
    return (
      <>
        {parts.map((part) => (
          <SchemaForm key={part.id} field={part} inOptional={optional} {...form} />
        ))}
      </>
    );
  }
  const fallback = schema.default ?? undefined;
  const hints = [
    HINTS[kind],
    optional && "optional",
    fallback !== undefined && `default ${wordFor(fallback)}`,
  ]
    .filter(Boolean)
    .join(", ");
  const title = (
    <span>
      {labelOf(field)} {hints && <span class="soft">({hints})</span>}
    </span>
  );
  const control = {
    field,
    required: !optional && kind !== "lines",
    value: form.entries[id] ?? "",
    change: (value: string) => form.change({ ...form.entries, [id]: value }),
  };
  if (kind === "choices") {
    return (
      <fieldset>
        <legend>{title}</legend>
        <Choices
          offered={parts[0]?.schema.enum?.map((choice) => JSON.stringify(choice)) ?? []}
          ticked={linesOf(control.value)}
          wordsFor={(line) => wordFor(JSON.parse(line))}
          change={(lines) => control.change(lines.join("\n"))}
        />
        {notes}
      </fieldset>
    );
  }
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: Control draws the control.
    <label>
      {title}
      <Control {...control} />
      {notes}
    </label>
  );
}
