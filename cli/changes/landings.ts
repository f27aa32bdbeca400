import type { OthersChange, Position } from "../../contract/changes.ts";
import { limits } from "../../contract/limits.ts";
import { type Judge, subjectAt } from "./judge.ts";
import type { Server } from "./reporter.ts";
import type { Scanner } from "./scan.ts";

interface Parts {
  mail: Server;
  checkout: string;
  scanner: Scanner;
  judge: Judge;
}

/**
 * Other checkouts' changes that the target has taken since the commit `seen`, or else lately. A
 * pull request is often merged after its author has gone, who then can't report it.
 */
export async function landedSince(
  { mail, checkout, scanner, judge }: Parts,
  position: Position,
  seen: string | undefined,
): Promise<OthersChange[]> {
  const tip = position.tip?.id;
  if (!tip || tip === seen) return [];
  const { targetSteps } = scanner;
  const seenAt = targetSteps.findIndex(({ commit }) => commit === seen);
  const steps = seenAt < 0 ? targetSteps : targetSteps.slice(0, seenAt);
  const unmerged_in = [...new Set(steps.map(({ path }) => path))].slice(0, limits.paths.max);
  if (unmerged_in.length === 0) return [];
  const asked = { checkout, position, files: [], unmerged_in };
  const { changes } = await mail.call("compare_changes", asked);
  const paths = [...new Set(changes.map(({ path }) => path))];
  const blobs = await scanner.blobsAt(tip, paths);
  const subjects = paths.map((path, at) => {
    const id = blobs[at] ?? "";
    return subjectAt(path, { id }, id, [tip]);
  });
  return judge.passedThrough(subjects, changes);
}
