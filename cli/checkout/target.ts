// A checkout's target is the branch that its work will be merged into.
import { type GitOptions, gitLines } from "../system/git.ts";
import { readRepositorySettings } from "./repository-settings.ts";

export interface Ref {
  commit: { id: string; time: number };
  /** What a symbolic ref names. */
  alias: string;
  /** The ref that a branch pulls from, or empty. */
  upstream: string;
  /** This working tree has it checked out. */
  isCurrent: boolean;
  /** The working tree that has it checked out, or empty. */
  worktree: string;
}

/** The branches and remote-tracking branches, by their full names. */
export type Refs = Map<string, Ref>;

export interface Target {
  /** Such as `main`. Every clone agrees on it. */
  name: string;
  /** Undefined if the repository has no remote. */
  remote: string | undefined;
  /** The ref that stands for it here. It may not exist, as in a clone of one other branch. */
  ref: string;
}

/** Such as `release/2.1`, `2.x`, `7-1-stable` or `stable`, but not `release-notes`. */
const RELEASE_BRANCH =
  /^(releases?|stable|maint|maintenance|support|lts)([/-]v?\d.*|$)|^v?\d+(\.\d+)*\.(\d+|x)$|\d-stable$/;

export async function readRefs(top: string): Promise<Refs> {
  const fields = "refname objectname committerdate:unix symref upstream HEAD worktreepath";
  const format = `--format=${fields.replace(/(\S+) ?/g, "%($1)%00")}`;
  const lines = await gitLines(top, ["for-each-ref", format, "refs/heads", "refs/remotes"]);
  return new Map(
    lines.map((line) => {
      const [name = "", id = "", time, alias = "", upstream = "", mark, worktree = ""] =
        line.split("\0");
      const commit = { id, time: Number(time) };
      return [name, { commit, alias, upstream, isCurrent: mark === "*", worktree }];
    }),
  );
}

/** Reads a name as people write it: `main`, `origin/main` or `refs/remotes/origin/main`. */
function targetNamed(given: string, remotes: string[], refs: Refs): Target {
  const short = given.replace(/^refs\/(heads|remotes)\//, "");
  const named = remotes.find((each) => short.startsWith(`${each}/`));
  const [remote, name] = named ? [named, short.slice(named.length + 1)] : [remotes[0], short];
  const [fetched, local] = [`refs/remotes/${remote}/${name}`, `refs/heads/${name}`];
  return { name, remote, ref: refs.has(fetched) || (remote && !refs.has(local)) ? fetched : local };
}

/** The remote's release branch that HEAD is on, pulls from or grew out of, if there is one. */
async function releaseUnder(top: string, usual: Target, refs: Refs): Promise<string | undefined> {
  const prefix = `refs/remotes/${usual.remote}/`;
  const releases = [...refs.keys()].filter(
    (ref) => ref.startsWith(prefix) && RELEASE_BRANCH.test(ref.slice(prefix.length)),
  );
  if (releases.length === 0 || !refs.has(usual.ref)) return undefined;
  const upstream = refs.values().find(({ isCurrent }) => isCurrent)?.upstream;
  if (upstream && releases.includes(upstream)) return upstream;
  const walk = ["rev-list", "--first-parent", "--ignore-missing", "HEAD", `^${usual.ref}`, "--"];
  const oldest = (await gitLines(top, walk)).at(-1);
  if (!oldest) return undefined;
  const format = ["--format=%(refname)", "--sort=-version:refname"];
  return (await gitLines(top, ["for-each-ref", ...format, "--contains", oldest, ...releases]))[0];
}

/**
 * The first of: git's setting `agent-mail.base`, the release branch that HEAD grew out of, `target`
 * in the default branch's `.agent-mail.toml`, and the default branch. Undefined if none is known.
 * With `options`, a partial clone may download that file.
 */
export async function findTarget(
  top: string,
  known?: Refs,
  options?: GitOptions,
): Promise<Target | undefined> {
  const wanted = "^(agent-mail\\.base|remote\\..*\\.url)$";
  const [refs, settings] = await Promise.all([
    known ?? readRefs(top),
    gitLines(top, ["config", "--get-regexp", wanted], { allow: [1] }),
  ]);
  const remotes = settings
    .flatMap((line) => /^remote\.(.*?)\.url /.exec(line)?.[1] ?? [])
    .sort((a, b) => Number(b === "origin") - Number(a === "origin"));
  const named = (name: string): Target => targetNamed(name, remotes, refs);
  const configured = settings.findLast((line) => line.startsWith("agent-mail."))?.split(" ")[1];
  if (configured) return named(configured);

  const usualNames = ["main", "master"];
  const defaultName =
    refs.get(`refs/remotes/${remotes[0]}/HEAD`)?.alias ||
    usualNames.find((name) => refs.has(`refs/remotes/${remotes[0]}/${name}`)) ||
    usualNames.find((name) => refs.has(`refs/heads/${name}`));
  if (!defaultName) return undefined;
  const commit = refs.get(named(defaultName).ref)?.commit.id;
  const stated = commit && (await readRepositorySettings(top, commit, undefined, options)).target;
  const usual = named(stated || defaultName);
  const release = await releaseUnder(top, usual, refs);
  return release ? named(release) : usual;
}
