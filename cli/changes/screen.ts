// Many checkouts may have changed one file. One merge with all of their lines usually clears them all.
import type { Hunk, OthersChange } from "../../contract/changes.ts";
import { conflictsCaused } from "./merge.ts";
import type { Scratch } from "./scratch.ts";
import { sidesOf } from "./sides.ts";
import type { Standing } from "./standing.ts";

const FEWEST = 3;

function together(changes: OthersChange[]): Hunk[] {
  const hunks: Hunk[] = [];
  const all = changes.flatMap(({ diff }) => diff.hunks ?? []).sort((a, b) => a.start - b.start);
  for (const { start, removed } of all) {
    const last = hunks.at(-1);
    if (!last || start > last.start + last.removed) hunks.push({ start, removed, added: 1 });
    else last.removed = Math.max(last.removed, start + removed - last.start);
  }
  return hunks;
}

/** The changes that still need a merge of their own. */
export async function screened(
  scratch: Scratch,
  standing: Standing,
  commits: { before: string; after: string },
  changes: OthersChange[],
): Promise<OthersChange[]> {
  const plain = changes.filter(
    ({ diff, to, planned }) => diff.hunks && diff.from === to && !planned,
  );
  const crowds = new Map<OthersChange, OthersChange[]>();
  for (const crowd of Map.groupBy(plain, ({ to, diff }) => `${to} ${diff.blob}`).values()) {
    const [first] = crowd;
    if (!first?.diff.blob || crowd.length < FEWEST) continue;
    const diff = { ...first.diff, hunks: together(crowd) };
    crowds.set({ ...first, checkout: diff.blob ?? "", diff, since_push: undefined }, crowd);
  }
  const sides = await sidesOf(scratch, standing, [...crowds.keys()]);
  const cleared = sides.map(async ({ commit, changes }) =>
    (await conflictsCaused(scratch, commits, commit))?.length === 0 ? changes : [],
  );
  const clear = new Set((await Promise.all(cleared)).flat().flatMap((each) => crowds.get(each)));
  return changes.filter((change) => !clear.has(change));
}
