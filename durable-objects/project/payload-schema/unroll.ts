import { type OutputUnit, type Schema, validate } from "@cfworker/json-schema";
import { quoted } from "../../../contract/errors.ts";
import { isObject } from "../../../contract/fields.ts";
import { type Budget, cost, OutOfSteps, spend } from "./budget.ts";
import type { Rule } from "./rule.ts";
import { type Mismatch, ruleOut } from "./unions.ts";
import { firstRepeat, isAmong } from "./values.ts";

/** Why a value was refused before the validator saw it. */
export type Refusal = { key?: string | number; problem: string } | { mismatches: Mismatch[] };

/** Five subschemas for each level of the deepest payload, and well within the stack. */
const MAX_DEPTH = 320;
const NO_REFERENCES: Record<string, Schema> = {};

/**
 * The validator can't be interrupted or given another regex engine. So it gets a schema unrolled
 * for this one value and paid for as it is built: a tree with no `$ref`, in which the keywords
 * that it would run in more than linear time are already decided.
 */
export function judge(
  rule: Rule,
  value: unknown,
  budget: Budget,
  depth: number,
): { unrolled: Schema; errors: OutputUnit[] } {
  const unrolled = unroll(rule, value, budget, depth);
  return { unrolled, errors: validate(value, unrolled, "2020-12", NO_REFERENCES).errors };
}

function refuse(refusal: Refusal): Schema {
  return { not: {}, refusal };
}

const FORBIDDEN = refuse({ problem: "is not allowed" });

function unroll(rule: Rule, value: unknown, budget: Budget, depth: number): Schema {
  if (depth > MAX_DEPTH) throw new OutOfSteps();
  // The validator copies each error once for every subschema above it.
  spend(budget, cost.subschema + depth + plainCost(rule.plain, value));
  if (rule.never) return FORBIDDEN;
  const missed = rule.choices.find((choices) => !isAmong(choices, value, budget));
  if (missed) return refuse({ problem: `must be ${missed.shown}` });
  if (typeof value === "string" && rule.pattern?.test(value, budget) === false) {
    return refuse({ problem: `must match the pattern ${quoted(rule.pattern.source)}` });
  }

  const schema: Schema = { ...rule.plain };
  const refusal =
    unrollCombinations(schema, rule, value, budget, depth + 1) ??
    (isObject(value) ? unrollObject(schema, rule, value, budget, depth + 1) : undefined) ??
    (Array.isArray(value) ? unrollArray(schema, rule, value, budget, depth + 1) : undefined);
  return refusal ? refuse(refusal) : schema;
}

function plainCost(plain: Schema, value: unknown): number {
  if (typeof value === "number") return plain.multipleOf ? cost.multipleOf : 0;
  if (typeof value !== "string") return 0;
  if (plain.format) return cost.format + value.length * cost.formatCharacter;
  return plain.minLength === undefined && plain.maxLength === undefined ? 0 : value.length;
}

function unrollCombinations(
  schema: Schema,
  rule: Rule,
  value: unknown,
  budget: Budget,
  depth: number,
): Refusal | undefined {
  const apply = (part: Rule): Schema => unroll(part, value, budget, depth);
  if (rule.allOf.length > 0) schema.allOf = rule.allOf.map(apply);
  for (const keyword of ["anyOf", "oneOf"] as const) {
    if (rule[keyword].length === 0) continue;
    const mismatches = rule[keyword].map((part) => ruleOut(part, value, budget));
    if (mismatches.every((mismatch) => mismatch !== undefined)) return { mismatches };
    const left = rule[keyword].filter((_, index) => !mismatches[index]).map(apply);
    // A lone alternative is simply required, so its own error is the one reported.
    if (left.length === 1) schema.allOf = (schema.allOf ?? []).concat(left);
    else schema[keyword] = left;
  }
  if (rule.not) schema.not = apply(rule.not);
  if (rule.condition) {
    const { test, met, unmet } = rule.condition;
    spend(budget, 2 * cost.subschema);
    schema.if = apply(test);
    // biome-ignore lint/suspicious/noThenProperty: the keyword is JSON Schema's.
    if (met) schema.then = new Deferred(() => unroll(met, value, budget, depth + 1));
    if (unmet) schema.else = new Deferred(() => unroll(unmet, value, budget, depth + 1));
  }
  return undefined;
}

/** Unrolled only if the validator enters it, so that the branch not taken costs nothing. */
class Deferred {
  readonly #build: () => Schema;
  #built: Schema[] | undefined;

  constructor(build: () => Schema) {
    this.#build = build;
  }

  get allOf(): Schema[] {
    this.#built ??= [this.#build()];
    return this.#built;
  }
}

function unrollObject(
  schema: Schema,
  rule: Rule,
  value: Record<string, unknown>,
  budget: Budget,
  depth: number,
): Refusal | undefined {
  const keys = Object.keys(value);
  const { required = [], unevaluatedProperties } = rule.plain;
  spend(budget, (keys.length + rule.dependents.length) * cost.key);
  for (const key of required) spend(budget, Object.hasOwn(value, key) ? 2 : cost.key + 2 * depth);
  for (const [key, dependent] of rule.dependents) {
    if (!Object.hasOwn(value, key)) continue;
    schema.allOf ??= [];
    schema.allOf.push(unroll(dependent, value, budget, depth));
  }

  const properties: Record<string, Schema> = Object.create(null);
  for (const key of keys) {
    if (rule.propertyNames && judge(rule.propertyNames, key, budget, depth).errors.length > 0) {
      return { key, problem: "is not an allowed property name" };
    }
    const [first, ...others] = rulesForKey(rule, key, budget).map((part) =>
      unroll(part, value[key], budget, depth),
    );
    if (first) properties[key] = others.length === 0 ? first : { allOf: [first, ...others] };
    else if (unevaluatedProperties === undefined) continue;
    else spend(budget, cost.subschema + depth);
    spend(budget, key.length * cost.keyCharacter);
  }
  schema.properties = properties;
  return undefined;
}

function rulesForKey(rule: Rule, key: string, budget: Budget): Rule[] {
  const named = rule.properties.get(key);
  const rules = named ? [named] : [];
  for (const [pattern, part] of rule.patternProperties) {
    if (pattern.test(key, budget)) rules.push(part);
  }
  return rules.length === 0 && rule.additionalProperties ? [rule.additionalProperties] : rules;
}

function unrollArray(
  schema: Schema,
  rule: Rule,
  value: unknown[],
  budget: Budget,
  depth: number,
): Refusal | undefined {
  const repeat = rule.uniqueItems ? firstRepeat(value, budget) : -1;
  if (repeat >= 0) return { key: repeat, problem: "must not repeat an earlier item" };
  if (rule.contains) {
    const { rule: wanted, min, max } = rule.contains;
    const found = value.filter((item) => judge(wanted, item, budget, depth).errors.length === 0);
    if (found.length < min || found.length > max) {
      const bound = found.length < min ? `at least ${min}` : `at most ${max}`;
      return { problem: `must have ${bound} of the items that 'contains' describes` };
    }
  }
  schema.prefixItems = [];
  for (const [index, item] of value.entries()) {
    const part = rule.prefixItems[index] ?? rule.items;
    if (!part) break;
    schema.prefixItems.push(unroll(part, item, budget, depth));
  }
  return undefined;
}
