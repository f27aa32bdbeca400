// How soon a listener hears of mail, and what listeners cost everyone else.

import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "undici";
import { registerAgent } from "../../../contract/agents.ts";
import { waitForMail } from "../../../contract/mail-reading.ts";
import { sendMessage } from "../../../contract/mail-sending.ts";
import type { Bench } from "../bench.ts";
import type { Transport } from "../client.ts";
import { percentile } from "../measure.ts";
import { AGENTS, LARGE, type Project, SMALL } from "../project.ts";
import { atLeast, atMost, whole } from "../report.ts";
import type { Product } from "../servers.ts";

const [SENDER, LISTENER] = AGENTS;
const PUSH = atMost(1.5);
/** Long enough for a wait to reach the object before the send does. */
const SETTLING_MS = 10;

/** Starts to listen, and gives the id of the next message to arrive. */
type Listener = () => Promise<number | undefined>;

export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const plain = await bench.createProject(server, "plain");
  await bench.practise(plain.sends("REST"), plain.sends("MCP 2026"));
  await latencies(bench, server);

  const count = bench.quick ? 100 : 1000;
  const watched = await bench.createProject(server, "watched");
  const sockets: WebSocket[] = [];
  for (let number = 0; number < count; number++) {
    const name = `idle-${number}`;
    const profile = { project_key: watched.key, name, program: "bench", model: "none" };
    await server.client("REST").call(registerAgent, profile);
    sockets.push(await openSocket(server, watched, name));
  }
  const unwatched = await bench.createProject(server, "unwatched");
  const title = `Sends beside ${whole(count)} idle sockets of other agents`;
  const addRow = bench.report.rates(title, ["Clients"], "Calls", "With none");
  for (const clients of [1, 16]) {
    const sends = await bench.compare(watched.sends("REST"), unwatched.sends("REST"), { clients });
    addRow([clients], sends, atLeast(0.9));
  }
  for (const socket of sockets) {
    assert.equal(socket.readyState, WebSocket.OPEN);
    socket.close();
  }
}

async function openSocket(server: Product, { key }: Project, agent: string): Promise<WebSocket> {
  const path = `/v1/projects/${key}/events?agent=${agent}&after=${Number.MAX_SAFE_INTEGER}`;
  const socket = new WebSocket(server.url.replace("http", "ws") + path, {
    headers: { authorization: `Bearer ${server.agentKey}` },
  });
  await once(socket, "open");
  return socket;
}

function waitsOn(project: Project, via: Transport): Listener {
  let after_id = 0;
  return async () => {
    const input = { project_key: project.key, agent_name: LISTENER, wait_seconds: 10, after_id };
    const { result } = await project.server.client(via).call(waitForMail, input);
    after_id = result[0]?.id ?? after_id;
    return result[0]?.id;
  };
}

async function latencies(bench: Bench, server: Product): Promise<void> {
  const addRow = bench.report.table("From the start of a send until its recipient hears of it", [
    "Listener",
    "Body",
    "Percentile",
    "Heard, ms",
    "Send's round trip, ms",
    "Ratio",
  ]);

  async function measure(name: string, project: Project, characters: number, listen: Listener) {
    const pushed = name === "WebSocket";
    const heardMs: number[] = [];
    const answeredMs: number[] = [];
    const samples = (bench.quick ? 30 : 300) * (pushed ? 5 : 1);
    for (let sample = 0; sample < samples; sample++) {
      const draft = { ...project.draft(characters), sender_name: SENDER, to: [LISTENER] };
      const hearing = listen().then((id) => ({ id, atMs: performance.now() }));
      if (!pushed) await sleep(SETTLING_MS);
      const startMs = performance.now();
      const sent = await server
        .client("REST")
        .call(sendMessage, { project_key: project.key, ...draft });
      answeredMs.push(performance.now() - startMs);
      const heard = await hearing;
      assert.equal(heard.id, sent.id);
      heardMs.push(heard.atMs - startMs);
    }
    for (const share of [0.5, 0.99]) {
      const [heard, answered] = [percentile(heardMs, share), percentile(answeredMs, share)];
      const figures = [heard, answered, heard / answered].map((value) => value.toFixed(2));
      addRow(
        [name, `${whole(characters)} characters`, `p${share * 100}`, ...figures],
        pushed ? { target: PUSH.text, met: PUSH.isMet(heard / answered) } : undefined,
      );
    }
    await project.settle();
  }

  const project = await bench.createProject(server, "pushed");
  const socket = await openSocket(server, project, LISTENER);
  const nextFrame: Listener = async () => JSON.parse((await once(socket, "message"))[0].data).id;
  for (const characters of [SMALL, LARGE])
    await measure("WebSocket", project, characters, nextFrame);
  socket.close();

  for (const [number, via] of (["REST", "MCP 2026"] as const).entries()) {
    const waited = await bench.createProject(server, `waited-${number}`);
    await measure(`wait_for_mail, ${via}`, waited, SMALL, waitsOn(waited, via));
  }
}
