import { setTimeout as sleep } from "node:timers/promises";
import { AgentMail, type ProjectEvent } from "../../client/index.ts";
import { startTestServer, type TestServer } from "../support/server.ts";
import { type Evidence, readStores, withoutDrafts } from "./evidence.ts";
import { crash, until } from "./workerd.ts";
import { emptyJournal, PROJECTS, QUEUES, WRITERS, Writer } from "./writer.ts";

const LONGEST_ROUND_MS = 1500;
/** However slow the machine and short the rounds, there is then something of each kind to check. */
const CALM_ACTS = 50;

export interface Storm {
  evidence: Evidence[];
  calls: number;
  /** The calls that got no answer the first time. */
  retried: number;
}

/** The client's own back-off would sleep through most of a round, so this reconnects at once. */
async function follow(api: AgentMail, events: ProjectEvent[], ended: AbortSignal): Promise<void> {
  for (; !ended.aborted; await sleep(25)) {
    const lost = new AbortController();
    for await (const event of api.events({
      after: events.at(-1)?.seq ?? 0,
      signal: AbortSignal.any([ended, lost.signal]),
      onStatus: (status) => status === "reconnecting" && lost.abort(),
    })) {
      events.push(event);
    }
  }
}

/** Makes the index and the archive catch up, so that kills land in their batches too. */
async function hurrySinks(server: TestServer, project: string): Promise<void> {
  const headers = { authorization: `Bearer ${server.rootToken}` };
  for (const path of ["search?query=absent", "archive.git/info/refs?service=git-upload-pack"]) {
    await fetch(`${server.url}/v1/projects/${project}/${path}`, { headers })
      .then((response) => response.text())
      // The server is down half of the time.
      .catch(() => {});
    await sleep(100);
  }
}

function siteOf(server: TestServer, project: string) {
  const api = new AgentMail({ url: server.url, token: server.rootToken, project, retries: 0 });
  const journal = emptyJournal();
  const writers = WRITERS.filter((writer) => writer.project === project).map(
    ({ name }) => new Writer(name, project, api, journal),
  );
  return { project, api, journal, writers, streamed: [] as ProjectEvent[] };
}

type Site = ReturnType<typeof siteOf>;

/** Leaves nothing that could still expire or arrive, so that the stores can be compared. */
async function windDown({ api, writers }: Site): Promise<void> {
  await Promise.all(writers.map((writer) => writer.release()));
  await until("the queues to empty", async () => {
    for (const queue of QUEUES) await Promise.all(writers.map((one) => one.work(queue, "finish")));
    const { result } = await api.call("list_queues", {});
    return result.every(
      ({ depth, claimed, retrying, delayed }) => depth + claimed + retrying + delayed === 0,
    );
  });
  await until("the outbox to empty", async () => {
    const { outbox } = await api.call("project_status", {});
    return outbox.length === 0;
  });
}

async function writeThroughCrashes(
  server: TestServer,
  sites: Site[],
  rounds: number,
): Promise<void> {
  let storming = true;
  async function repeat(work: () => Promise<unknown>): Promise<void> {
    try {
      while (storming) await work();
    } finally {
      storming = false;
    }
  }
  let round = 0;
  const outcomes = await Promise.allSettled([
    ...sites.flatMap(({ writers }) => writers.map((writer) => repeat(() => writer.act()))),
    ...sites.map(({ project }) => repeat(() => hurrySinks(server, project))),
    repeat(async () => {
      await crash(server, Math.random() * LONGEST_ROUND_MS);
      storming &&= ++round < rounds;
    }),
  ]);
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
}

/** Starts a server, kills its workerd `rounds` times under load, and gathers what is left. */
export async function storm(rounds: number): Promise<Storm> {
  const server = await startTestServer();
  const ended = new AbortController();
  try {
    const sites = PROJECTS.map((project) => siteOf(server, project));
    const writers = sites.flatMap((site) => site.writers);
    for (const writer of writers) await writer.join();
    const following = sites.map(({ api, streamed }) => follow(api, streamed, ended.signal));

    async function gather({ project, api, journal, streamed }: Site): Promise<Evidence> {
      const stores = await readStores(server, api, project);
      const lastSeq = Number(stores.log.at(-1)?.seq);
      await until("the stream to catch up", async () => Number(streamed.at(-1)?.seq) >= lastSeq);
      return withoutDrafts({ project, journal, streamed, ...stores });
    }
    async function run(): Promise<Evidence[]> {
      for (let act = 0; act < CALM_ACTS; act += 1) {
        await Promise.all(writers.map((writer) => writer.act()));
      }
      await writeThroughCrashes(server, sites, rounds);
      await Promise.all(sites.map(windDown));
      return Promise.all(sites.map(gather));
    }
    const [evidence] = await Promise.all([run().finally(() => ended.abort()), ...following]);
    const total = (count: "answered" | "retried") =>
      writers.reduce((sum, writer) => sum + writer[count], 0);
    return { evidence, calls: total("answered"), retried: total("retried") };
  } finally {
    await server.dispose();
  }
}
