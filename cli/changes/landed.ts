import { isOpenToOthers } from "../../contract/change-terms.ts";
import type { OthersChange } from "../../contract/changes.ts";
import { limits } from "../../contract/limits.ts";
import { diffsBetween, isAmong, marksSince, namesOf, outlineMark } from "./patches.ts";
import { Scratch } from "./scratch.ts";
import { namesIn, type Side, sidesOf } from "./sides.ts";
import type { Standing } from "./standing.ts";

/** The marks of a side's files. A report has none for unpushed work, but the disk may have it. */
async function marksIn(scratch: Scratch, base: string, { commit, changes }: Side) {
  const names = new Set(changes.flatMap(namesIn));
  const files = await diffsBetween(scratch, base, commit, (all) =>
    all.filter((file) => namesOf(file).some((name) => names.has(name))),
  );
  return new Map(files.flatMap((file) => namesOf(file).map((name) => [name, file.marks])));
}

/**
 * Which of a side's changes the target has already. After a squash or a rebase, git would still
 * merge their old commits, and find conflicts with whoever builds on the new ones.
 */
export async function landedAmong(scratch: Scratch, tip: string | undefined, side: Side) {
  if (!tip) return [];
  const [base] = await scratch.lines(["merge-base", tip, side.commit], { allow: [1] });
  if (!base) return [];
  const [onTarget, own] = await Promise.all([
    marksSince(scratch, base, tip, side.changes.flatMap(namesIn)),
    marksIn(scratch, base, side),
  ]);
  return side.changes.filter((change) => {
    if (change.planned) return false;
    // The target has the very commit, or the other checkout has undone the change.
    if (!own.has(change.path)) return !!side.parent;
    // A person often commits what a session has left. Then only its line numbers are known here.
    const guessed = change.presence === "offline" ? [outlineMark(change.diff)] : [];
    return [change.marks, own.get(change.path), guessed].some(
      (marks) => marks && isAmong(marks, onTarget),
    );
  });
}

/** The same of the changes that the server would take our word for, as a report names them. */
export async function landedIn(standing: Standing, others: OthersChange[]) {
  const open = others.filter((change) => change.state !== "merged" && isOpenToOthers(change));
  if (open.length === 0) return [];
  const landed = await Scratch.use(standing, async (scratch) => {
    const sides = await sidesOf(scratch, standing, open);
    return Promise.all(sides.map((side) => landedAmong(scratch, standing.tip, side)));
  });
  const some = landed.flat().slice(0, limits.paths.max);
  return some.map(({ checkout, source, path }) => ({ checkout, source, path }));
}
