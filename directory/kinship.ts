// Tells whether two remotes are one repository. Remotes here are canonical: `host/owner/name`.

export type Kinship = "same" | "maybe" | "apart";

export interface Repository {
  remotes: readonly string[];
  firstCommit: string | null | undefined;
}

/** An SSH alias such as `work` or `github.com-work`, or a proxy on this machine or network. */
const STAND_IN = /^([^.]+|.*\.(com|org)[-_.].+|[\d.]+|\[.*\]|.*\.(internal|local|localhost))$/;

/** Bitbucket Server and Azure DevOps put these in one form of a repository's address only. */
const FILLERS = /^(scm|v3)\/|(?<=\/)_git\//g;

function split(remote: string): { host: string; path: string } {
  const slash = remote.indexOf("/");
  return { host: remote.slice(0, slash), path: remote.slice(slash + 1).replace(FILLERS, "") };
}

/** The repository's own name, which a fork keeps. */
export function nameOf(remote: string): string {
  return remote.slice(remote.lastIndexOf("/") + 1);
}

function bySpelling(one: string, other: string, shareHistory: boolean): Kinship {
  const [a, b] = [split(one), split(other)];
  const [short, long] = a.path.length <= b.path.length ? [a, b] : [b, a];
  if (!`/${long.path}`.endsWith(`/${short.path}`)) return "apart";
  // On one host, a longer path is another group's repository.
  if (a.host === b.host) return a.path === b.path ? "same" : "apart";
  if (shareHistory || `/${long.path}`.endsWith(`/${short.host}/${short.path}`)) return "same";
  if (!short.path.includes("/")) return "apart";
  return STAND_IN.test(a.host) || STAND_IN.test(b.host) ? "same" : "maybe";
}

/** A shared first commit alone proves nothing, since copies of one template have it too. */
export function kinship(one: Repository, other: Repository): Kinship {
  const bothKnown = !!one.firstCommit && !!other.firstCommit;
  if (bothKnown && one.firstCommit !== other.firstCommit) return "apart";
  const found = one.remotes.flatMap((a) => other.remotes.map((b) => bySpelling(a, b, bothKnown)));
  if (found.includes("same")) return "same";
  return bothKnown || found.includes("maybe") ? "maybe" : "apart";
}
