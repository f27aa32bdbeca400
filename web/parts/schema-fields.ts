import { zoneOf } from "../state/clock.ts";

/** The keywords of JSON Schema that shape the form. The server checks the answer against them all. */
export interface Schema {
  type?: string | string[] | undefined;
  title?: string | undefined;
  description?: string;
  default?: unknown;
  format?: string;
  enum?: unknown[];
  const?: unknown;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  $ref?: string | undefined;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  then?: Schema;
  else?: Schema;
}

/** What was typed or chosen in each field, by the field's `id`. A list has one item on each line. */
export type Entries = Record<string, string>;

export interface Field {
  id: string;
  /** Where its value goes in the payload. Empty if it is the whole payload. */
  path: string[];
  schema: Plain;
  /** Whether the object that holds it must have it. */
  required: boolean;
  kind: "object" | "choice" | "choices" | "text" | "number" | "lines" | "json" | TimeKind;
  /** An object's properties, or the one field that describes a list's items. */
  parts: Field[];
}

const TIME_KINDS = ["date", "time", "date-time"] as const;
type TimeKind = (typeof TIME_KINDS)[number];

/** A schema with its references and combinations worked in, as far as a form can show them. */
type Plain = Schema & { nullable?: boolean };

const MOST_DEPTH = 4;
const MOST_FIELDS = 100;
/** A schema may refer to itself, so reading it has a bound. */
const MOST_STEPS = 1000;

/** Properties in which each name has all the schemas that were given for it. */
function combined(
  named: (readonly [string, Schema])[],
  keyword: "allOf" | "anyOf",
): Record<string, Schema> {
  return Object.fromEntries(
    Array.from(
      Map.groupBy(named, ([name]) => name),
      ([name, all]) => [
        name,
        all[0] && all.length === 1 ? all[0][1] : { [keyword]: all.map(([, part]) => part) },
      ],
    ),
  );
}

function merged(base: Plain, more: Plain): Plain {
  const named = [base, more].flatMap(({ properties = {} }) => Object.entries(properties));
  const properties = combined(named, "allOf");
  return {
    ...base,
    ...more,
    properties,
    required: [base.required ?? [], more.required ?? []].flat(),
  };
}

/** One schema with a place for whatever any of these would take. */
function either(options: Plain[]): Plain {
  const [first, ...others] = options;
  if (!first || others.length === 0) return first ?? {};
  if (options.every((option) => option.enum))
    return { enum: [...new Set(options.flatMap((option) => option.enum))] };
  if (others.some(({ type }) => type !== first.type)) return {};
  return { type: first.type, properties: propertiesIn(options) };
}

function propertiesIn(options: Plain[]): Record<string, Schema> {
  const named = options.flatMap(({ properties = {}, required = [] }) => [
    ...Object.entries(properties),
    ...required
      .filter((name) => !Object.hasOwn(properties, name))
      .map((name) => [name, {}] as const),
  ]);
  return combined(named, "anyOf");
}

function kindOf({ type, format, enum: choices }: Plain, item: Field | undefined): Field["kind"] {
  if (choices) return "choice";
  if (type === "string") return TIME_KINDS.find((kind) => kind === format) ?? "text";
  if (type === "number" || type === "integer") return "number";
  if (item?.kind === "choice") return "choices";
  return item?.kind === "text" || item?.kind === "number" ? "lines" : "json";
}

