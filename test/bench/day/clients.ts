// The requests that the hooks, `land`, `work` and the page make, without their processes and timers.
import assert from "node:assert/strict";
import { createHash, randomUUID } from "node:crypto";
import { SESSION_HEADER } from "../../../contract/sockets.ts";
import { kindsOf, type LiveName, reloadsOn } from "../../../web/state/changes.ts";
import { rpc } from "../../support/requests.ts";
import { PROJECT, type World } from "./world.ts";

const [CHECK_SECONDS, RENEW_SECONDS] = [120, 10];
const PROFILE = { program: "bench", model: "none" };

/** A coding agent in a checkout of its own, as the sidecar and the bridge speak for it. */
export async function openSession(world: World, token: string) {
  const session_id = randomUUID();
  const proof = `checkout-${session_id}`;
  const checkout = createHash("sha256").update(proof).digest("hex").slice(0, 16);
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
    const args = { agent_name: name, proof, position, previous, digest, changed, ...more };
    assert.equal((await rest("report_changes", args)).resend, undefined);
  }

  /** `agent-mail land` and its runner, with a check that takes two minutes. */
  async function land(): Promise<void> {
    const keyed = () => ({ agent_name: name, idempotency_key: randomUUID() });
    const requests = [{ agent: name, branch: name }];
    const status = (facts: object) =>
      rest("report_landing", {
        queue: checkout,
        target: "main",
        waiting: [],
        checking: [],
        ...facts,
      });
    // The command and the runner each find the project and the agent.
    for (const _ of ["command", "runner"]) {
      await rest("project_status");
      await rest("whois", { agent_name: name, include_recent_commits: false });
    }
    await key.rest("health_check", {});
    await rest("list_sessions");
    await rest("check_file_reservations", { paths: [`src/${name}/f0.ts`], literal: true });
    await status({ waiting: requests });
    async function takeTurn(): Promise<void> {
      const asked = { paths: ["land://main"], tied: true, ttl_seconds: 10, ...keyed() };
      const [turn] = (await rest("file_reservation_paths", asked)).granted;
      if (!turn) return world.after(50, () => status({ waiting: requests }).then(takeTurn));
      const held = () => ({ file_reservation_ids: [turn.id], ...keyed() });
      for (let at = 0; at < CHECK_SECONDS; at += 30)
        world.after(at, () => status({ checking: requests }));
      await rest("renew_file_reservations", { ...held(), extend_seconds: 55 });
      for (let at = RENEW_SECONDS; at < CHECK_SECONDS; at += RENEW_SECONDS) {
        world.after(at, () => rest("renew_file_reservations", { ...held(), extend_seconds: 55 }));
      }
      world.after(CHECK_SECONDS, async () => {
        await rest("release_file_reservations", held());
        const finished_ts = new Date().toISOString();
        await status({ last: { ...requests[0], outcome: "landed", causes: [], finished_ts } });
      });
    }
    await takeTurn();
  }

  return {
    name,
    land,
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
      const hunk = { start, removed: 3, added: 4 };
      const file = { path, stamp, action: "edit", hunk };
      const plans = [{ checkout, position, paths: [path], files: [file] }];
      const { reserved } = await own("check_edit", { files: [{ path, checkout, stamp }], plans });
      if (reserved.length > 0) return;
      const change = {
        path,
        source: "",
        state: "uncommitted",
        to: path,
        diff: { from: path, hunks: [hunk] },
      };
      uncommitted.set(path, { stamp, change });
      await report([change], { settled: [{ path, stamp }] });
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

const KEY_CHECK_SECONDS = 30;

/** What a project's overview loads. The page's own table says what makes each load again. */
const OVERVIEW: [operation: LiveName, args: object][] = [
  ["list_recent_agents", { online_first: true, limit: 50 }],
  ["list_sessions", { limit: 1000 }],
  ["list_file_reservations", { limit: 20 }],
  ["list_reservation_waits", { include_refused: true, limit: 1000 }],
  ["list_queues", { limit: 1000 }],
  ["list_stuck_tasks", { limit: 5 }],
  ["list_unacknowledged", { oldest_first: true, limit: 20 }],
  ["fetch_inbox", { agent_name: "overseer", unread_only: true, limit: 20 }],
  ["fetch_inbox", { agent_name: "overseer", unacknowledged_only: true, limit: 50 }],
  ["list_conflicts", { limit: 20 }],
  ["list_landings", { limit: 1000 }],
  ["list_pins", { limit: 10 }],
  ["list_messages", { limit: 100 }],
  ["list_recent_events", { limit: 100 }],
  ["project_status", {}],
];

/** The overseer page, in view for this long. Gives the count of its requests so far, by operation. */
export async function openPage(world: World, seconds: number) {
  const admin = world.client();
  const counts: Record<string, number> = {};
  function call(operation: string, args = {}) {
    counts[operation] = (counts[operation] ?? 0) + 1;
    return admin.rest(operation, args);
  }
  const queries = OVERVIEW.map(([operation, args]) => ({
    on: reloadsOn(operation, args as never),
    load: () => call(operation, { project_key: PROJECT, ...args }),
  }));
  function changed(kinds: string[]): void {
    for (const { on, load } of queries)
      if (on.some((kind) => kinds.includes(kind))) world.react(load);
  }
  const sockets = [
    await world.socket("events", undefined, (frame) => changed(kindsOf(JSON.parse(frame)))),
    await world.socket("sessions", undefined, (frame) => changed(frame.split(","))),
  ];
  for (const socket of sockets) world.after(seconds, async () => socket.close());
  for (const { load } of queries) world.react(load);
  for (let at = 0; at < seconds; at += KEY_CHECK_SECONDS) {
    world.after(at, () => call("health_check"));
  }
  return counts;
}
