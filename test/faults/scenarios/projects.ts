import { basename } from "node:path";
import { entriesIn } from "../../../cli/backup/folder.ts";
import type { TestServer } from "../../support/server.ts";
import { differences, drop, first } from "../claims.ts";
import { cloneArchive } from "../evidence.ts";
import { isPassing, outcomeOf, PatientClient } from "../patient-client.ts";
import { readUntil, rowsIn } from "../stores-on-disk.ts";
import { hurrySinks, type Stage, scenario } from "./scenario.ts";

const SOURCE = "source";
const SUBJECTS = ["one", "two", "three", "four"];
const ENTRIES_PER_CALL = 3;

/** The log that every project is restored from. An import sends its own the same way. */
async function sourceLog(server: TestServer) {
  const client = new PatientClient(server, SOURCE);
  await client.join("ada");
  for (const subject of SUBJECTS) {
    await client.call("send_message", {
      sender_name: "ada",
      to: ["ada"],
      subject,
      body_md: "relic",
    });
  }
  return [...entriesIn(await cloneArchive(server, SOURCE))];
}

/** Repositories join, are restored from a backup, and most are deleted again. */
async function begin({ server, announce }: Stage) {
  const client = new PatientClient(server);
  const log = await sourceLog(server);
  const made: { slug: string; path: string; fate: "kept" | "deleted" | "cut off" }[] = [];

  /** Nobody repeats a deletion that a crash cuts off, so the server must finish it alone. */
  const remove = (project_key: string) =>
    client.api.call("delete_project", { project_key }).then(
      () => "deleted" as const,
      (error) => (isPassing(error) ? ("cut off" as const) : Promise.reject(error)),
    );

  async function turn(count: number): Promise<void> {
    const path = `/srv/repo-${count}`;
    const remote = `https://host.test/team/repo-${count}.git`;
    const joined = await Promise.all(
      [path, `${path}-clone`].map((each) => client.call("join_checkout", { path: each, remote })),
    );
    const project_key = String(first(joined).project?.slug);
    for (let from = 0; from < log.length; from += ENTRIES_PER_CALL) {
      const entries = log.slice(from, from + ENTRIES_PER_CALL);
      const done = entries.at(-1) === log.at(-1);
      await client.call("restore_project", { project_key, entries, done });
    }
    await client.call("search_messages", { project_key, query: "relic" });
    await hurrySinks(server, project_key);
    const keeps = count % 4 === 0;
    if (!keeps) announce("deletion");
    made.push({
      slug: project_key,
      path,
      fate: keeps ? "kept" : await remove(project_key),
    });
  }

  /** What D1 and R2 hold of projects that are wiped, or that the directory no longer has. */
  function remains(wiped: string[]): string[] {
    const live = rowsIn(server, "d1", "projects").filter(({ uid }) => uid);
    const owners = new Set(live.flatMap(({ uid, slug }) => [uid, slug]));
    const stored = [
      ...rowsIn(server, "d1", "messages").map(({ project }) => String(project)),
      ...rowsIn(server, "r2", "_mf_objects").map(({ key }) => String(key).replace(/\/.*/, "")),
    ];
    return [
      ...stored.filter((owner) => !owners.has(owner)),
      ...wiped.filter((slug) => owners.has(slug)),
    ];
  }

  async function gather() {
    const { api } = client;
    const inboxes = new Map<string, string[]>();
    for (const { slug, path } of made) {
      const inbox = api.call("fetch_inbox", { project_key: `${path}-clone`, agent_name: "ada" });
      if ((await outcomeOf(inbox)) !== "ok") continue;
      inboxes.set(slug, (await inbox).result.map(({ subject }) => subject).reverse());
    }
    // The last crash may have left a deletion for an alarm to finish.
    const wiped = made.map(({ slug }) => slug).filter((slug) => !inboxes.has(slug));
    const left = await readUntil(
      (found) => found.length === 0,
      () => remains(wiped),
    );
    const listed = await Array.fromAsync(api.list("list_projects", {}));
    const hits = await Array.fromAsync(api.list("search_workspace", { query: "relic" }));
    const shown = made.map(({ slug, path, fate }) => ({
      slug,
      fate,
      listed: listed.filter((each) => each.slug.match(/repo-\d+/)?.[0] === basename(path)).length,
      mail: inboxes.get(slug) ?? [],
      hits: hits.filter(({ project }) => project === slug).length,
    }));
    return { shown, left };
  }
  return { turn, gather };
}

type Shown = Awaited<ReturnType<Awaited<ReturnType<typeof begin>>["gather"]>>["shown"][number];

const WHOLE = { listed: 1, mail: SUBJECTS, hits: SUBJECTS.length };
const GONE = { listed: 0, mail: [], hits: 0 };
const isKept = ({ fate }: Shown) => fate === "kept";
const isDeleted = ({ fate }: Shown) => fate === "deleted";

function faultsOf({ slug, fate: _, ...state }: Shown, wanted: object): string[] {
  return differences(`state of ${slug}`, [wanted], [state]);
}

export const projects = scenario(begin, {
  "a repository is one project, and a restore into it ends whole": {
    check: ({ shown }) => shown.filter(isKept).flatMap((project) => faultsOf(project, WHOLE)),
    bugs: {
      "a second project": ({ shown }) => (first(shown, isKept).listed = 2),
      "a lost part of the log": ({ shown }) => drop(first(shown, isKept).mail),
      "a restore that is not indexed": ({ shown }) => (first(shown, isKept).hits = 0),
    },
  },
  "a deletion takes everything, or if it is cut off perhaps nothing": {
    check: ({ shown, left }) => [
      ...shown
        .filter((project) => !isKept(project))
        .flatMap((each) => faultsOf(each, isDeleted(each) || each.listed === 0 ? GONE : WHOLE)),
      ...left.map((owner) => `a store still holds something of ${owner}`),
    ],
    bugs: {
      "a wiped project that is still listed": ({ shown }) =>
        Object.assign(first(shown, isDeleted), { fate: "cut off", listed: 1 }),
      "deleted mail that a search finds": ({ shown }) => (first(shown, isDeleted).hits = 1),
      "packs left in the bucket": ({ left }) => left.push("a project"),
    },
  },
});
