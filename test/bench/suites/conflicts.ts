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
  /** Has no hooks, like the site where pull requests are merged. */
  host: Tracked;
  paths: string[];
  /** Changes every file once. */
  work(agent: Tracked): void;
  /** Ada makes the change that Bo may then run into. */
  adaWorks(): void;
  /** The host changes every file on the target. */
  moveTarget(): void;
}

/** Leaves Bo about to edit files that Ada has changed. Names what he will merge, if not her HEAD. */
type Case = (stage: Stage) => unknown;

const CASES: Record<string, Case> = {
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
  "older base, not fetched": ({ ada, moveTarget, adaWorks }) => {
    moveTarget();
    moveTarget();
    ada.git("pull");
    adaWorks();
  },
  "rebased by Ada": ({ ada, bo, work, moveTarget, adaWorks }) => {
    ada.git("checkout", "-b", "work");
    work(ada);
    ada.commit();
    moveTarget();
    ada.git("pull", "--rebase", "--strategy-option=theirs", "origin", "main");
    bo.git("pull");
    adaWorks();
  },
  "squash merge, pulled": ({ ada, bo, host, moveTarget, adaWorks }) => {
    ada.git("checkout", "-b", "work");
    adaWorks();
    ada.commit();
    moveTarget();
    host.git("pull", "--squash", "--no-rebase", "--strategy-option=theirs", ada.top, "work");
    host.commit();
    host.git("push");
    bo.git("pull");
    return "origin/main";
  },
  "squash merge, not pulled": ({ ada, host, adaWorks }) => {
    ada.git("checkout", "-b", "work");
    adaWorks();
    ada.commit();
    host.git("pull", "--squash", "--no-rebase", ada.top, "work");
    host.commit();
    host.git("push");
    ada.git("checkout", "main");
    ada.git("pull");
    ada.git("branch", "-D", "work");
  },
  "a third deleted by Ada": ({ ada, paths, adaWorks }) => {
    adaWorks();
    ada.git("rm", "--force", ...paths.filter((_, at) => at % 3 === 0));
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
    ada.git("checkout", "main");
    return "work";
  },
};

/** By design, these stop Bo anywhere in the file. They are counted apart. */
const WHOLE_FILE_CASES: Record<string, Case> = {
  "renamed by Ada": ({ ada, paths, adaWorks }) => {
    adaWorks();
    for (const path of paths) ada.git("mv", path, `${path}.moved`);
  },
  "5 versions behind, not fetched": ({ ada, moveTarget, adaWorks }) => {
    for (let behind = 0; behind < 5; behind++) moveTarget();
    ada.git("pull");
    adaWorks();
  },
};

/** The files in which git's merge of two commits conflicts. */
function conflicted({ top }: WorkingTree, ours: string, theirs: string): Set<string> {
  const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", ours, theirs];
  const { status, stdout, stderr } = spawnSync("git", args, { cwd: top, encoding: "utf8" });
  if (status !== 0 && status !== 1) throw new Error(`This suite needs git 2.38: ${stderr}`);
  return new Set(stdout.replaceAll(".moved\n", "\n").split("\n").slice(1));
}

interface Trial {
  conflicts: boolean;
  stopped: boolean;
}

async function trials(server: Product, random: Random, files: number, setUp: Case) {
  const sources = sourceFiles(random, files);
  const paths = Object.keys(sources);
  using origin = newOrigin(sources);
  const join = (name: string) => tracked(server, origin.folder, name, origin.clone(name));
  const [ada, bo, host] = [await join("Ada"), await join("Bo"), await join("Cy")];
  const adasLines = new Map<string, number>();
  function work(agent: Tracked, lines?: Map<string, number>): void {
    for (const path of paths) {
      const edit = seededEdit(random, agent.read(path));
      agent.change(path, edit);
      lines?.set(path, edit.at);
    }
  }
  const merged = setUp({
    ada,
    bo,
    host,
    paths,
    work,
    adaWorks() {
      work(ada);
      work(ada, adasLines);
    },
    moveTarget() {
      work(host);
      host.commit();
      host.git("push");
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
  ada.git("fetch");
  bo.git("fetch", ada.top, String(merged ?? "HEAD"));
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
      if (some.length === 0) continue;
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
  for (const [name, setUp] of Object.entries(WHOLE_FILE_CASES)) {
    show(name, await trials(server, bench.random.fork(name), files / 3, setUp));
  }
}
