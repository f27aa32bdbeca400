import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { basename, delimiter, join, resolve } from "node:path";
import type { Finding } from "../../../cli/changes/judge.ts";
import { handWritten } from "../../../cli/checkout/counted.ts";
import { newOrigin, workingTree } from "../../support/clones.ts";
import { type Tracked, tracked } from "../../support/tracked.ts";
import type { Bench } from "../bench.ts";
import { conflictsBetween, type Merge, mergesIn, namesOf } from "../merges.ts";
import { atLeast } from "../report.ts";
import type { Product } from "../servers.ts";

const TARGET = atLeast(99);
const UNFETCHED = "On the target, not fetched";

interface Stage {
  merge: Merge;
  ada: Tracked;
  bo: Tracked;
  /** Makes Ada's side one new commit on `parent`, which only her clone has. */
  adaCommits(parent: string): string;
  /** Has this clone take the target to be at that commit. */
  setTarget(agent: Tracked, commit: string): void;
}

/** Each puts Ada's side of a merge somewhere, before Bo makes his. It gives what else he meets. */
const CASES: Record<string, (stage: Stage) => string[] | undefined> = {
  "Unpushed, on another machine": ({ merge, adaCommits }) => {
    adaCommits(merge.base);
    return [];
  },
  "The same, from a newer base": ({
    merge: { halfway, bo: bos },
    ada,
    bo,
    adaCommits,
    setTarget,
  }) => {
    if (!halfway) return undefined;
    for (const agent of [ada, bo]) setTarget(agent, halfway);
    adaCommits(halfway);
    return conflictsBetween(bo, halfway, bos);
  },
  "Pushed and fetched": ({ merge, ada, bo, adaCommits }) => {
    ada.git("update-ref", "refs/remotes/origin/ada", adaCommits(merge.base));
    bo.git("fetch", "--quiet", "--no-tags", ada.top, "HEAD");
    return [];
  },
  "On the fetched target, by an outsider": ({ merge, ada, bo, setTarget }) => {
    ada.git("reset", "--hard", merge.base);
    setTarget(bo, merge.ada);
    return [];
  },
  [UNFETCHED]: ({ merge, ada, adaCommits, setTarget }) => {
    setTarget(ada, adaCommits(merge.base));
    return [];
  },
};

/** Bo renames files in the shell, and then is about to write his other files with an edit tool. */
async function findingsOf(
  bo: Tracked,
  { bo: side, boEdits, files }: Merge,
  all: boolean,
): Promise<Finding[]> {
  const scored = new Set(files.flatMap(({ names }) => names));
  const isRename = ({ from, to }: Merge["boEdits"][number]) => from && to && from !== to;
  const edits = boEdits
    .filter((edit) => !isRename(edit) && (all || namesOf(edit).some((name) => scored.has(name))))
    .map(({ from, to }) => ({
      path: to ?? from ?? "",
      apply: () =>
        to &&
        execFileSync("git", ["cat-file", "blob", `${side}:${to}`], {
          cwd: bo.top,
          encoding: "latin1",
          maxBuffer: Infinity,
        }),
    }));
  const afterRenames = boEdits.some(isRename) ? (await bo.report()).findings : [];
  return [...afterRenames, ...(await bo.judge(edits))];
}

interface Tally {
  conflicting: boolean[];
  clean: boolean[];
}

