import type { Arguments } from "../../contract/call.ts";
import { MailError, quoted } from "../../contract/errors.ts";
import { isObject } from "../../contract/fields.ts";
import type { FieldSchema } from "../../contract/json-schema.ts";
import { enforceLimit, type LimitName, limits } from "../../contract/limits.ts";
import { importanceSynonyms } from "../../contract/mail.ts";
import { intendedName } from "./intended.ts";
import { enforceDepth, parseJson } from "./json.ts";

/** Names for one thing. An operation takes any of them for the one that it has. */
const SYNONYMS: readonly (readonly string[])[] = [
  ["project_key", "human_key"],
  ["name", "agent_name", "name_hint"],
  ["sender_name", "agent_name"],
  ["sender_name", "from"],
  ["body", "body_md"],
  ["message_id", "task_id"],
  ["message_ids", "message_id", "task_ids"],
  ["requester", "agent_name"],
  ["target", "to_agent"],
];

/** Free text, for which "" is a value. */
const MAY_BE_EMPTY = /^(subject|subject_prefix|body_md|text|base64|note|.*reason|.*description)$/;

/** Left out, these widen a key or a stream. "" is more likely a shell variable that was not set. */
const SCOPE = /^(workspace|project|agent|role)$/;

/** Taken as one path, "a.ts, b.ts" would be granted and protect neither file. */
const MAY_BE_SEVERAL = /^[^{]*,|, |\n/;

/** Identity comes from the connection's key, so the reference's tokens have no use here. */
const ALWAYS_IGNORED: readonly string[] = [
  "sender_token",
  "registration_token",
  "llm_mode",
  "llm_model",
];

/**
 * Reads a model's sloppy arguments wherever only one reading is possible, and checks their sizes.
 * What it can't mend it leaves for validation to describe.
 */
export function repairArguments(
  given: Arguments,
  schema: FieldSchema,
  ignored: readonly string[] = [],
  path = "",
): Arguments {
  const fields = schema.properties ?? {};
  const repaired: Arguments = {};
  for (const [givenName, value] of Object.entries(given)) {
    if (ignored.includes(givenName) && !Object.hasOwn(fields, givenName)) continue;
    const name = Object.hasOwn(fields, givenName) ? givenName : synonymIn(fields, givenName);
    const field = name === undefined ? undefined : fields[name];
    if (name === undefined || field === undefined) {
      refuseUnlessHarmless(givenName, value, fields, path);
      continue;
    }
    if (value === null || value === undefined) continue;
    if (value === "" && isBlankable(name, field, schema)) continue;
    const mended = repairValue(value, field, path + name, ignored);
    if (name in repaired && repaired[name] !== mended) {
      throw invalid(`${path}${name} is given twice, under two names. Keep only ${name}.`);
    }
    repaired[name] = mended;
  }
  return repaired;
}

function synonymIn(fields: Record<string, FieldSchema>, name: string): string | undefined {
  return SYNONYMS.filter((names) => names.includes(name))
    .flat()
    .find((other) => Object.hasOwn(fields, other));
}

/** Whether "" can only mean "not given". Not for a list: no list at all can mean "everything". */
function isBlankable(name: string, field: FieldSchema, parent: FieldSchema): boolean {
  if (parent.required?.includes(name) || field.minItems) return false;
  return !MAY_BE_EMPTY.test(name) && !SCOPE.test(name);
}

function refuseUnlessHarmless(
  name: string,
  value: unknown,
  fields: Record<string, FieldSchema>,
  path: string,
): void {
  if (value === null || ALWAYS_IGNORED.includes(name)) return;
  if (name === "format") {
    if (typeof value === "string" && value.toLowerCase() === "json") return;
    throw invalid("format must be 'json', which is the only output. Leave it out.");
  }
  if (name === "attachment_paths") {
    if (Array.isArray(value) && value.length === 0) return;
    throw invalid(
      "attachment_paths can't work, as the server can't read your disk. Pass attachments: [{name, text or base64}], or upload the file with POST /v1/projects/{project}/attachments and pass [{name, sha256}].",
    );
  }
  const nearest = intendedName(name, Object.keys(fields));
  const advice = nearest
    ? `Did you mean '${nearest}'?`
    : "This call takes nothing like it, so leave it out.";
  throw invalid(`Unknown argument ${quoted(path + name)}. ${advice}`, { nearest });
}

function repairValue(
  value: unknown,
  field: FieldSchema,
  path: string,
  ignored: readonly string[],
): unknown {
  const mended = asType(value, field);
  if (field["x-limit"]) enforceSize(mended, field["x-limit"], path);
  const { items } = field;
  if (items && Array.isArray(mended)) {
    return mended.map((item, index) => repairValue(item, items, `${path}[${index}]`, ignored));
  }
  if (field.properties && isObject(mended))
    return repairArguments(mended, field, ignored, `${path}.`);
  return mended;
}

function asType(value: unknown, field: FieldSchema): unknown {
  if (typeof value !== "string") {
    if (field.type === "string" && Number.isSafeInteger(value)) return String(value);
    return field.type === "array" && !Array.isArray(value) ? [value] : value;
  }
  switch (field.type) {
    case "string": {
      // Half a surrogate pair, from text cut mid-emoji, can't be stored as UTF-8.
      if (!field.enum) return value.toWellFormed();
      const word = value.trim().toLowerCase();
      return importanceSynonyms.get(word) ?? word;
    }
    case "integer":
      // Brief answers write an id as #12.
      return /^\s*[-#]?\d+\s*$/.test(value) ? Number(value.replace("#", "")) : value;
    case "boolean":
      return /^(true|false|1|0)$/i.test(value) ? /^(true|1)$/i.test(value) : value;
    case "object":
      return decoded(value) ?? value;
    case "array": {
      // "[12]" is a list of ids, but for a list of text it is a file name or a character class.
      const isEncoded = field.items?.type === "string" ? /^\s*\[\s*["'\]]/ : /^\s*\[/;
      if (!isEncoded.test(value)) return MAY_BE_SEVERAL.test(value) ? value : [value];
      // A list that is cut short must not be taken for one long name.
      return decoded(value) ?? value;
    }
  }
}

function decoded(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function enforceSize(value: unknown, limit: LimitName, path: string): void {
  if (Array.isArray(value)) {
    enforceLimit(limit, value.length, path);
  } else if (isObject(value)) {
    enforceDepth(value, limits.json_depth.max, path);
    enforceLimit(limit, Buffer.byteLength(JSON.stringify(value)), path);
  } else if (typeof value === "string") {
    enforceLimit(limit, limit.endsWith("_bytes") ? Buffer.byteLength(value) : value.length, path);
  }
}

function invalid(message: string, details?: Record<string, unknown>): MailError {
  return new MailError("INVALID_ARGUMENT", message, details);
}
