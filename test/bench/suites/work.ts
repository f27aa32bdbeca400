// Typed mail and queues, beside plain sends to the same server.

import assert from "node:assert/strict";
import { limits } from "../../../contract/limits.ts";
import { sendMessage } from "../../../contract/mail-sending.ts";
import { defineMessageType } from "../../../contract/message-types.ts";
import { listQueues } from "../../../contract/tasks.ts";
import type { Bench } from "../bench.ts";
import { type Transport, transports } from "../client.ts";
import type { Side } from "../measure.ts";
import type { Project } from "../project.ts";
import { atLeast, atMost, whole } from "../report.ts";
import { cycles, enqueue, refilled } from "../tasks.ts";

const BATCH = limits.batch_messages.max;
const LABELS = ["Transport", "Clients"];

const FINDINGS = {
  type: "object",
  required: ["commit", "findings"],
  additionalProperties: false,
  properties: {
    commit: { type: "string", pattern: "^[a-z0-9]{7,40}$" },
    findings: { type: "array", items: { $ref: "#/$defs/finding" } },
  },
  $defs: {
    finding: {
      type: "object",
      required: ["file", "line", "severity"],
      properties: {
        file: { type: "string", minLength: 1 },
        line: { type: "integer", minimum: 1 },
        severity: { enum: ["note", "warning", "error"] },
      },
    },
  },
};

export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const plain = await bench.createProject(server, "plain");
  const typed = await bench.createProject(server, "typed");
  const definition = { project_key: typed.key, name: "findings", schema: FINDINGS };
  await server.client("REST").call(defineMessageType, definition);
  const deep = await bench.createProject(server, "deep");
  const depth = bench.quick ? 10_000 : 100_000;
  await enqueue(deep, depth);
  for (const via of transports) {
    await bench.practise(plain.sends(via), typedSends(bench, typed, via, 2), cycles(deep, via));
  }

  const addTyped = bench.report.rates("Typed sends", ["Payload", ...LABELS], "Calls", "Plain");
  for (const via of transports) {
    const sends = typedSends(bench, typed, via, 2);
    const comparison = await bench.compare(sends, plain.sends(via), { clients: 16 });
    addTyped(["2 findings", via, 16], comparison, atLeast(0.8));
  }
  // The plain message is as long as the payload.
  const large = [typedSends(bench, typed, "REST", 300), plain.sends("REST", 20_000)] as const;
  addTyped(["300 findings", "REST", 16], await bench.compare(...large, { clients: 16, most: 200 }));

  const addCycles = bench.report.rates("Claim and finish", LABELS, "Tasks", "Sends");
  for (const via of transports) {
    const comparison = await bench.compare(cycles(deep, via), plain.sends(via), { clients: 16 });
    addCycles([via, 16], comparison, atLeast(0.4));
  }

  const { result } = await server.client("REST").call(listQueues, { project_key: deep.key });
  await enqueue(deep, depth - (result[0]?.depth ?? 0));
  const shallow = await bench.createProject(server, "shallow");
  await enqueue(shallow, BATCH);
  const load = { clients: 1, most: BATCH };
  bench.report.costs(`With ${whole(depth)} tasks queued`, ["Call"], `With ${BATCH}`)(
    ["claim+finish"],
    await bench.compare(refilled(deep), refilled(shallow), load),
    atMost(1.5),
  );
}

function typedSends(bench: Bench, project: Project, via: Transport, count: number): Side {
  const client = project.server.client(via);
  const { random } = bench;
  const finding = () => ({
    file: project.newFile(),
    line: 1 + random.below(900),
    severity: random.pick(["note", "warning", "error"]),
  });
  return {
    settle: project.settle,
    next: () => {
      const { body_md: _, ...draft } = project.draft();
      const payload = { commit: random.token(), findings: Array.from({ length: count }, finding) };
      const input = { project_key: project.key, ...draft, message_type: "findings", payload };
      return client.exchange(sendMessage, input, ({ deliveries }) =>
        assert.equal(deliveries[0]?.payload.type_version, 1),
      );
    },
  };
}