async function replay(server: Product, repository: string, most: number) {
  const source = workingTree(resolve(repository));
  const objects = resolve(source.top, source.git("rev-parse", "--git-path", "objects").trim());
  using origin = newOrigin();
  async function agent(name: string): Promise<Tracked> {
    const tree = origin.clone(name);
    writeFileSync(join(tree.top, ".git/objects/info/alternates"), `${objects}\n`);
    tree.git("config", "gc.auto", "0");
    return tracked(server, `${origin.folder}/origin.git`, name, tree);
  }
  const [ada, bo] = [await agent("Ada"), await agent("Bo")];
  const tallies = new Map(
    Object.keys(CASES).map((name): [string, Tally] => [name, { conflicting: [], clean: [] }]),
  );
  const sentToFetch: boolean[] = [];
  let merges = 0;
  for (const merge of mergesIn(bo, source.git("rev-parse", "HEAD").trim()).take(most)) {
    merges++;
    bo.git("reset", "--hard", merge.base);
    for (const { from, to } of merge.boEdits) {
      if (!from || !to || from === to) continue;
      bo.git("--literal-pathspecs", "rm", "--quiet", "--force", from);
      bo.git("--literal-pathspecs", "checkout", merge.bo, "--", to);
    }
    const counted = await handWritten(
      bo.top,
      merge.files.flatMap(({ names }) => names),
    );
    for (const [at, [name, setUp]] of Object.entries(CASES).entries()) {
      // A target of its own keeps each trial from meeting the reports of the others.
      const target = `target-${merges}-${at}`;
      const setTarget: Stage["setTarget"] = ({ git }, commit) =>
        git("update-ref", `refs/remotes/origin/${target}`, commit);
      for (const each of [ada, bo]) {
        rmSync(join(each.top, ".git/refs/remotes"), { recursive: true, force: true });
        each.git("config", "agent-mail.base", target);
        setTarget(each, merge.base);
      }
      const adaCommits = (parent: string): string => {
        ada.git("reset", "--hard", parent);
        ada.git("read-tree", "-u", "--reset", merge.ada);
        ada.git("commit", "--quiet", "--allow-empty", "--message", target);
        return ada.git("rev-parse", "HEAD").trim();
      };
      const alsoConflicts = setUp({ merge, ada, bo, adaCommits, setTarget });
      if (!alsoConflicts) continue;
      await ada.report();
      const told = new Set(
        (await findingsOf(bo, merge, name === UNFETCHED)).map(({ path }) => path),
      );
      for (const { names, conflicts } of merge.files.filter((f) =>
        f.names.every((n) => counted.has(n)),
      )) {
        const isConflict = conflicts || names.some((each) => alsoConflicts.includes(each));
        const isRight = names.some((each) => told.has(each)) === isConflict;
        tallies.get(name)?.[isConflict ? "conflicting" : "clean"].push(isRight);
        if (isRight || name === UNFETCHED) continue;
        console.error(
          `${isConflict ? "Missed" : "False alarm"}: ${name}, ${merge.id.slice(0, 10)} ${names.join(" ")}`,
        );
      }
      if (name !== UNFETCHED) continue;
      sentToFetch.push(
        ...merge.boEdits.map((edit) => namesOf(edit).some((each) => told.has(each))),
      );
    }
  }
  return { merges, tallies, sentToFetch };
}

/**
 * Replays the latest merges of the repositories in BENCH_REPOSITORIES, a list like PATH, and asks
 * whether the warnings agree with `git merge-tree`. BENCH_MERGES says how many of each.
 */
export async function run(bench: Bench): Promise<void> {
  const repositories = process.env.BENCH_REPOSITORIES?.split(delimiter) ?? [];
  if (repositories.length === 0)
    return console.log("Set BENCH_REPOSITORIES to clones that have merges.");
  const server = await bench.startProduct();
  const most = Number(process.env.BENCH_MERGES ?? (bench.quick ? 10 : 150));
  for (const repository of repositories) {
    const { merges, tallies, sentToFetch } = await replay(server, repository, most);
    const columns = ["The other change is", "Files", "Count", "Of", "%"];
    const addRow = bench.report.table(`${merges} merges of ${basename(repository)}`, columns);
    function show(name: string, kind: string, all: boolean[]): void {
      const count = all.filter(Boolean).length;
      const share = (100 * count) / all.length;
      const verdict =
        name === UNFETCHED ? undefined : { target: TARGET.text, met: TARGET.isMet(share) };
      if (all.length > 0) addRow([name, kind, count, all.length, share.toFixed(1)], verdict);
    }
    for (const [name, { conflicting, clean }] of tallies) {
      show(name, "conflicting: told", conflicting);
      if (name !== UNFETCHED) show(name, "clean: silent", clean);
    }
    show(UNFETCHED, "all that Bo edits: sent to fetch", sentToFetch);
  }
}
