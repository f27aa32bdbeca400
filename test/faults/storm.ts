import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentMail, ProjectEvent } from "../../client/index.ts";
import { startTestServer, type TestServer } from "../support/server.ts";
import { judge, type Verdict } from "./claims.ts";
import { type Evidence, readStores, withoutDrafts } from "./evidence.ts";
import { PatientClient } from "./patient-client.ts";
import { writersClaims } from "./planted-bugs.ts";
import { apps } from "./scenarios/apps.ts";
import { decisions } from "./scenarios/decisions.ts";
import { erasure } from "./scenarios/erasure.ts";
import { projects } from "./scenarios/projects.ts";
import { hurrySinks, type Running, type Stage } from "./scenarios/scenario.ts";
import { sessions } from "./scenarios/sessions.ts";
import { crash, until } from "./workerd.ts";
import { emptyJournal, PROJECTS, QUEUES, WRITERS, Writer } from "./writer.ts";

const LONGEST_ROUND_MS = 1500;
/** About as long as a deletion takes under this load. */
const LONGEST_AIM_MS = 150;
/** However slow the machine and short the rounds, there is then something of each kind to check. */
const CALM_ACTS = 50;

const CALM_TURNS = 4;

const SCENARIOS = [decisions, sessions, erasure, projects, apps];

export const CLAIMS = [...Object.keys(writersClaims), ...SCENARIOS.flatMap(({ claims }) => claims)];

export interface Storm {
  verdicts: Map<string, Verdict>;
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

function siteOf(server: TestServer, project: string) {
  const client = new PatientClient(server, project);
  const journal = emptyJournal();
  const writers = WRITERS.filter((writer) => writer.project === project).map(
    ({ name }) => new Writer(name, project, client, journal),
  );
  return { project, client, api: client.api, journal, writers, streamed: [] as ProjectEvent[] };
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

/** A deletion or an erasure is too brief to hit by chance, so two kills in three are aimed at them. */
async function momentOf(round: number, announcements: EventEmitter): Promise<void> {
  await sleep(Math.random() * LONGEST_ROUND_MS);
  const call = [undefined, "deletion", "erasure"][round % 3];
  if (call === undefined) return;
  // If the scenario has failed, the kill goes ahead and the storm then reports that failure.
  await once(announcements, call, { signal: AbortSignal.timeout(10_000) }).catch(() => {});
  await sleep(Math.random() * LONGEST_AIM_MS);
}

async function times(count: number, work: () => Promise<unknown>): Promise<void> {
  for (let done = 0; done < count; done += 1) await work();
}

async function writeThroughCrashes(
  server: TestServer,
  sites: Site[],
  scenarios: Running[],
  announcements: EventEmitter,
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
    ...sites.map(({ project }) => repeat(() => hurrySinks(server, project).then(() => sleep(200)))),
    ...scenarios.map(({ turn }) => repeat(turn)),
    repeat(async () => {
      await crash(server, () => momentOf(round, announcements));
      storming &&= ++round < rounds;
    }),
  ]);
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
}

/** Starts a server, kills its workerd `rounds` times under load, and judges what is left. */
export async function storm(rounds: number): Promise<Storm> {
  const server = await startTestServer();
  const ended = new AbortController();
  const announcements = new EventEmitter();
  const stage: Stage = {
    server,
    ended: ended.signal,
    announce: (call) => announcements.emit(call),
  };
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
    async function judgeWriters(): Promise<[string, Verdict][]> {
      await Promise.all(sites.map(windDown));
      return judge(writersClaims, await Promise.all(sites.map(gather)));
    }
    async function run(): Promise<Storm["verdicts"]> {
      const scenarios = await Promise.all(SCENARIOS.map(({ start }) => start(stage)));
      await Promise.all([
        ...writers.map((writer) => times(CALM_ACTS, () => writer.act())),
        ...scenarios.map(({ turn }) => times(CALM_TURNS, turn)),
      ]);
      await writeThroughCrashes(server, sites, scenarios, announcements, rounds);
      const judged = [judgeWriters(), ...scenarios.map((scenario) => scenario.judge())];
      return new Map((await Promise.all(judged)).flat());
    }
    const [verdicts] = await Promise.all([run().finally(() => ended.abort()), ...following]);
    const total = (count: "answered" | "retried") =>
      sites.reduce((sum, { client }) => sum + client[count], 0);
    return { verdicts, calls: total("answered"), retried: total("retried") };
  } finally {
    await server.dispose();
  }
}
