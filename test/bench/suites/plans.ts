// Tasks that wait for a time or for each other, and a sender that waits for many replies.

import assert from "node:assert/strict";
import { registerAgent } from "../../../contract/agents.ts";
import { replyMessage, sendMessage } from "../../../contract/mail-sending.ts";
import { claimTask, collectReplies, finishTask, listQueues } from "../../../contract/tasks.ts";
import type { Bench } from "../bench.ts";
import { longestDuring, runRound } from "../measure.ts";
import { AGENTS, type Project } from "../project.ts";
import { atMost, whole } from "../report.ts";
import { enqueue, refilled } from "../tasks.ts";

const [SUPERVISOR, WORKER] = AGENTS;
const FEW = 100;
const DELAY = atMost(1000);

/** Sends a task that nothing serves, for others to depend on. */
async function gate({ server, key }: Project): Promise<number> {
  const task = { sender_name: SUPERVISOR, to: ["queue:gate"], payload: {} };
  return (await server.client("REST").call(sendMessage, { project_key: key, ...task })).id;
}

export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const many = bench.quick ? 10_000 : 100_000;
  const addCost = bench.report.costs(
    `With ${whole(many)} tasks waiting`,
    ["Call", "They are"],
    `With ${FEW}`,
  );
  const projects: Project[] = [];
  for (const state of ["blocked", "delayed"]) {
    const sides = [];
    for (const waiting of [many, FEW]) {
      const project = await bench.createProject(server, `${state}-${waiting}`);
      const terms =
        state === "blocked" ? { depends_on: [await gate(project)] } : { delay_seconds: 86_400 };
      await enqueue(project, waiting, terms);
      await enqueue(project, FEW);
      await runRound(refilled(project), 1, FEW);
      sides.push(refilled(project));
      projects.push(project);
    }
    const [subject = assert.fail(), baseline = assert.fail()] = sides;
    const comparison = await bench.compare(subject, baseline, { clients: 1, most: FEW });
    addCost(["claim+finish", state], comparison, atMost(1.5));
  }

  const addDelay = bench.report.table("Finishing a task that others depend on", [
    "Dependents",
    "All ready ms",
    "Longest delay to others ms",
  ]);
  const thousand = await bench.createProject(server, "thousand");
  await enqueue(thousand, 1000, { depends_on: [await gate(thousand)] });
  for (const [dependents, project] of [
    [1000, thousand],
    [many, projects[0] ?? assert.fail()],
  ] as const) {
    const { readyMs, delayMs } = await openGate(project);
    addDelay([whole(dependents), whole(readyMs), whole(delayMs)], {
      target: DELAY.text,
      met: DELAY.isMet(delayMs),
    });
  }

  const addCollect = bench.report.table("Replies while collect_replies waits", [
    "Replies",
    "ms",
    "ms each",
  ]);
  const crowd = await bench.createProject(server, "crowd");
  // The first round only warms the code up.
  await answerAll(crowd, 200);
  for (const replies of [50, 500]) {
    const ms = await answerAll(crowd, replies);
    addCollect([replies, whole(ms), (ms / replies).toFixed(1)]);
  }
}

async function openGate({
  server,
  key,
  settle,
}: Project): Promise<{ readyMs: number; delayMs: number }> {
  const client = server.client("REST");
  const worker = { project_key: key, agent_name: WORKER };
  const { task } = await client.call(claimTask, { ...worker, queue: "gate" });
  const look = () => client.call(listQueues, { project_key: key });
  let readyMs = 0;
  async function finish(): Promise<void> {
    const startMs = performance.now();
    await client.call(finishTask, { ...worker, claim_id: task?.claim_id });
    while ((await look()).result.some(({ blocked }) => blocked > 0));
    readyMs = performance.now() - startMs;
    await settle();
  }
  const delayMs = await longestDuring(finish(), look);
  return { readyMs, delayMs };
}

/** The time from the first reply until the waiting sender has them all. */
async function answerAll({ server, key: project_key }: Project, count: number): Promise<number> {
  const client = server.client("REST");
  const to = Array.from({ length: count }, (_, index) => `w${index}`);
  for (const name of to)
    await client.call(registerAgent, { project_key, name, program: "bench", model: "none" });
  const { id } = await client.call(sendMessage, {
    project_key,
    sender_name: SUPERVISOR,
    to,
    payload: {},
  });
  const asked = { project_key, agent_name: SUPERVISOR, message_ids: [id], wait_seconds: 50 };
  const collecting = client.call(collectReplies, asked);
  const startMs = performance.now();
  for (const sender_name of to)
    await client.call(replyMessage, { project_key, sender_name, message_id: id, payload: {} });
  assert.equal((await collecting).replies.length, count);
  return performance.now() - startMs;
}
