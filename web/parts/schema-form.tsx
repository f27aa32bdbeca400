import type { JSX } from "preact";

/** The keywords of JSON Schema that shape the form. The server checks the answer against them all. */
export interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  enum?: unknown[];
  const?: unknown;
  minimum?: number;
  maximum?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  $ref?: string;
}

/** What was typed or chosen in each field, by the field's `id`. */
export type Entries = Record<string, string>;

export interface Field {
  id: string;
  /** Where its value goes in the payload. Empty if it is the whole payload. */
  path: string[];
  schema: Schema;
  required: boolean;
  kind: "choice" | "text" | "number" | "lines" | "json";
  choices: unknown[];
}

const MOST_DEPTH = 3;
const MOST_FIELDS = 100;
const HINTS: Partial<Record<Field["kind"], string>> = {
  lines: "one on each line",
  json: "as JSON",
};

function resolved(schema: Schema, root: Schema): Schema {
  if (!schema.$ref?.startsWith("#/")) return schema;
  const steps = schema.$ref.split("/").slice(1);
  const target = steps.reduce<unknown>((part, step) => Object(part)[step], root);
  return { ...Object(target), ...schema };
}

function choicesOf(schema: Schema): unknown[] {
  if (schema.const !== undefined) return [schema.const];
  return schema.enum ?? (schema.type === "boolean" ? [true, false] : []);
}

function kindOf(schema: Schema): Field["kind"] {
  const { type, items } = schema;
  if (choicesOf(schema).length > 0) return "choice";
  if (type === "string") return "text";
  if (type === "number" || type === "integer") return "number";
  return type === "array" && items?.type === "string" ? "lines" : "json";
}

/** A field for each property. Whatever has no plain form, such as a union, is asked for as JSON. */
export function fieldsOf(root: Schema): Field[] {
  let room = MOST_FIELDS;
  function walk(given: Schema, path: string[], required: boolean): Field[] {
    const schema = resolved(given, root);
    const properties = Object.entries(schema.properties ?? {});
    if (properties.length === 0 || properties.length > room || path.length >= MOST_DEPTH) {
      const kind = path.length > 0 ? kindOf(schema) : "json";
      return [
        { id: JSON.stringify(path), path, schema, required, kind, choices: choicesOf(schema) },
      ];
    }
    room -= properties.length;
    return properties.flatMap(([name, part]) =>
      walk(part, [...path, name], required && !!schema.required?.includes(name)),
    );
  }
  return walk(root, [], true);
}

function labelOf({ path, schema }: Field): string {
  return path.length > 0 ? (schema.title ?? path.join(" › ")) : "Payload";
}

function readEntry(field: Field, entry: string): unknown {
  if (field.kind === "text") return entry;
  if (field.kind === "number") return Number(entry);
  if (field.kind === "lines") return entry.split("\n").filter((line) => line.trim());
  try {
    return JSON.parse(entry);
  } catch {
    throw new Error(`${labelOf(field)} is not valid JSON.`);
  }
}

/** An empty field is left out, unless it is a list that the schema requires. */
export function payloadOf(fields: Field[], entries: Entries): Record<string, unknown> {
  // These objects have no prototype, so that a property may be called `__proto__`.
  const top = Object.create(null);
  for (const field of fields) {
    const entry = entries[field.id] ?? "";
    if (entry.trim() === "" && !(field.required && field.kind === "lines")) continue;
    const steps = ["payload", ...field.path];
    let parent = top;
    for (const step of steps.slice(0, -1)) parent = parent[step] ??= Object.create(null);
    parent[steps.at(-1) ?? ""] = readEntry(field, entry);
  }
  return top.payload ?? {};
}

function wordFor(choice: unknown): string {
  if (typeof choice === "boolean") return choice ? "Yes" : "No";
  return typeof choice === "string" ? choice : JSON.stringify(choice);
}

interface ControlProps {
  field: Field;
  value: string;
  onInput(event: { currentTarget: { value: string } }): void;
}

function Control({ field, ...control }: ControlProps): JSX.Element {
  const { kind, schema, required, choices } = field;
  if (kind === "choice") {
    // Nothing is chosen to begin with, so that nobody approves by accident.
    return (
      <select {...control} required={required}>
        <option value="">Choose…</option>
        {choices.map((choice, at) => (
          <option key={at} value={JSON.stringify(choice)}>
            {wordFor(choice)}
          </option>
        ))}
      </select>
    );
  }
  if (kind === "number") {
    const step = schema.type === "integer" ? 1 : "any";
    const bounds = { min: schema.minimum, max: schema.maximum, step };
    return <input {...control} {...bounds} type="number" required={required} />;
  }
  const rows = kind === "text" ? 1 : 3;
  return <textarea {...control} rows={rows} required={required && kind !== "lines"} />;
}

interface SchemaFormProps {
  fields: Field[];
  entries: Entries;
  change(entries: Entries): void;
}

export function SchemaForm({ fields, entries, change }: SchemaFormProps): JSX.Element {
  return (
    <>
      {fields.map((field) => {
        const { id, kind, required, schema } = field;
        const hints = [HINTS[kind], !required && "optional"].filter(Boolean).join(", ");
        return (
          // biome-ignore lint/a11y/noLabelWithoutControl: Control draws the control.
          <label key={id}>
            <span>
              {labelOf(field)} {hints && <span class="soft">({hints})</span>}
            </span>
            <Control
              field={field}
              value={entries[id] ?? ""}
              onInput={({ currentTarget }) => change({ ...entries, [id]: currentTarget.value })}
            />
            {schema.description && <small>{schema.description}</small>}
            {kind === "json" && <small class="schema">Its schema: {JSON.stringify(schema)}</small>}
          </label>
        );
      })}
    </>
  );
}
