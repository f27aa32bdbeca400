// Brief answers beside JSON ones, for the same calls on one server.

import assert from "node:assert/strict";
import { listAgents } from "../../../contract/agents.ts";
import type { Arguments } from "../../../contract/call.ts";
import { fetchInbox } from "../../../contract/mail-reading.ts";
import { replyMessage, sendMessage } from "../../../contract/mail-sending.ts";
import { fetchOutbox } from "../../../contract/mail-views.ts";
import type { Operation } from "../../../contract/operation.ts";
import type { Bench } from "../bench.ts";
import type { Side } from "../measure.ts";
import { AGENTS, LARGE, type Project } from "../project.ts";
import { atLeast } from "../report.ts";

interface Workload {
  name: string;
  project: Project;
  operation: Operation;
  input(): Arguments;
  /** What its brief answer starts with. */
  start: RegExp;
}

/** Two equal sides differ by this much from run to run. */
const NO_SLOWER = atLeast(0.95);
const MAIL = /^#\d+ from /;

export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const small = await bench.createProject(server, "small");
  const large = await bench.createProject(server, "large");
  const written = await bench.createProject(server, "written");
  await small.fill(1000);
  await large.fill(300, LARGE);
  await written.fill(100);
  const client = server.client("MCP 2025");

  function sides({ project, operation, input, start }: Workload): [Side, Side] {
    const given = (): Arguments => ({ project_key: project.key, ...input() });
    const settle = operation.effect === "read" ? undefined : project.settle;
    const checkText = (text: string): void => assert.match(text, start);
    const checkJson = (result: unknown): void => void operation.output.parse(result);
    return [
      { settle, next: () => client.briefExchange(operation, given(), checkText) },
      { settle, next: () => client.exchange(operation, given(), checkJson) },
    ];
  }

  const anyone = (): string => bench.random.pick(AGENTS);
  const bodies = (): Arguments => ({ agent_name: anyone(), include_bodies: true });
  const reads = { input: bodies, start: MAIL };
  const workloads: Workload[] = [
    {
      name: "send",
      project: written,
      operation: sendMessage,
      input: () => ({ ...written.draft() }),
      start: /^Sent #/,
    },
    {
      name: "reply",
      project: written,
      operation: replyMessage,
      input: () => ({
        sender_name: anyone(),
        message_id: 1 + bench.random.below(100),
        body_md: "Yes",
      }),
      start: /^Sent #/,
    },
    { name: "inbox of 20", project: small, operation: fetchInbox, ...reads },
    { name: "inbox of large bodies", project: large, operation: fetchInbox, ...reads },
    { name: "outbox of large bodies", project: large, operation: fetchOutbox, ...reads },
    { name: "roster", project: small, operation: listAgents, input: () => ({}), start: /Ada/ },
  ];
  const add = bench.report.rates("Brief answers", ["Call", "Clients"], "Calls", "JSON");
  for (const workload of workloads) {
    await bench.practise(...sides(workload));
    add([workload.name, 1], await bench.compare(...sides(workload), { clients: 1 }), NO_SLOWER);
  }
}
