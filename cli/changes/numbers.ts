// Two new migrations with one number merge cleanly, and then can't both be applied.
import { existsSync, readdirSync } from "node:fs";
import { join, posix } from "node:path";
import type { OthersChange } from "../../contract/changes.ts";
import type { Standing } from "./standing.ts";

export interface SharedNumber {
  path: string;
  /** The other new file. */
  other: string;
  /** Undefined for a file on the target. */
  agent: string | null | undefined;
  next: string;
}

/** Such as 2024_report, 2024-01-05-post, 202401_totals or 20240105120000_users. */
const DATE = /^((19|20)\d\d(\d\d)?|\d{8,})$/;

function numberOf(path: string): string | undefined {
  const digits = /^(\d+)[-_. ]/.exec(posix.basename(path))?.[1];
  return digits === undefined || DATE.test(digits) ? undefined : digits;
}

/** Which of this checkout's new files begin with the number of a new file in the same folder elsewhere. */
export function sharedNumbers(
  { top, incoming }: Standing,
  added: string[],
  others: OthersChange[],
): SharedNumber[] {
  const numbered = added.filter(numberOf);
  if (numbered.length === 0) return [];
  const theirs = [
    ...others.flatMap(({ diff, to, agent, state }) =>
      to && !diff.from ? { other: to, agent: state === "merged" ? undefined : agent } : [],
    ),
    ...[...incoming].flatMap(([other, blob]) => (blob ? { other, agent: undefined } : [])),
  ].filter(({ other }) => numberOf(other) && !existsSync(join(top, other)));
  return numbered.flatMap((path) => {
    const [folder, digits = ""] = [posix.dirname(path), numberOf(path)];
    const beside = theirs.filter(({ other }) => posix.dirname(other) === folder && other !== path);
    const same = beside.find(({ other }) => Number(numberOf(other)) === Number(digits));
    if (!same) return [];
    const here = existsSync(join(top, folder)) ? readdirSync(join(top, folder)) : [];
    const taken = [...here, ...beside.map(({ other }) => other)].map((name) => numberOf(name) ?? 0);
    const highest = taken.map(Number).reduce((a, b) => Math.max(a, b));
    return { path, ...same, next: String(highest + 1).padStart(digits.length, "0") };
  });
}
