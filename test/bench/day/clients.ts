// The requests that the hooks, `work` and the page make, without their processes and timers.
import assert from "node:assert/strict";
import { createHash, randomUUID } from "node:crypto";
import { SESSION_HEADER } from "../../../contract/sockets.ts";
import { rpc } from "../../support/requests.ts";
import { PROJECT, type World } from "./world.ts";

const PROFILE = { program: "bench", model: "none" };
const blobOf = (text: string): string => createHash("sha1").update(text).digest("hex");

/** A coding agent in a checkout of its own, as the sidecar and the bridge speak for it. */
export async function openSession(world: World, token: string) {
  const session_id = randomUUID();
  const checkout = `checkout-${session_id}`;
  const key = world.client(token);
  const rest = (name: string, args = {}) => key.rest(name, { project_key: PROJECT, ...args });
  const own = (name: string, args = {}) => rest(name, { session_id, ...args });
  const { briefing } = await own("open_session", { ...PROFILE, checkout, state: "idle" });
  const name: string = briefing.agent;
  const header = JSON.stringify({ id: session_id, agent: name, ...PROFILE });
  const bridge = world.client(token, {
    [SESSION_HEADER]: encodeURIComponent(header),
    "x-agent-mail-project": PROJECT,
  });

  let told = {};
  async function takeNews(): Promise<void> {
    const cursors = Object.entries(told).map(([agent, ts]) => ({ agent, ts }));
    told = { ...told, ...(await own("take_news", { told: cursors })).told };
  }
  await world.socket(`sessions/${session_id}/news`, token, () => world.react(takeNews));

  const position = { target: "main", branch: name };
  const uncommitted = new Map<string, { stamp: string; change: object }>();
  let digest: string | undefined;
  async function report(changed: object[], more = {}): Promise<void> {
    const [previous, next] = [digest, randomUUID()];
    digest = next;
    const args = { agent_name: name, checkout, position, previous, digest, changed, ...more };
    assert.equal((await rest("report_changes", args)).resend, undefined);
  }

  return {
    name,
    setState: (state: string) => own("update_session", { state, prompted: state === "working" }),
    async tool(tool: string, args = {}): Promise<void> {
      const response = await bridge.http("/mcp?answers=brief", {
        method: "POST",
        headers: { "idempotency-key": randomUUID() },
        body: rpc("tools/call", { name: tool, arguments: args }),
      });
      const { result } = await response.json();
      assert.ok(!result.isError, `${tool}: ${result.content[0].text}`);
    },
    async edit(path: string, start: number): Promise<void> {
      const stamp = randomUUID();
      const hunks = [{ start, removed: 3, added: 4, hash: stamp.slice(0, 8) }];
      const file = { path, result: blobOf(stamp), diffs: [{ base: blobOf(path), hunks }] };
      const plans = [{ checkout, position, files: [file] }];
      const { reserved } = await own("check_edit", { files: [{ path, checkout, stamp }], plans });
      if (reserved.length > 0) return;
      const change = { ...file, source: "", state: "uncommitted" };
      uncommitted.set(path, { stamp, change });
      await report([change], { settled: [{ path, result: file.result }] });
    },
    async commit(): Promise<void> {
      const edits = [...uncommitted];
      uncommitted.clear();
      await own("settle_edits", {
        checkout,
        gone: edits.map(([path, { stamp }]) => ({ path, stamp })),
      });
      await report(edits.map(([, { change }]) => ({ ...change, state: "committed" })));
    },
  };
}

/** `agent-mail work jobs`, whose command takes 20 seconds. Gives the count of tasks done so far. */
export async function startWorker(world: World, token: string, name: string) {
  const key = world.client(token);
  const call = (operation: string, args = {}) =>
    key.rest(operation, { project_key: PROJECT, agent_name: name, ...args });
  const keyed = () => ({ idempotency_key: randomUUID() });
  let done = 0;
  async function claim(): Promise<void> {
    const { task } = await call("claim_task", { queue: "jobs", ...keyed() });
    if (!task) return socket.send("next");
    const { claim_id } = task;
    world.after(20, async () => {
      // It stands for the wait that would notice a cancellation.
      await call("watch_claim", { claim_id });
      await call("finish_task", { claim_id, body_md: "Done.", ...keyed() });
      done += 1;
      await claim();
    });
  }
  await key.rest("register_agent", { project_key: PROJECT, name, ...PROFILE });
  const path = `queues/jobs/claims?agent_name=${name}`;
  const socket = await world.socket(path, token, () => world.react(claim));
  await claim();
  return () => done;
}

const POLL_SECONDS = 30;
const KEY_CHECK_SECONDS = 15;

/** What a project's overview loads, the changes that make it load again, and whether it also polls. */
const OVERVIEW: [operation: string, args: object, on: string[], polls: boolean][] = [
  [
    "list_recent_agents",
    { limit: 50 },
    ["agent", "message", "reservation", "task", "session"],
    true,
  ],
  ["list_sessions", { limit: 100 }, ["session"], true],
  ["list_refusals", {}, ["session", "reservation"], true],
  ["list_file_reservations", { limit: 20 }, ["reservation"], false],
  ["list_reservation_waits", { limit: 50 }, ["reservation"], false],
  ["list_queues", { limit: 100 }, ["task"], true],
  ["list_unacknowledged", { older_than_seconds: 600, limit: 5 }, ["message"], true],
  ["list_unacknowledged", { limit: 5 }, ["message"], true],
  ["list_conflicts", { limit: 5 }, ["reservation"], true],
  ["project_status", {}, [], true],
];

/** The overseer page, in view for this long. */
export async function openPage(world: World, seconds: number): Promise<void> {
  const admin = world.client();
  const queries = OVERVIEW.map(([operation, args, on, polls]) => ({
    on,
    polls,
    load: () => admin.rest(operation, { project_key: PROJECT, ...args }),
  }));
  const closesAtMs = world.nowMs + seconds * 1000;
  function changed(kind: string): void {
    if (world.nowMs >= closesAtMs) return;
    for (const { on, load } of queries) if (on.includes(kind)) world.react(load);
  }
  await world.socket("events", undefined, (frame) => changed(JSON.parse(frame).type.split(".")[0]));
  await world.socket("sessions", undefined, () => changed("session"));
  for (let at = 0; at < seconds; at += POLL_SECONDS) {
    for (const { polls, load } of queries) if (polls) world.after(at, load);
  }
  for (let at = 0; at < seconds; at += KEY_CHECK_SECONDS) {
    world.after(at, () => admin.rest("health_check"));
  }
}
