import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Commit, Position } from "../../contract/changes.ts";
import { limits } from "../../contract/limits.ts";
import { commonDirOf, gitDirOf, stampOf } from "../checkout/disk.ts";
import { gitLines } from "./git.ts";

interface Ref {
  commit: Commit;
  /** What a symbolic ref names. */
  alias: string;
  /** Some working tree has this branch checked out. */
  inUse: boolean;
}

/** Where a checkout stands, with what only the checkout itself needs to know. */
export interface Standing {
  position: Position;
  /** HEAD, unless there is no commit yet, and then what is being merged into it. */
  heads: string[];
  /** The commit that changes are measured from. */
  from: string | undefined;
  refs: Map<string, Ref>;
  remote: string | undefined;
}

async function readRefs(top: string): Promise<Map<string, Ref>> {
  const fields = ["refname", "objectname", "committerdate:unix", "symref", "worktreepath"];
  const format = `--format=${fields.map((field) => `%(${field})`).join(" ")}`;
  const lines = await gitLines(top, ["for-each-ref", format, "refs/heads", "refs/remotes"]);
  return new Map(
    lines.map((line) => {
      const [name = "", id = "", time, alias = "", tree] = line.split(" ");
      return [name, { commit: { id, time: Number(time) }, alias, inUse: !!tree }];
    }),
  );
}

/** The target's name, which every clone must agree on, and the ref that stands for it here. */
function findTarget(refs: Map<string, Ref>, remotes: string[], configured: string | undefined) {
  const withoutRemote = (name: string): [remote: string | undefined, name: string] => {
    const short = name.replace(/^refs\/(heads|remotes)\//, "");
    const remote = remotes.find((each) => short.startsWith(`${each}/`));
    return remote ? [remote, short.slice(remote.length + 1)] : [remotes[0], short];
  };
  const stated = configured || refs.get(`refs/remotes/${remotes[0]}/HEAD`)?.alias;
  const choices = (stated ? [stated] : ["main", "master"]).map(withoutRemote);
  const candidates = [
    ...choices.map(([remote, name]) => ({ name, ref: refs.get(`refs/remotes/${remote}/${name}`) })),
    ...choices.map(([, name]) => ({ name, ref: refs.get(`refs/heads/${name}`) })),
  ];
  return candidates.find(({ ref }) => ref) ?? (stated ? candidates[0] : undefined);
}

export async function mergeBase(top: string, tip: string, heads: string[]) {
  return (await gitLines(top, ["merge-base", tip, ...heads]))[0];
}

/**
 * The server takes the checkout to have every commit of the target from before this one's time. A
 * branch that was itself merged into the target is its own base, yet lacks what came in meanwhile.
 */
async function baseAt(top: string, id: string, tip: Commit): Promise<Commit> {
  if (id === tip.id) return tip;
  const lines = await Promise.all([
    gitLines(top, ["rev-list", "--timestamp", "--max-count=1", id, "--"]),
    gitLines(top, ["rev-list", "--timestamp", "--first-parent", `${id}..${tip.id}`, "--"]),
  ]);
  const times = lines.flat().map((line) => Number.parseInt(line, 10) || 0);
  return { id, time: times.reduce((a, b) => Math.min(a, b), tip.time) };
}

async function readStanding(top: string, gitDir: string): Promise<Standing> {
  const merging = existsSync(join(gitDir, "MERGE_HEAD")) ? ["MERGE_HEAD"] : [];
  const [refs, settings, heads, [current]] = await Promise.all([
    readRefs(top),
    gitLines(top, ["config", "--get-regexp", "^(agent-mail\\.base|remote\\..*\\.url)$"]),
    gitLines(top, ["rev-parse", "HEAD", ...merging, "--"]).then((ids) => ids.slice(0, -1)),
    gitLines(top, ["symbolic-ref", "--quiet", "HEAD"]),
  ]);
  const remotes = settings
    .flatMap((line) => /^remote\.(.*?)\.url /.exec(line)?.[1] ?? [])
    .sort((a, b) => Number(b === "origin") - Number(a === "origin"));
  const configured = settings.findLast((line) => line.startsWith("agent-mail."))?.split(" ")[1];
  const target = findTarget(refs, remotes, configured);
  const tip = target?.ref?.commit;
  const branch = current?.replace("refs/heads/", "");
  const baseId = tip && heads.length > 0 ? await mergeBase(top, tip.id, heads) : undefined;
  const base = tip && baseId ? await baseAt(top, baseId, tip) : undefined;
  // A shallow clone may not reach back to the target. What it has not pushed can still be known.
  const pushed = base ? undefined : refs.get(`refs/remotes/${remotes[0]}/${branch}`)?.commit.id;
  return {
    position: { target: labelOf(target?.name), branch: labelOf(branch), base, tip },
    heads,
    from: base?.id ?? (pushed && (await mergeBase(top, pushed, heads))) ?? heads[0],
    refs,
    remote: remotes[0],
  };
}

export function labelOf(name: string | undefined): string | undefined {
  return name?.slice(0, limits.label_characters.max).toWellFormed();
}

/** Gives a checkout's standing. It runs git only if the files that git keeps it in have changed. */
export function watchStanding(top: string): () => Promise<Standing> {
  const gitDir = gitDirOf(top);
  const shared = commonDirOf(top);
  const files = new Set([
    ...["HEAD", "MERGE_HEAD", "logs/HEAD", "reftable"].map((name) => join(gitDir, name)),
    ...["config", "packed-refs", "reftable", "refs/heads", "refs/remotes"].map((name) =>
      join(shared, name),
    ),
  ]);
  let last: { stamp: string; standing: Promise<Standing> } | undefined;
  return async () => {
    const stamp = [...files].map(stampOf).join();
    if (last?.stamp !== stamp) last = { stamp, standing: readStanding(top, gitDir) };
    const standing = await last.standing;
    // Git moves a ref by renaming a file, which changes the folder that it is in.
    for (const name of standing.refs.keys()) files.add(join(shared, dirname(name)));
    return standing;
  };
}
