import { isDeepStrictEqual } from "node:util";

/** A promise that must hold after the crashes. */
export interface Claim<Evidence> {
  /** Gives what is wrong. */
  check(evidence: Evidence): string[];
  /** What each bug that the check exists to catch would have left in the evidence. */
  bugs: Record<string, (evidence: Evidence) => unknown>;
}

export interface Verdict {
  problems: string[];
  /** The planted bugs that the check fails to notice. */
  missedBugs: string[];
}

export function judge<Evidence>(
  claims: Record<string, Claim<Evidence>>,
  evidence: Evidence,
): [string, Verdict][] {
  return Object.entries(claims).map(([name, { check, bugs }]) => {
    const problems = check(evidence);
    const known = new Set(problems);
    const missedBugs = Object.entries(bugs).flatMap(([bug, plant]) => {
      const damaged = structuredClone(evidence);
      plant(damaged);
      return check(damaged).some((problem) => !known.has(problem)) ? [] : [bug];
    });
    return [name, { problems, missedBugs }];
  });
}

/** What one list has more often than the other, in any order. */
export function differences(what: string, expected: unknown[], actual: unknown[]): string[] {
  const surplus = new Map<string, number>();
  for (const [list, step] of [
    [expected, -1],
    [actual, 1],
  ] as const) {
    for (const item of list.map((one) => JSON.stringify(one))) {
      surplus.set(item, (surplus.get(item) ?? 0) + step);
    }
  }
  return [...surplus]
    .filter(([, count]) => count !== 0)
    .map(([item, count]) => `${count < 0 ? "missing" : "extra"} ${what}: ${item}`);
}

export function firstDifference(what: string, expected: unknown[], actual: unknown[]): string[] {
  const longer = expected.length > actual.length ? expected : actual;
  const at = longer.findIndex((_, index) => !isDeepStrictEqual(expected[index], actual[index]));
  if (at === -1) return [];
  return [`${what} has ${JSON.stringify(actual[at])} in place of ${JSON.stringify(expected[at])}`];
}

export function first<Item>(items: Item[], wanted: (item: Item) => unknown = () => true): Item {
  const item = items.find(wanted);
  if (item === undefined) throw new Error("The run did too little to plant this bug in.");
  return item;
}

export function drop<Item>(items: Item[], wanted?: (item: Item) => unknown): void {
  items.splice(items.indexOf(first(items, wanted)), 1);
}

export function anyOf<Item>(items: readonly Item[]): Item {
  return items[Math.floor(Math.random() * items.length)] as Item;
}
