import type { Schema } from "@cfworker/json-schema";
import { MailError } from "../../../contract/errors.ts";
import { shortened } from "../../../contract/text.ts";
import type { Budget } from "./budget.ts";
import type { Choices } from "./values.ts";

export interface Pattern {
  source: string;
  test(text: string, budget: Budget): boolean;
}

/** One subschema, checked and with `$ref` resolved. Rules form a graph that may have cycles. */
export interface Rule {
  place: string;
  /** The keywords that the validator can be given as they are. */
  plain: Schema;
  never: boolean;
  /** True of `true`, `{}` and `{"type": "object"}`. */
  takesEveryObject: boolean;
  types: string[] | undefined;
  choices: Choices[];
  pattern: Pattern | undefined;
  /** `allOf`, and the target of `$ref`. */
  allOf: Rule[];
  anyOf: Rule[];
  oneOf: Rule[];
  not: Rule | undefined;
  condition: { test: Rule; met: Rule | undefined; unmet: Rule | undefined } | undefined;
  dependents: [key: string, rule: Rule][];
  properties: Map<string, Rule>;
  /** The properties with a `const` or `enum`, which tell a union's alternatives apart. */
  tags: [key: string, rule: Rule][];
  patternProperties: [pattern: Pattern, rule: Rule][];
  additionalProperties: Rule | undefined;
  propertyNames: Rule | undefined;
  prefixItems: Rule[];
  items: Rule | undefined;
  contains: { rule: Rule; min: number; max: number } | undefined;
  uniqueItems: boolean;
}

export function badSchema(place: string, problem: string): MailError {
  return new MailError("INVALID_ARGUMENT", `${place} ${problem}.`, { path: place });
}

/** Extends a path as JavaScript would write it, cutting a long key short. */
export function pathTo(parent: string, key: string | number): string {
  if (typeof key === "number") return `${parent}[${key}]`;
  if (/^[A-Za-z_$][\w$]{0,63}$/.test(key)) return `${parent}.${key}`;
  return `${parent}[${JSON.stringify(shortened(key, 64))}]`;
}
