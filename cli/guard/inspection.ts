import { WEEK_SECONDS } from "../../contract/limits.ts";
import type { Checkout } from "../checkout/checkout.ts";
import { nameIn } from "../checkout/disk.ts";
import { checkoutId } from "../checkout/id.ts";
import type { Link } from "../checkout/links.ts";
import { type Client, expecting } from "../connection/client.ts";
import { logged } from "../system/log.ts";
import { type Blocker, findBlockers } from "./blockers.ts";
import type { TouchedFiles } from "./commits.ts";
import { notePassed, readPassed } from "./receipts.ts";

export interface Inspection {
  server: Client;
  checkout: Checkout;
  touched: TouchedFiles;
  links: Link[];
  committers: readonly string[];
  /** For a commit, the session that makes it. It may commit its edits from before a reservation. */
  sessionId: string | undefined;
  /** Each with the folder that its paths start at. */
  projects: { project: string; top: string }[];
  signal: AbortSignal;
}

export interface Findings {
  blockers: Blocker[];
  /** How far the server's clock is ahead of this machine's. */
  clockLeadMs: number;
}

/** Finds who holds the changed files. A submodule's files are also those of each checkout around it. */
export async function inspect(inspection: Inspection): Promise<Findings> {
  const { server, checkout, touched, links, committers, projects, signal } = inspection;
  const findings: Findings = { blockers: [], clockLeadMs: 0 };
  const byLink = throughLinks(touched.files, links);
  let clock: Promise<number> | undefined;
  for (const { project, top } of projects) {
    let edits: Promise<Map<string, number>> | undefined;
    const mail = server.inProject(project);
    const prefix = top === checkout.path ? "" : `${nameIn(top, checkout.path)}/`;
    const asked = [...touched.files, ...byLink.keys()].map((file) => prefix + file);
    const changed = new Set(byLink.size > 0 ? touched.files : []);
    for (const blocker of await findBlockers(mail, asked, committers, signal)) {
      clock ??= clockLeadOf(server, signal);
      const leadMs = await clock;
      const pattern = blocker.path_pattern.toLowerCase();
      const held = blocker.paths.flatMap((path) => {
        const name = path.slice(prefix.length);
        const linked = byLink.get(name);
        if (!linked || changed.has(name)) return name;
        // `examples/**` does not hold all that a link inside it leads to, as `examples/lib/**` does.
        const spelled = `${prefix}${linked.link.name}/`.toLowerCase();
        return !linked.link.toFolder || pattern.startsWith(spelled) ? linked.file : [];
      });
      edits ??= editedAtMs(mail, inspection);
      const edited = await edits;
      const sinceMs = edited.size > 0 ? await reservedAtMs(mail, blocker, signal) : 0;
      const { early = [], later = [] } = Object.groupBy(new Set(held), (file) =>
        (edited.get((prefix + file).normalize()) ?? sinceMs) < sinceMs ? "early" : "later",
      );
      const isExcused = await excuse(checkout, `${project} ${blocker.id}`, early);
      const reservedAt = async () => (await reservedAtMs(mail, blocker, signal)) - leadMs;
      const own = await touched.confirm(later, reservedAt, isExcused);
      if (own.length === 0) continue;
      findings.blockers.push({ ...blocker, paths: own.map((file) => prefix + file) });
      findings.clockLeadMs = leadMs;
    }
  }
  return findings;
}

/** Notes files that were edited before a reservation, and gives a test for all that have been noted. */
async function excuse(checkout: Checkout, reservation: string, files: string[]) {
  const itemOf = (file: string): string => `${reservation}\0${file}`;
  if (files.length > 0) {
    await notePassed(checkout, [], files.map(itemOf), WEEK_SECONDS * 1000).catch(
      logged("Noting a check"),
    );
  }
  const passed = await readPassed(checkout, []);
  return (file: string): boolean => passed.has(itemOf(file));
}

/** The files' other names. A caller with no disk, such as a hosted one, may have reserved those. */
function throughLinks(files: string[], links: Link[]): Map<string, { file: string; link: Link }> {
  const names = new Map<string, { file: string; link: Link }>();
  if (links.length === 0) return names;
  const byTarget = Map.groupBy(links, ({ target }) => target);
  for (const file of files) {
    for (let end = file.length; end > 0; end = file.lastIndexOf("/", end - 1)) {
      for (const link of byTarget.get(file.slice(0, end)) ?? []) {
        names.set(link.name + file.slice(end), { file, link });
      }
    }
  }
  return names;
}

/** Zero if the two clocks agree as closely as one request can tell. */
async function clockLeadOf(server: Client, signal: AbortSignal): Promise<number> {
  const sentMs = Date.now();
  const serverMs = Date.parse((await server.call("health_check", {}, { signal })).now_ts);
  return serverMs - Math.min(Math.max(serverMs, sentMs), Date.now());
}

/** When the session last edited each file that nobody has edited since, by the server's clock. */
async function editedAtMs(mail: Client, { sessionId, checkout, signal }: Inspection) {
  if (sessionId === undefined) return new Map<string, number>();
  const query = { session_id: sessionId, checkout: checkoutId(checkout.path) };
  // The session may have ended, or be another project's.
  const edits = await mail
    .call("list_edits", query, { signal })
    .catch(expecting("NOT_FOUND", "FORBIDDEN"));
  const times = new Map(edits?.own.map(({ path, edited_ts }) => [path, Date.parse(edited_ts)]));
  for (const { path, superseded } of edits?.others ?? []) if (!superseded) times.delete(path);
  return times;
}

async function reservedAtMs(mail: Client, { id }: Blocker, signal: AbortSignal): Promise<number> {
  const query = { after_id: id - 1, limit: 1, active_only: false };
  const [found] = (await mail.call("list_file_reservations", query, { signal })).result;
  return found?.id === id ? Date.parse(found.created_ts) : 0;
}
