import { isObject } from "../../../contract/fields.ts";
import { type Budget, cost, spend } from "./budget.ts";
import type { Rule } from "./rule.ts";
import { describeType, isAmong, typeOf } from "./values.ts";

/** What a value, or its property `key`, would have to be. */
export interface Mismatch {
  key?: string;
  wanted: string[];
}

/**
 * A quick reason why `value` can't fit: its type, or a tag such as `kind`. Dropping those
 * alternatives keeps a recursive union linear, and lets an error name the field at fault.
 */
export function ruleOut(rule: Rule, value: unknown, budget: Budget): Mismatch | undefined {
  spend(budget, cost.alternative + rule.tags.length * 2);
  const type = typeOf(value);
  if (rule.types?.every((wanted) => (wanted === "integer" ? "number" : wanted) !== type)) {
    return { wanted: rule.types.map(describeType) };
  }
  const missed = rule.choices.find((choices) => !isAmong(choices, value, budget));
  if (missed) return { wanted: [missed.shown] };
  if (isObject(value)) {
    for (const [key, tag] of rule.tags) {
      if (!Object.hasOwn(value, key)) continue;
      const missedTag = tag.choices.find((choices) => !isAmong(choices, value[key], budget));
      if (missedTag) return { key, wanted: [missedTag.shown] };
    }
  }
  for (const part of rule.allOf) {
    const mismatch = ruleOut(part, value, budget);
    if (mismatch) return mismatch;
  }
  return undefined;
}
