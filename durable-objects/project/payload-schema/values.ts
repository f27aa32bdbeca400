import { stringify } from "safe-stable-stringify";
import { shortened } from "../../../contract/text.ts";
import { type Budget, cost, spend } from "./budget.ts";

/** The values of an `enum` or `const`. */
export interface Choices {
  fingerprints: Set<string>;
  types: Set<string>;
  /** The first few values, for messages. */
  shown: string;
}

export function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

export function describeType(type: string): string {
  if (type === "null") return type;
  return `${/^[aio]/.test(type) ? "an" : "a"} ${type}`;
}

export function listAlternatives(alternatives: string[]): string {
  const distinct = [...new Set(alternatives)];
  return distinct.slice(0, 10).join(" or ") + (distinct.length > 10 ? " or …" : "");
}

export function toChoices(values: unknown[]): Choices {
  const shown = values.slice(0, 11).map((value) => shortened(JSON.stringify(value), 64));
  return {
    fingerprints: new Set(values.map(fingerprint)),
    types: new Set(values.map(typeOf)),
    shown: listAlternatives(shown),
  };
}

export function isAmong(choices: Choices, value: unknown, budget: Budget): boolean {
  return choices.types.has(typeOf(value)) && choices.fingerprints.has(paidPrint(value, budget));
}

/** The index of the first item that equals an earlier one, or -1. */
export function firstRepeat(items: unknown[], budget: Budget): number {
  const seen = new Set<string>();
  return items.findIndex((item, index) => seen.add(paidPrint(item, budget)).size === index);
}

function paidPrint(value: unknown, budget: Budget): string {
  const print = fingerprint(value);
  const perCharacter = typeof value === "string" ? 1 : cost.fingerprintCharacter;
  spend(budget, cost.fingerprint + print.length * perCharacter);
  return print;
}

/** Equal JSON values get equal text. Never bare digits, whose hashes a sender could make collide. */
function fingerprint(value: unknown): string {
  return typeof value === "string" ? `"${value}` : `=${stringify(value)}`;
}
