import type { Schema } from "@cfworker/json-schema";
import { quoted } from "../../../contract/errors.ts";
import { isObject } from "../../../contract/fields.ts";
import { assertedFormats, checkKeyword, plainKeywords } from "./keywords.ts";
import { patternCompiler } from "./pattern.ts";
import { badSchema, pathTo, type Rule } from "./rule.ts";
import { toChoices } from "./values.ts";

type Source = Record<string, unknown>;

/** Turns a schema into rules, refusing whatever is malformed. */
export function readSchema(document: Source, subject: string): { root: Rule; rules: Rule[] } {
  const rules = new Map<unknown, Rule>();
  const references: [from: Rule, reference: string][] = [];
  const compilePattern = patternCompiler();

  function read(given: unknown, place: string): Rule {
    const known = rules.get(given);
    if (known) return known;
    const source = typeof given === "boolean" ? {} : given;
    if (!isObject(source)) throw badSchema(place, "must be a schema: an object, true or false");
    for (const [keyword, value] of Object.entries(source)) checkKeyword(keyword, value, place);

    const one = (keyword: string): Rule | undefined =>
      source[keyword] === undefined ? undefined : read(source[keyword], `${place}.${keyword}`);
    const list = (keyword: string): Rule[] =>
      ((source[keyword] ?? []) as unknown[]).map((item, index) =>
        read(item, `${place}.${keyword}[${index}]`),
      );
    const map = (keyword: string, takesNames = false): [string, Rule][] =>
      Object.entries(source[keyword] ?? {}).map(([key, item]) => [
        key,
        read(
          takesNames && Array.isArray(item) ? { required: item } : item,
          pathTo(`${place}.${keyword}`, key),
        ),
      ]);

    map("$defs");
    map("definitions");
    const plain = plainPart(source);
    const properties = map("properties");
    const [test, met, unmet] = [one("if"), one("then"), one("else")];
    const [contains, additionalItems] = [one("contains"), one("additionalItems")];
    const isDraft7Tuple = Array.isArray(source.items) && source.prefixItems === undefined;
    const rule: Rule = {
      place,
      plain,
      never: given === false,
      takesEveryObject:
        given !== false &&
        Object.keys(source).every((key) => key === "type" && source.type === "object"),
      types: plain.type && [plain.type].flat(),
      choices: [source.enum, "const" in source && [source.const]]
        .filter(Array.isArray)
        .map(toChoices),
      pattern:
        typeof source.pattern === "string"
          ? compilePattern(source.pattern, `${place}.pattern`)
          : undefined,
      allOf: list("allOf"),
      anyOf: list("anyOf"),
      oneOf: list("oneOf"),
      not: one("not"),
      condition: test && { test, met, unmet },
      dependents: [
        ...map("dependencies", true),
        ...map("dependentRequired", true),
        ...map("dependentSchemas"),
      ],
      properties: new Map(properties),
      tags: properties.filter(([, property]) => property.choices.length > 0),
      patternProperties: map("patternProperties").map(([pattern, property]) => [
        compilePattern(pattern, pathTo(`${place}.patternProperties`, pattern)),
        property,
      ]),
      additionalProperties: one("additionalProperties"),
      propertyNames: one("propertyNames"),
      prefixItems: list(isDraft7Tuple ? "items" : "prefixItems"),
      items: isDraft7Tuple ? additionalItems : one("items"),
      contains: contains && {
        rule: contains,
        min: Number(source.minContains ?? 1),
        max: Number(source.maxContains ?? Infinity),
      },
      uniqueItems: source.uniqueItems === true,
    };
    rules.set(given, rule);
    if (typeof source.$ref === "string") references.push([rule, source.$ref]);
    return rule;
  }

  const root = read(document, subject);
  for (const [from, reference] of references) {
    const { target, place } = resolve(document, subject, reference, `${from.place}.$ref`);
    from.allOf.push(read(target, place));
  }
  return { root, rules: [...rules.values()] };
}

function plainPart(source: Source): Schema {
  const plain: Schema = {};
  for (const keyword of plainKeywords.keys()) {
    const value = source[keyword];
    if (value !== undefined) plain[keyword] = Array.isArray(value) ? [...new Set(value)] : value;
  }
  if (assertedFormats.has(source.format)) plain.format = String(source.format);
  return plain;
}

function resolve(
  document: Source,
  subject: string,
  reference: string,
  from: string,
): { target: unknown; place: string } {
  if (reference !== "#" && !reference.startsWith("#/")) {
    throw badSchema(from, "must point into this schema, as '#' and '#/$defs/name' do");
  }
  let target: unknown = document;
  let place = subject;
  for (const segment of percentDecoded(reference).split("/").slice(1)) {
    const key = segment.replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof target !== "object" || target === null || !Object.hasOwn(target, key)) {
      throw badSchema(from, `points to ${quoted(reference)}, which does not exist`);
    }
    target = (target as Source)[key];
    place = pathTo(place, key);
  }
  if (!isObject(target) && typeof target !== "boolean") {
    throw badSchema(from, `points to ${quoted(reference)}, which is not a schema`);
  }
  return { target, place };
}

function percentDecoded(reference: string): string {
  try {
    return decodeURIComponent(reference);
  } catch {
    // Some generators leave a name's own % unescaped.
    return reference;
  }
}
