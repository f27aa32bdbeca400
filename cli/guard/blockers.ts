import { isRefusal } from "../../client/error.ts";
import { limits } from "../../contract/limits.ts";
import type { Conflict } from "../../contract/reservations.ts";
import type { Client } from "../connect.ts";
import { quote } from "../hooks/quote.ts";
import { sieve } from "./sieve.ts";

/** Past this many files, fetching the reservations costs less than asking about each file. */
const MOST_UNSIEVED = 100;
const MOST_BLOCKERS_LISTED = 20;
const MOST_PATHS_LISTED = 10;

/** An exclusive reservation, with the files in question that it covers. */
export type Blocker = Conflict["holders"][number] & { paths: string[] };

async function conflictsOf(
  mail: Client,
  paths: string[],
  signal?: AbortSignal,
): Promise<Conflict[]> {
  try {
    // A shared request meets only exclusive reservations, and nobody who merely waits.
    const query = { paths, literal: true, exclusive: false };
    return (await mail.call("check_file_reservations", query, { signal })).conflicts;
  } catch (error) {
    const tooMuch = isRefusal(error, "LIMIT_EXCEEDED");
    if (!tooMuch || paths.length === 1) throw error;
    // Long paths or many wildcards can use up a call's allowance of work.
    return inBatches(mail, paths, Math.ceil(paths.length / 2), signal);
  }
}

async function inBatches(
  mail: Client,
  paths: string[],
  size: number,
  signal?: AbortSignal,
): Promise<Conflict[]> {
  const conflicts: Conflict[] = [];
  for (let at = 0; at < paths.length; at += size) {
    conflicts.push(...(await conflictsOf(mail, paths.slice(at, at + size), signal)));
  }
  return conflicts;
}

/** The reservations on these files of any agent but `owners`, who need not have registered. */
export async function findBlockers(
  mail: Client,
  paths: string[],
  owners: readonly string[],
  signal?: AbortSignal,
): Promise<Blocker[]> {
  const own = new Set(owners.map((name) => name.toLowerCase()));
  const isOthers = ({ agent }: { agent: string }): boolean => !own.has(agent.toLowerCase());
  let doubtful = paths;
  if (paths.length > MOST_UNSIEVED) {
    const query = { limit: limits.page_rows.max };
    const { result, has_more } = await mail.call("list_file_reservations", query, { signal });
    const others = result.filter((held) => held.exclusive && isOthers(held));
    const patterns = others.map(({ path_pattern }) => path_pattern);
    if (!has_more) doubtful = sieve(paths, patterns);
  }
  const blockers = new Map<number, Blocker>();
  for (const { path, holders } of await inBatches(mail, doubtful, limits.paths.max, signal)) {
    for (const holder of holders.filter(isOthers)) {
      const blocker = blockers.get(holder.id) ?? { ...holder, paths: [] };
      blocker.paths.push(path);
      blockers.set(holder.id, blocker);
    }
  }
  return [...blockers.values()];
}

/** Quotes a path only if it has more than the usual characters. */
function shown(path: string): string {
  return /^[\w./*@+-]+$/.test(path) ? path : quote(path);
}

function expiryOf({ expires_ts }: Blocker): string {
  const minutes = Math.max(1, Math.round((Date.parse(expires_ts) - Date.now()) / 60_000));
  const left = minutes < 120 ? `${minutes} min` : `${Math.round(minutes / 60)} h`;
  return `${expires_ts.slice(0, 16).replace("T", " ")} UTC (${left} from now)`;
}

function describeBlocker(blocker: Blocker): string[] {
  const { agent, path_pattern, reason, paths } = blocker;
  const why = reason ? `for ${quote(reason)}` : "with no reason given";
  const rest = paths.length - MOST_PATHS_LISTED;
  return [
    `  ${agent} holds ${shown(path_pattern)} until ${expiryOf(blocker)}, ${why}`,
    ...paths.slice(0, MOST_PATHS_LISTED).map((path) => `    ${shown(path)}`),
    ...(rest > 0 ? [`    and ${rest} more`] : []),
  ];
}

export function describeBlockers(blockers: Blocker[]): string {
  const lines = blockers.slice(0, MOST_BLOCKERS_LISTED).flatMap(describeBlocker);
  const rest = blockers.slice(MOST_BLOCKERS_LISTED);
  const holders = [...new Set(rest.map(({ agent }) => agent))].join(", ");
  if (rest.length > 0) lines.push(`  and ${rest.length} more reservations, of ${holders}`);
  return lines.join("\n");
}
