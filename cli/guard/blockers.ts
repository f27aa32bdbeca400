import { isRefusal } from "../../client/error.ts";
import { inGroups } from "../../common/groups.ts";
import { limits } from "../../contract/limits.ts";
import type { Conflict } from "../../contract/reservations.ts";
import type { Client } from "../connection/client.ts";
import { quote } from "../terminal/quote.ts";

const MOST_BLOCKERS_LISTED = 20;
const MOST_PATHS_LISTED = 10;

/** An exclusive reservation, with the files in question that it covers. */
export type Blocker = Conflict["holders"][number] & { paths: string[] };

async function conflictsOf(
  mail: Client,
  paths: string[],
  literal: boolean,
  signal?: AbortSignal,
): Promise<Conflict[]> {
  try {
    // A shared request meets only exclusive reservations, and nobody who merely waits.
    const query = { paths, literal, exclusive: false };
    return (await mail.call("check_file_reservations", query, { signal })).conflicts;
  } catch (error) {
    if (!isRefusal(error, "LIMIT_EXCEEDED") || paths.length === 1) throw error;
    // Long paths or many wildcards can use up a call's allowance of work.
    const half = Math.ceil(paths.length / 2);
    return [
      ...(await conflictsOf(mail, paths.slice(0, half), literal, signal)),
      ...(await conflictsOf(mail, paths.slice(half), literal, signal)),
    ];
  }
}

function blockersIn(conflicts: Conflict[]): Blocker[] {
  const blockers = new Map<number, Blocker>();
  for (const { path, holders } of conflicts) {
    for (const holder of holders) {
      const blocker = blockers.get(holder.id) ?? { ...holder, paths: [] };
      blocker.paths.push(path.replace(/^\.\//, ""));
      blockers.set(holder.id, blocker);
    }
  }
  return [...blockers.values()];
}

/**
 * The reservations on these files of any agent but `owners`, who need not have registered. A path
 * that ends in a slash stands for everything in that folder.
 */
export async function findBlockers(
  mail: Client,
  paths: string[],
  owners: readonly string[],
  signal?: AbortSignal,
): Promise<Blocker[]> {
  const own = new Set(owners.map((name) => name.toLowerCase()));
  const isOthers = ({ agent }: { agent: string }): boolean => !own.has(agent.toLowerCase());
  const files = paths.filter((path) => !path.endsWith("/"));
  const folders = paths.filter((path) => path.endsWith("/")).map((path) => `./${path}`);
  const asked = [true, false].flatMap((literal) =>
    [...inGroups(literal ? files : folders, limits.paths.max)].map((some) =>
      conflictsOf(mail, some, literal, signal),
    ),
  );
  return blockersIn((await Promise.all(asked)).flat()).filter(isOthers);
}

/** Quotes a path only if it has more than the usual characters. */
function shown(path: string): string {
  return /^[\w./*@+-]+$/.test(path) ? path : quote(path);
}

function expiryOf({ expires_ts }: Blocker, nowMs: number): string {
  const minutes = Math.max(1, Math.round((Date.parse(expires_ts) - nowMs) / 60_000));
  const left = minutes < 120 ? `${minutes} min` : `${Math.round(minutes / 60)} h`;
  return `${expires_ts.slice(0, 16).replace("T", " ")} UTC (${left} from now)`;
}

function describeBlocker(blocker: Blocker, nowMs: number): string[] {
  const { agent, path_pattern, reason, paths } = blocker;
  const why = reason ? `for ${quote(reason)}` : "with no reason given";
  const rest = paths.length - MOST_PATHS_LISTED;
  return [
    `  ${agent} holds ${shown(path_pattern)} until ${expiryOf(blocker, nowMs)}, ${why}`,
    ...paths.slice(0, MOST_PATHS_LISTED).map((path) => `    ${shown(path)}`),
    ...(rest > 0 ? [`    and ${rest} more`] : []),
  ];
}

/** `nowMs` is the server's time. */
export function describeBlockers(blockers: Blocker[], nowMs = Date.now()): string {
  const lines = blockers
    .slice(0, MOST_BLOCKERS_LISTED)
    .flatMap((each) => describeBlocker(each, nowMs));
  const rest = blockers.slice(MOST_BLOCKERS_LISTED);
  const holders = [...new Set(rest.map(({ agent }) => agent))].join(", ");
  if (rest.length > 0) lines.push(`  and ${rest.length} more reservations, of ${holders}`);
  return lines.join("\n");
}
