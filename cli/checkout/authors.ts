// Which agent made each commit and stash of a clone. Git knows only the person. The record is a file
// in the git folder, so every worktree has it, and it never leaves the machine.
import { createHash } from "node:crypto";
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { readIfPresent } from "../system/files.ts";
import { gitLines } from "../system/git.ts";
import { commonDirOf } from "./disk.ts";

export interface Commit {
  id: string;
  /** Stays the same when a rebase gives the commit a new id. */
  lastingId: string;
  subject: string;
  /** In a walk of a reflog: the entry, such as `stash@{0}`, and what made it, such as "commit: Fix". */
  entry: string;
  action: string;
}

function recordOf(top: string): string {
  return join(commonDirOf(top), "agent-mail-authors");
}

/** The commits that `git log` lists for these arguments. A name that is no commit lists none. */
export async function listCommits(folder: string, args: readonly string[]): Promise<Commit[]> {
  const format = "--format=%H%x00%at %ae%x00%s%x00%gd%x00%gs";
  const log = ["log", "--ignore-missing", "--no-show-signature", format, ...args, "--"];
  return (await gitLines(folder, log)).map((line) => {
    const [id = "", written, subject = "", entry = "", action = ""] = line.split("\0");
    const lastingId = createHash("sha1").update(`${written} ${subject}`).digest("hex").slice(0, 16);
    return { id, lastingId, subject, entry, action };
  });
}

export async function noteAuthor(top: string, agent: string, commits: readonly Commit[]) {
  const lines = commits.map(({ id, lastingId }) => `${id} ${lastingId} ${agent}\n`);
  if (lines.length > 0) await appendFile(recordOf(top), lines.join(""));
}

/** Those of the commits that a session is known to have made, each with its agent's name. */
export async function withAuthors(top: string, commits: readonly Commit[]) {
  const agents = new Map<string, string>();
  // Read backwards, so that the first claim to a commit stands.
  for (const line of (await readIfPresent(recordOf(top)))?.split("\n").reverse() ?? []) {
    const [id = "", lastingId = "", agent] = line.split(" ");
    if (agent) agents.set(id, agent).set(lastingId, agent);
  }
  return commits.flatMap((commit) => {
    const agent = agents.get(commit.id) ?? agents.get(commit.lastingId);
    return agent ? { ...commit, agent } : [];
  });
}