/** The field for a whole payload. Whatever has no plain form is asked for as JSON. */
export function fieldOf(root: Schema): Field {
  let [steps, room] = [MOST_STEPS, MOST_FIELDS];

  function plain(given: Schema): Plain {
    if (steps-- <= 0) return {};
    const {
      $ref,
      allOf = [],
      anyOf = [],
      oneOf = [],
      then,
      else: otherwise,
      ...own
    } = Object(given) as Schema;
    const target = $ref
      ?.split("/")
      .slice(1)
      .reduce<unknown>((part, step) => Object(part)[step], root);
    const options = [...anyOf, ...oneOf].map(plain);
    const types = [own.type ?? []].flat();
    const [type, ...otherTypes] = types.filter((name) => name !== "null");
    const schema: Plain = [
      // A shared definition's title names its type, and not this property.
      $ref ? { ...plain(Object(target)), title: undefined } : {},
      ...allOf.map(plain),
      either(options.filter((option) => option.type !== "null")),
      type ? { ...own, type: otherTypes.length > 0 ? undefined : type } : own,
    ].reduce(merged);
    // What only a condition asks for gets a box, which may be left empty.
    const branches = [then ?? [], otherwise ?? []].flat().map(plain);
    const extra = Object.entries(propertiesIn([schema, ...branches]));
    const missing = extra.filter(([name]) => !Object.hasOwn(schema.properties ?? {}, name));
    schema.properties = { ...schema.properties, ...Object.fromEntries(missing) };
    schema.nullable ||= types.includes("null") || options.some(({ nullable }) => nullable);
    if (schema.const !== undefined) schema.enum = [schema.const];
    if (schema.type === "boolean") schema.enum ??= [true, false];
    return schema;
  }

  function walk(given: Schema, path: string[], required: boolean): Field {
    const schema = plain(given);
    const field = { id: JSON.stringify(path), path, schema, required };
    const properties = Object.entries(schema.properties ?? {});
    const hasRoom = path.length < MOST_DEPTH && properties.length <= room;
    if (hasRoom && properties.length > 0) {
      room -= properties.length;
      const parts = properties.map(([name, part]) =>
        walk(part, [...path, name], !!schema.required?.includes(name)),
      );
      return { ...field, kind: "object", parts };
    }
    const parts =
      hasRoom && schema.type === "array" && schema.items
        ? [walk(schema.items, [...path, "item"], true)]
        : [];
    return { ...field, kind: path.length > 0 ? kindOf(schema, parts[0]) : "json", parts };
  }
  return walk(root, [], true);
}

export function labelOf({ path }: Field): string {
  return path.join(" › ") || "Data";
}

export function linesOf(entry: string): string[] {
  return entry.split("\n").filter((line) => line.trim());
}

function readEntry(field: Field, entry: string): unknown {
  const { kind } = field;
  const [item] = field.parts;
  if (item && (kind === "lines" || kind === "choices"))
    return linesOf(entry).map((line) => readEntry(item, line));
  if (kind === "text" || kind === "date") return entry;
  // The controls give the reader's local time with no zone, and both formats need one.
  if (kind === "date-time") return new Date(entry).toISOString();
  if (kind === "time") return `${entry}:00`.slice(0, 8) + zoneOf(new Date(), ":");
  if (kind === "number" && Number.isFinite(Number(entry))) return Number(entry);
  return JSON.parse(entry);
}

function isBlank(field: Field, entries: Entries): boolean {
  if (field.kind === "object") return field.parts.every((part) => isBlank(part, entries));
  return !entries[field.id]?.trim();
}

/** A blank field is left out. If it is required, it is null, an empty list or an empty object. */
export function readField(field: Field, entries: Entries, { keepsInvalid = false } = {}): unknown {
  const { id, kind, required, schema, parts } = field;
  if (isBlank(field, entries)) {
    if (!required) return undefined;
    if (schema.nullable) return null;
    if (kind !== "object") return kind === "lines" || kind === "choices" ? [] : undefined;
  }
  if (kind === "object") {
    return Object.fromEntries(
      parts.map((part) => [part.path.at(-1), readField(part, entries, { keepsInvalid })]),
    );
  }
  try {
    return readEntry(field, entries[id] ?? "");
  } catch {
    if (keepsInvalid) return entries[id];
    throw new Error(`${labelOf(field)} is not valid${kind === "json" ? " JSON" : ""}.`);
  }
}
