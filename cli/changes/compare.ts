// Compares changes that a checkout has made already, where plan.ts is for one that it is about to make.
import { changeKey, WORKING_TREE } from "../../contract/change-terms.ts";
import type { OthersChange } from "../../contract/changes.ts";
import { handWritten } from "../checkout/counted.ts";
import type { Status } from "../checkout/status.ts";
import { type Change, type Work, workingTreeOf } from "./describe.ts";
import { checkoutOf, type Finding, judge, type Subject } from "./judge.ts";
import { type SharedNumber, sharedNumbers } from "./numbers.ts";
import { onDisk } from "./overlay.ts";
import { namesFor } from "./plan.ts";
import type { Standing } from "./standing.ts";

export interface Comparison {
  standing: Standing;
  findings: (Finding & { source: string })[];
  numbers: SharedNumber[];
}

/** All that some work has done to these files since it left the target. */
function wholeOf(work: Work, names: Subject["names"], { files }: Status): Subject {
  const dirty = files.map(({ path }) => path).filter((path) => names.has(path));
  const commit: Subject["commit"] = async (scratch) => {
    const overlay = await onDisk(scratch, scratch.top, work.source === WORKING_TREE ? dirty : []);
    const start = work.base ?? work.own.start;
    const [before = "", after = ""] = await scratch.commit([
      { parents: start ? [start] : [], overlay: new Map() },
      { parents: work.heads, overlay },
    ]);
    return { before, after };
  };
  return { work, names, commit };
}

/** `more` names other files of the working tree to compare. */
export async function compare(
  standing: Standing,
  status: Status,
  changes: Change[],
  others: OthersChange[],
  more: string[] = [],
): Promise<Comparison> {
  const found: Comparison["findings"] = [];
  const bySource = Map.groupBy(changes, ({ work }) => work.source);
  for (const source of new Set([WORKING_TREE, ...bySource.keys()])) {
    const own = bySource.get(source) ?? [];
    const paths = [...own.map(({ sent }) => sent.path), ...(source === WORKING_TREE ? more : [])];
    const subject = wholeOf(own[0]?.work ?? workingTreeOf(standing), namesFor(paths, own), status);
    for (const each of await judge(standing, subject, others)) found.push({ ...each, source });
  }
  // The merge with the target also shows files that do not count.
  const paths = found.map(({ path }) => path);
  const counted = await handWritten(standing.top, paths);
  const working = bySource.get(WORKING_TREE) ?? [];
  const added = working.flatMap(({ sent }) => (sent.diff.from ? [] : sent.path));
  const findings = found.filter(({ path }) => counted.has(path));
  return { standing, findings, numbers: sharedNumbers(standing, added, others) };
}

/** The server can't compare changes, so the page shows what checkouts find. */
export function clashesOf(judged: Change[], { findings }: Comparison) {
  const byChange = Map.groupBy(findings, changeKey);
  return judged.map(({ sent: { path, source } }) => ({
    path,
    source,
    with: (byChange.get(changeKey({ path, source })) ?? []).map((finding) => ({
      checkout: checkoutOf(finding),
      source: finding.other?.source ?? WORKING_TREE,
      path: finding.other?.path ?? path,
      lines: finding.lines,
      certain: finding.certain,
    })),
  }));
}
