import { spawnSync } from "node:child_process";
import { newOrigin, type WorkingTree } from "../../support/clones.ts";
import { EDIT_TOOLS } from "../../support/line-edits.ts";
import { type Tracked, tracked } from "../../support/tracked.ts";
import type { Bench } from "../bench.ts";
import type { Random } from "../random.ts";
import { atLeast } from "../report.ts";
import type { Product } from "../servers.ts";
import { seededEdit, sourceFiles } from "../sources.ts";

const TARGET = atLeast(95);

interface Stage {
  ada: Tracked;
  bo: Tracked;
  /** Changes every file once. */
  work(agent: Tracked): void;
  /** Ada makes the change that Bo may then run into. */
  adaWorks(): void;
  /** Someone with no hooks changes every file on the target. */
  moveTarget(): void;
}

/** Each leaves Bo about to edit files that Ada has changed. */
const CASES: Record<string, (stage: Stage) => void> = {
  "same base": ({ adaWorks }) => adaWorks(),
  "shifted lines": ({ bo, work, adaWorks }) => {
    work(bo);
    work(bo);
    adaWorks();
  },
  "CRLF checkout": ({ bo, adaWorks }) => {
    bo.git("config", "core.autocrlf", "true");
    bo.git("rm", "-r", "--quiet", ".");
    bo.git("reset", "--hard");
    adaWorks();
  },
  "newer base": ({ bo, moveTarget, adaWorks }) => {
    moveTarget();
    bo.git("pull");
    adaWorks();
  },
  "older base, fetched": ({ ada, bo, moveTarget, adaWorks }) => {
    moveTarget();
    ada.git("pull");
    bo.git("fetch");
    adaWorks();
  },
  "pushed, not fetched": ({ ada, adaWorks }) => {
    adaWorks();
    ada.commit();
    ada.git("push");
  },
  "stacked branch": ({ ada, bo, work, adaWorks }) => {
    ada.git("checkout", "-b", "first");
    work(ada);
    ada.commit();
    ada.git("push", "origin", "first");
    bo.git("pull", "origin", "first");
    adaWorks();
  },
  "branch left behind": ({ ada, adaWorks }) => {
    ada.git("checkout", "-b", "work");
    adaWorks();
    ada.commit();
    ada.git("branch", "judged");
    ada.git("checkout", "main");
  },
};

/** By design, Bo is stopped in every file here, and told to pull. It is counted apart. */
function olderBaseUnfetched({ ada, moveTarget, adaWorks }: Stage): void {
  moveTarget();
  ada.git("pull");
  adaWorks();
}

/** The files in which git's merge of two commits conflicts. */
function conflicted({ top }: WorkingTree, ours: string, theirs: string): Set<string> {
  const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", ours, theirs];
  const { status, stdout, stderr } = spawnSync("git", args, { cwd: top, encoding: "utf8" });
  if (status !== 0 && status !== 1) throw new Error(`This suite needs git 2.38: ${stderr}`);
  return new Set(stdout.split("\n").slice(1));
}

interface Trial {
  conflicts: boolean;
  stopped: boolean;
}

async function trials(
  server: Product,
  random: Random,
  files: number,
  setUp: (stage: Stage) => void,
) {
  const sources = sourceFiles(random, files);
  const paths = Object.keys(sources);
  using origin = newOrigin(sources);
  const join = (name: string) => tracked(server, origin.folder, name, origin.clone(name));
  const [ada, bo, other] = [await join("Ada"), await join("Bo"), await join("Cy")];
  const adasLines = new Map<string, number>();
  function work(agent: Tracked, lines?: Map<string, number>): void {
    for (const path of paths) {
      const edit = seededEdit(random, agent.read(path));
      agent.change(path, edit);
      lines?.set(path, edit.at);
    }
  }
  setUp({
    ada,
    bo,
    work,
    adaWorks() {
      work(ada);
      work(ada, adasLines);
    },
    moveTarget() {
      work(other);
      other.commit();
      other.git("push");
    },
  });
  await ada.report();

  const stopped = new Set<string>();
  const edits = new Map(
    paths.map((path) => [path, seededEdit(random, bo.read(path), adasLines.get(path))]),
  );
  for (const [path, edit] of edits) {
    if ((await bo.askEdit(path, edit, random.pick(EDIT_TOOLS))).length > 0) stopped.add(path);
  }
  bo.commit();
  for (const [path, edit] of edits) bo.change(path, edit);
  bo.commit();
  ada.commit();
  bo.git("fetch", ada.top, ada.git("branch", "--list", "judged") ? "judged" : "HEAD");
  const [before, after] = [
    conflicted(bo, "HEAD^", "FETCH_HEAD"),
    conflicted(bo, "HEAD", "FETCH_HEAD"),
  ];
  // A file that conflicted already says nothing about this edit.
  return paths
    .filter((path) => !before.has(path))
    .map((path): Trial => ({ conflicts: after.has(path), stopped: stopped.has(path) }));
}

/** Whether a warning before an edit agrees with git's own merge afterwards. */
export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const files = bench.quick ? 9 : 90;
  const columns = ["Bo's checkout", "Edits", "Count", "Right", "%"];
  const addRow = bench.report.table("Warnings against git's merge", columns);
  function show(name: string, all: Trial[], judged = false): void {
    for (const conflicts of [true, false]) {
      const some = all.filter((trial) => trial.conflicts === conflicts);
      const right = some.filter(({ stopped }) => stopped === conflicts).length;
      const share = (100 * right) / some.length;
      const kind = conflicts ? "conflicting: stopped" : "clean: silent";
      const verdict = judged ? { target: TARGET.text, met: TARGET.isMet(share) } : undefined;
      addRow([name, kind, some.length, right, share.toFixed(1)], verdict);
    }
  }

  const all: Trial[] = [];
  for (const [name, setUp] of Object.entries(CASES)) {
    const found = await trials(server, bench.random.fork(name), files, setUp);
    show(name, found);
    all.push(...found);
  }
  show("all of the above", all, true);
  show(
    "older base, not fetched",
    await trials(server, bench.random, files / 3, olderBaseUnfetched),
  );
}
