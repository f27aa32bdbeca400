import { distance } from "fastest-levenshtein";
import { isObject } from "../../../contract/fields.ts";
import { badSchema, pathTo } from "./rule.ts";

interface Shape {
  fits(value: unknown): boolean;
  wanted: string;
}

const typeNames: unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];

const isText = (value: unknown): boolean => typeof value === "string";
const isFilled = (value: unknown): value is unknown[] => Array.isArray(value) && value.length > 0;
const isTypeName = (value: unknown): boolean => typeNames.includes(value);

const anything: Shape = { fits: () => true, wanted: "anything" };
const text: Shape = { fits: isText, wanted: "a string" };
const flag: Shape = { fits: (value) => typeof value === "boolean", wanted: "true or false" };
const number: Shape = { fits: Number.isFinite, wanted: "a number" };
const map: Shape = { fits: isObject, wanted: "an object" };
const list: Shape = { fits: isFilled, wanted: "a non-empty array" };
const count: Shape = {
  fits: (value) => Number.isInteger(value) && Number(value) >= 0,
  wanted: "a whole number, 0 or more",
};
const names: Shape = {
  fits: (value) => Array.isArray(value) && value.every(isText),
  wanted: "an array of property names",
};

function all(shape: Shape, keywords: string): [string, Shape][] {
  return keywords.split(" ").map((keyword) => [keyword, shape]);
}

/** Keywords that the validator checks at a cost known beforehand. */
export const plainKeywords: ReadonlyMap<string, Shape> = new Map([
  ...all(number, "minimum maximum exclusiveMinimum exclusiveMaximum"),
  ...all(count, "minLength maxLength minItems maxItems minProperties maxProperties"),
  ["required", names],
  ["unevaluatedProperties", flag],
  [
    "multipleOf",
    { fits: (value) => number.fits(value) && Number(value) > 0, wanted: "a number above 0" },
  ],
  [
    "type",
    {
      fits: (value) => isTypeName(value) || (isFilled(value) && value.every(isTypeName)),
      wanted: `one of ${typeNames.join(", ")}, or an array of them`,
    },
  ],
]);

const keywords: ReadonlyMap<string, Shape> = new Map([
  ...plainKeywords,
  ...all(text, "$ref $schema $id $anchor $comment title description pattern format"),
  ...all(flag, "uniqueItems deprecated readOnly writeOnly"),
  ...all(count, "minContains maxContains"),
  ...all(list, "enum allOf anyOf oneOf"),
  ...all(map, "$defs definitions properties patternProperties dependencies dependentSchemas"),
  ...all(anything, "const default example examples"),
  // Subschemas are checked as they are read.
  ...all(anything, "not if then else items additionalItems contains"),
  ...all(anything, "additionalProperties propertyNames"),
  ["prefixItems", { fits: Array.isArray, wanted: "an array" }],
  [
    "dependentRequired",
    {
      fits: (value) => isObject(value) && Object.values(value).every(names.fits),
      wanted: "an object of arrays of property names",
    },
  ],
]);

const replacements: ReadonlyMap<string, string> = new Map([
  ["$dynamicRef", "$ref"],
  ["$recursiveRef", "$ref"],
  ["unevaluatedItems", "items"],
  ["nullable", 'a list of types, such as ["string", "null"]'],
]);

/** The validator's other formats backtrack badly, or refuse what common libraries write. */
export const assertedFormats: ReadonlySet<unknown> = new Set(
  "date time date-time email hostname ipv4 ipv6 uri uri-reference uuid".split(" "),
);

/** An unknown keyword is an annotation, unless ignoring it would probably hide a mistake. */
export function checkKeyword(keyword: string, value: unknown, parent: string): void {
  const place = pathTo(parent, keyword);
  const shape = keywords.get(keyword);
  if (shape) {
    if (!shape.fits(value)) throw badSchema(place, `must be ${shape.wanted}`);
    return;
  }
  if (keyword.startsWith("x-") || keyword === "id" || keyword === "contentSchema") return;
  const replacement = replacements.get(keyword);
  if (replacement) throw badSchema(place, `is not supported. Use ${replacement}`);
  const annotate = "Start an annotation's name with 'x-'";
  const near = [...keywords.keys()].find((known) => isSlipFor(keyword, known));
  if (near) throw badSchema(place, `is not a keyword. Did you mean '${near}'? ${annotate}`);
  if (isTypeName(isObject(value) ? value.type : value)) {
    throw badSchema(place, `is not a keyword. Put fields under 'properties'. ${annotate}`);
  }
}

function isSlipFor(typed: string, known: string): boolean {
  if (typed.length < 3 || Math.abs(typed.length - known.length) > 2) return false;
  const edits = distance(typed.toLowerCase(), known.toLowerCase());
  if (edits !== 2) return edits < 2;
  // Two edits turn a short keyword into an unrelated word, unless they only swap letters.
  return known.length >= 8 || [...typed].sort().join() === [...known].sort().join();
}
