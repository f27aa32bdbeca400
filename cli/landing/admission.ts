// What is judged before a request joins the queue. It happens in the command, and so with the
// requester's own name and key.
import { join } from "node:path";
import { nameKey } from "../../contract/access.ts";
import type { Reservation } from "../../contract/reservations.ts";
import { listCommits, withAuthors } from "../checkout/authors.ts";
import type { Checkout } from "../checkout/checkout.ts";
import { trackedLinks } from "../checkout/links.ts";
import { submodulesOf } from "../checkout/submodules.ts";
import type { Connection } from "../connection/connect.ts";
import { describeBlockers } from "../guard/blockers.ts";
import { inspect } from "../guard/inspection.ts";
import { filesOfPush } from "../guard/pushes.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { git, gitFields, gitLines } from "../system/git.ts";
import { quote } from "../terminal/quote.ts";
import type { Queue } from "./queue.ts";

const MOST_LISTED = 20;

export interface Candidate {
  queue: Queue;
  /** The agent that wants its commits landed. A dry run offers nothing. */
  offering: string | undefined;
  connection: Connection;
  checkout: Checkout;
  commit: string;
  branch: string;
  /** The target's commit. */
  tip: string;
  /** The agents that the requester acts as, and those that `--with` names. */
  owners: string[];
  included: string[];
}

const isAmong = (names: string[], name: string) => names.map(nameKey).includes(nameKey(name));

/** Throws if the commit may not be queued, and says whether the target lacks it. */
export async function admit(candidate: Candidate): Promise<boolean> {
  const { own, others } = await unlandedCommits(candidate);
  const { queue, offering, included } = candidate;
  // Agents who share a branch would otherwise each wait for the other to land first.
  if (offering) await queue.offer(offering, own);
  const unasked = others.filter(
    ({ id, agent }) => !isAmong(included, agent) && !queue.offeredBy(agent).includes(id),
  );
  if (unasked.length > 0) {
    const lines = unasked.map(
      ({ id, agent, subject }) => `  ${id.slice(0, 10)} ${agent} ${quote(subject)}`,
    );
    const flags = [...new Set(unasked.map(({ agent }) => `--with ${agent}`))].join(" ");
    throw refusal(
      `it would also land these commits of other agents:\n${lines.slice(0, MOST_LISTED).join("\n")}\nTry again once their authors have run agent-mail land, which may bring yours along. Or ask whether they are ready, and then add ${flags}.`,
    );
  }
  const authors = others.map(({ agent }) => agent);
  await Promise.all([
    judgeReservations({ ...candidate, included: authors }, own),
    judgeSubmodules(candidate),
  ]);
  return own.length + others.length > 0;
}

function refusal(why: string): CliError {
  return new CliError(`Nothing was queued: ${why}`, EXIT.conflict);
}

/** This clone records who made a commit. One from another clone is known by its author's branch. */
async function unlandedCommits({ connection, checkout, commit, branch, tip, owners }: Candidate) {
  const top = checkout.path;
  const [commits, sessions] = await Promise.all([
    listCommits(top, [commit, `^${tip}`]),
    Array.fromAsync(connection.mail.list("list_sessions", {})),
  ]);
  const agents = new Map((await withAuthors(top, commits)).map(({ id, agent }) => [id, agent]));
  const elsewhere = sessions.filter((each) => each.branch && each.branch !== branch);
  if (elsewhere.length > 0 && agents.size < commits.length) {
    const log = await listCommits(top, ["--walk-reflogs", "HEAD"]);
    const madeHere = new Set(
      log.filter(({ action }) => /^commit/.test(action)).map((each) => each.lastingId),
    );
    for (const { agent, branch: theirs } of elsewhere) {
      for (const { id, lastingId } of await listCommits(top, [
        `--remotes=*/${theirs}`,
        `^${tip}`,
      ])) {
        if (!agents.has(id) && !madeHere.has(lastingId)) agents.set(id, agent);
      }
    }
  }
  const others = commits.flatMap((each) => {
    const agent = agents.get(each.id);
    return agent && !isAmong(owners, agent) ? { ...each, agent } : [];
  });
  const theirs = new Set(others.map(({ id }) => id));
  return { others, own: commits.map(({ id }) => id).filter((id) => !theirs.has(id)) };
}

/** As the guard judges a push. An included agent's reservations bind only the requester's commits. */
async function judgeReservations(candidate: Candidate, own: string[]): Promise<void> {
  const { connection, checkout, commit, tip, owners, included } = candidate;
  const { result, has_more } = await connection.mail.call("list_file_reservations", {});
  const binds = ({ agent, path_pattern }: Reservation) =>
    !isAmong(owners, agent) && !path_pattern.includes("://");
  if (!has_more && !result.some(binds)) return;
  const base = await git(checkout.path, ["merge-base", tip, commit]);
  const [touched, links] = await Promise.all([
    filesOfPush(checkout, [{ local: commit, remote: base }]),
    trackedLinks(checkout),
  ]);
  const found = await inspect({
    server: connection.mail,
    projects: [{ project: connection.project, top: connection.checkout.path }],
    committers: owners,
    sessionId: undefined,
    signal: AbortSignal.timeout(60_000),
    ...{ checkout, touched, links },
  });
  if (found.blockers.length === 0) return;
  const listing = ["diff-tree", "--stdin", "-r", "-z", "-c", "--name-only", "--no-commit-id"];
  const ownFiles = new Set(
    await gitFields(checkout.path, listing, { input: `${own.join("\n")}\n` }),
  );
  const blockers = found.blockers.filter(
    ({ agent, paths }) => !isAmong(included, agent) || paths.some((path) => ownFiles.has(path)),
  );
  if (blockers.length === 0) return;
  const held = describeBlockers(blockers, Date.now() + found.clockLeadMs);
  throw refusal(
    `it changes files that another agent has reserved.\n${held}\nMail the holder or wait.`,
  );
}

async function judgeSubmodules({ checkout, commit, tip }: Candidate): Promise<void> {
  const paths = await submodulesOf(checkout.path);
  if (paths.length === 0) return;
  const diff = [
    "diff-tree",
    "-r",
    "-z",
    "--ignore-submodules=none",
    "--merge-base",
    tip,
    commit,
    "--",
    ...paths,
  ];
  const moved = (await git(checkout.path, diff)).matchAll(/ 160000 \w+ (\w+) \w\0([^\0]*)/g);
  for (const [, id = "", path = ""] of moved) {
    const unpushed = ["rev-list", "-1", "--ignore-missing", id, "--not", "--remotes"];
    if ((await gitLines(join(checkout.path, path), unpushed)).length === 0) continue;
    throw refusal(
      `the submodule ${quote(path)} points to ${id.slice(0, 10)}, which its remote lacks. Push the submodule first.`,
    );
  }
}
