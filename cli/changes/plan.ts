import { createHash, randomUUID } from "node:crypto";
import { join } from "node:path";
import { CHANGE_LIMITS } from "../../contract/change-terms.ts";
import type { PlannedEdit } from "../../contract/changes.ts";
import { countedPaths } from "../checkout/counted.ts";
import { ANYWHERE, type ToolEdit, UNFORESEEN } from "../clients/edits.ts";
import type { Subject } from "./judge.ts";
import { editOf } from "./reporter.ts";
import { canReport, type Scanner } from "./scan.ts";
import { readLatin1, type Version } from "./versions.ts";

/** What a tool will do to one file, named as git names it. */
export interface NamedEdit extends Pick<ToolEdit, "apply"> {
  path: string;
}

/** An edit that is about to be made. */
export interface Plan {
  /** What the server needs in order to record it. */
  request: PlannedEdit;
  subjects: Subject[];
}

/** Differs from every version, and has no lines to compare. */
function unknownVersion(): Version {
  return { id: createHash("sha1").update(randomUUID()).digest("hex"), read: () => undefined };
}

export async function planOf(
  scanner: Scanner,
  checkout: string,
  edits: NamedEdit[],
): Promise<Plan> {
  const { top, versions } = scanner;
  const byPath = Map.groupBy(edits, ({ path }) => path);
  const paths = [...byPath.keys()].filter(canReport).slice(0, CHANGE_LIMITS.filesCompared);
  const standing = await scanner.standing();
  const [units, bases, onDisk] = await Promise.all([
    countedPaths(top, paths),
    scanner.blobsAt(standing.from, paths),
    versions.onDisk(paths),
  ]);
  const subjects: Subject[] = [];
  for (const [at, path] of paths.entries()) {
    const [before, base] = [onDisk.get(path), bases[at] ?? ""];
    if (!before || !units.has(path)) continue;
    const text = (byPath.get(path) ?? []).reduce<ReturnType<ToolEdit["apply"]>>(
      (sofar, { apply }) => (typeof sofar === "symbol" ? sofar : apply(sofar)),
      readLatin1(join(top, path)),
    );
    if (text === UNFORESEEN) continue;
    const after = text === ANYWHERE ? unknownVersion() : await versions.of(path, text);
    // Putting a file back as it was can't cause a conflict.
    if (after.id === before.id || after.id === base) continue;
    const whole = units.get(path) === "file";
    subjects.push({ path, before, after, shown: before, base, heads: standing.heads, whole });
  }
  const described = await scanner.describe(
    subjects.map(({ path, base, after, whole }) => ({ path, bases: [base], result: after, whole })),
  );
  return {
    request: { checkout, position: standing.position, files: described.map(editOf) },
    subjects,
  };
}
