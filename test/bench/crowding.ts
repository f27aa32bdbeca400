// Parts of the scale suite: an inbox with much mail that a call must skip, and long waiting lines.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Arguments } from "../../contract/call.ts";
import { limits } from "../../contract/limits.ts";
import { listReservationWaits } from "../../contract/line.ts";
import { fetchInbox, markMessageRead } from "../../contract/mail-reading.ts";
import { sendMessage, sendMessageBatch } from "../../contract/mail-sending.ts";
import { releaseReservations, reservePaths } from "../../contract/reservations.ts";
import { times } from "../support/worst-cases.ts";
import type { Bench } from "./bench.ts";
import { median, type Side } from "./measure.ts";
import { AGENTS } from "./project.ts";
import { atMost, whole } from "./report.ts";
import type { Product } from "./servers.ts";

const [SENDER, READER] = AGENTS;
const BATCH = limits.batch_messages.max;
const FEW_MESSAGES = 2000;
const LINE_ROUNDS = 3;

/** One unread urgent message, under `count` urgent ones that were read. */
async function bury(server: Product, project_key: string, count: number): Promise<void> {
  const client = server.client("REST");
  const draft = { sender_name: SENDER, to: [READER], body_md: "Body", importance: "urgent" };
  await server.createProject(project_key, AGENTS);
  await client.call(sendMessage, { project_key, ...draft, subject: "Old" });
  const messages = times(BATCH, () => ({ ...draft, subject: "Read" }));
  for (let sent = 0; sent < count; sent += BATCH) {
    const { result } = await client.call(sendMessageBatch, { project_key, messages });
    const message_ids = result.map(({ id }) => id);
    await client.call(markMessageRead, { project_key, agent_name: READER, message_ids });
  }
  await server.settle(project_key);
}

export async function underOtherMail(bench: Bench, server: Product, count: number): Promise<void> {
  await bury(server, "deep", count);
  await bury(server, "shallow", Math.min(FEW_MESSAGES, count / 10));
  const reads = (project_key: string, filter: Arguments, found: number): Side => ({
    next: () =>
      server
        .client("REST")
        .exchange(fetchInbox, { project_key, agent_name: READER, ...filter }, ({ result }) =>
          assert.equal(result.length, found),
        ),
  });
  const title = `One unread urgent message under ${whole(count)} others`;
  const addRow = bench.report.costs(title, ["Inbox"], "Under a tenth");
  for (const [name, filter, found] of [
    ["newest page, with the notice", { limit: 5 }, 5],
    ["unread and urgent", { unread_only: true, urgent_only: true }, 1],
    ["a type that none has", { message_type: "none" }, 0],
    ["urgent, in a topic that none has", { topic: "none", urgent_only: true }, 0],
  ] as const) {
    const sides = [reads("deep", filter, found), reads("shallow", filter, found)] as const;
    addRow([name], await bench.compare(...sides, { clients: 1 }), atMost(1.5));
  }
}

/** Lines agents up behind a holder of `held/**`, and gives what serves them all. */
async function lineUp(
  server: Product,
  project_key: string,
  requests: [agent: string, paths: string[]][],
): Promise<() => Promise<unknown>> {
  const client = server.client("REST");
  const holder = { project_key, agent_name: SENDER };
  await client.call(reservePaths, { ...holder, paths: ["held/**"] });
  const served = Promise.all(
    requests.map(async ([agent_name, paths]) => {
      const asker = { project_key, agent_name };
      const { granted } = await client.call(reservePaths, { ...asker, paths, wait_seconds: 50 });
      assert.equal(granted.length, paths.length);
      await client.call(releaseReservations, asker);
    }),
  );
  for (let joined = 0, after_id = 0; joined < requests.length; ) {
    await Promise.race([served, sleep(5)]);
    const { result } = await client.call(listReservationWaits, { project_key, after_id });
    joined += result.length;
    after_id = result.at(-1)?.id ?? after_id;
  }
  return () => Promise.all([served, client.call(releaseReservations, holder)]);
}

/** The median time for `length` agents to join one line, and each get and release its file. */
async function lineMs(server: Product, length: number): Promise<number> {
  const names = times(length, (at) => `waiter-${at}`);
  const key = `line-${length}`;
  await server.createProject(key, [SENDER, ...names]);
  const roundsMs: number[] = [];
  for (let round = 0; round < LINE_ROUNDS; round += 1) {
    const startMs = performance.now();
    const requests = names.map((name): [string, string[]] => [name, ["held/a.ts"]]);
    await (await lineUp(server, key, requests))();
    roundsMs.push(performance.now() - startMs);
  }
  await server.settle(key);
  return median(roundsMs);
}

export async function inLongLines(bench: Bench, server: Product, length: number): Promise<void> {
  const [longMs, shortMs] = [await lineMs(server, length), await lineMs(server, length / 10)];
  const linear = atMost(15);
  const ratio = longMs / shortMs;
  bench.report.table("Agents that join one line and are served", [
    "Agents",
    "ms",
    "A tenth as many, ms",
    "Ratio",
  ])([length, whole(longMs), whole(shortMs), ratio.toFixed(1)], {
    target: linear.text,
    met: linear.isMet(ratio),
  });

  const [crowded, calm] = [
    await bench.createProject(server, "crowded"),
    await bench.createProject(server, "calm"),
  ];
  const paths = bench.quick ? 100 : limits.paths.max;
  const requests = times(9, (agent): [string, string[]] => [
    `waiter-${agent}`,
    times(paths, (at) => `held/${agent}/${at}.ts`),
  ]);
  await server.createProject(
    crowded.key,
    requests.map(([name]) => name),
  );
  const serve = await lineUp(server, crowded.key, requests);
  const title = `While 9 agents wait for ${whole(paths)} other paths each`;
  bench.report.costs(title, ["Call"], "With none")(
    ["reserve+release"],
    await bench.compare(crowded.reservations("REST"), calm.reservations("REST"), { clients: 1 }),
    atMost(2),
  );
  await serve();
}
