import { CHANGE_LIFE_SECONDS } from "../../contract/change-terms.ts";
import { gitFields, gitLines } from "./git.ts";

/** What a commit, or a range of commits, did to one file. An absent file's blob is empty. */
export interface Step {
  path: string;
  old: string;
  new: string;
  commit: string;
}

// Every one of these overrides a setting that the user may have.
const RAW = "--raw -z -r --no-abbrev --no-renames --no-relative --ignore-submodules=all".split(" ");
const LOG = [
  ..."-c log.diffMerges=separate log --format=%H --root --no-show-signature --no-follow".split(" "),
  ...RAW,
];

/** How far back a checkout looks for a change that it may contain. */
const COMMITS_SEARCHED = 500;

async function stepsFrom(top: string, args: string[], input?: string): Promise<Step[]> {
  const fields = await gitFields(top, ["--literal-pathspecs", ...args], { input });
  const steps: Step[] = [];
  let commit = "";
  for (let at = 0; at < fields.length; at++) {
    const field = fields[at]?.trim() ?? "";
    if (!field.startsWith(":")) {
      commit = field;
      continue;
    }
    const [, , old = "", result = ""] = field.split(" ").map((id) => id.replace(/^0+$/, ""));
    const path = fields[++at] ?? "";
    if (old !== result) steps.push({ path, old, new: result, commit });
  }
  return steps;
}

export function stepsBetween(top: string, from: string, to: string): Promise<Step[]> {
  return stepsFrom(top, ["diff-tree", ...RAW, from, to, "--"]);
}

/** The steps of the latest commits that `revisions` select, newest first. Merges have none. */
export function stepsOf(top: string, revisions: string[], input?: string): Promise<Step[]> {
  const args = [...LOG, "--no-merges", `--max-count=${COMMITS_SEARCHED}`, ...revisions, "--"];
  return stepsFrom(top, args, input);
}

/** What the target went through while a change lasts, newest first. A merge is one step. */
export function recentSteps(top: string, tip: string): Promise<Step[]> {
  const since = `--max-age=${Math.floor(Date.now() / 1000) - CHANGE_LIFE_SECONDS}`;
  // A shallow clone's oldest commit has no parent, and would seem to add every file.
  const walk = ["-m", "--first-parent", "--min-parents=1", `--max-count=${COMMITS_SEARCHED}`];
  return stepsFrom(top, [...LOG, ...walk, since, tip, "--"]);
}

/** For each path, the blobs that it has had in the history of `heads`, newest first. */
export async function pastVersions(top: string, heads: string[], paths: string[]) {
  // With --sparse, every commit counts towards the limit, and not only those that change a path.
  const walk = ["-m", "--full-history", "--sparse", `--max-count=${COMMITS_SEARCHED}`];
  const args = [...LOG, ...walk, ...heads, "--", ...paths];
  const steps = heads.length > 0 && paths.length > 0 ? await stepsFrom(top, args) : [];
  const byPath = Map.groupBy(steps, ({ path }) => path);
  return new Map(
    paths.map((path) => {
      const own = byPath.get(path) ?? [];
      return [path, [...new Set([...own.map((step) => step.new), ...own.map(({ old }) => old)])]];
    }),
  );
}

/** What one working tree has done lately, each with the time of it, newest first. */
export interface Doings {
  commits: Map<string, number>;
  leftBranches: Map<string, number>;
}

const MADE_A_COMMIT =
  /^(commit|cherry-pick|revert|am)\b|^[^:]*\((pick|reword|squash|fixup|continue)\):/;

/** Git keeps HEAD's reflog for each working tree, so nothing has to be watched or remembered. */
export async function recentDoings(top: string): Promise<Doings> {
  const format = ["--format=%H %gd %gs", "--date=unix", "--no-show-signature"];
  const lines = await gitLines(top, ["log", "-g", "--max-count=1000", ...format, "HEAD", "--"]);
  const doings: Doings = { commits: new Map(), leftBranches: new Map() };
  for (const line of lines) {
    const [, id = "", seconds, subject = ""] = /^(\w+) \S*@\{(\d+)\} (.*)/.exec(line) ?? [];
    const atMs = Number(seconds) * 1000;
    if (!(atMs > Date.now() - CHANGE_LIFE_SECONDS * 1000)) continue;
    const left = /^checkout: moving from (\S+) to /.exec(subject)?.[1];
    if (left && !doings.leftBranches.has(left)) doings.leftBranches.set(left, atMs);
    if (MADE_A_COMMIT.test(subject) && !doings.commits.has(id)) doings.commits.set(id, atMs);
  }
  return doings;
}
