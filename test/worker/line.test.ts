import { evictDurableObject } from "cloudflare:test";
import { describe, expect, it } from "vitest";
import {
  advanceSeconds,
  projectWith,
  range,
  refused,
  stopClock,
  untilWaiting,
} from "../support/api.ts";
import { openSession, passMinutes } from "../support/sessions.ts";
import { eventually } from "../support/sockets.ts";

const patiently = { wait_seconds: 50 };
const FREE = "a.ts is free now. Read it again before you edit it.";

/** `holder` has a.ts, and `dee` has no session. */
async function team(...names) {
  const project = await projectWith("holder", "dee");
  const { holder, dee } = project;
  await holder.reserve(["a.ts"]);
  const line = async (args) => (await project.call("list_reservation_waits", args)).result;
  const all = { project, holder, dee, line };
  for (const agent_name of names) {
    all[agent_name] = await openSession(project, { agent_name, name_is: "chosen" });
  }
  return all;
}

describe("sessions and calls in one line", () => {
  it("gives a refused session its turn before a call that came later", async () => {
    const { project, holder, dee, bo, line } = await team("bo");
    await bo.edit("a.ts");
    const waiting = dee.reserve(["a.ts"], patiently);
    await untilWaiting(project, 1);
    await holder.release();

    expect((await bo.news("waking")).notices).toEqual([FREE]);
    expect(await line()).toMatchObject([
      { agent: "bo", wants: "edit", state: "turn", obstacles: [] },
      { agent: "dee", state: "waiting", obstacles: [{ kind: "place", agent: "bo" }] },
    ]);
    expect((await holder.reserve(["a.ts"])).conflicts).toMatchObject([{ waiters: ["bo", "dee"] }]);
    expect(await bo.edit("a.ts")).toBeUndefined();
    expect((await waiting).granted).toHaveLength(1);
  });

  it("does not wake a session for a file that an earlier call gets", async () => {
    const { project, holder, dee, bo } = await team("bo");
    const waiting = dee.reserve(["a.ts"], patiently);
    await untilWaiting(project, 1);
    await bo.edit("a.ts");
    await holder.release();
    await waiting;

    expect(bo.stream.events).toEqual([]);
    await dee.release();
    expect((await bo.news("waking")).notices).toEqual([FREE]);
  });

  it.each([
    ["quits", ({ bo }) => bo.end()],
    ["goes idle", ({ bo }) => bo.rest()],
    ["is given other work", ({ bo }) => bo.call("update_session", { prompted: true })],
    ["does nothing for a minute", ({ bo, cy }) => passMinutes(1, bo, cy)],
  ])("wakes the next when the first is woken and %s", async (_, waste) => {
    stopClock();
    const all = await team("bo", "cy");
    for (const session of [all.bo, all.cy]) await session.edit("a.ts");
    await all.holder.release();
    expect((await all.bo.news("waking")).notices).toEqual([FREE]);
    expect((await all.cy.news("waking")).notices).toEqual([]);
    await waste(all);

    expect((await all.cy.news("waking")).notices).toEqual([FREE]);
  });

  it("keeps a session's place when it waits in a call, and when that call times out", async () => {
    const { holder, bo, cy, line } = await team("bo", "cy");
    for (const session of [bo, cy]) await session.edit("a.ts");
    await bo.tool("file_reservation_paths", { agent_name: "bo", paths: ["a.ts"], wait_seconds: 1 });
    expect((await line()).map(({ agent }) => agent)).toEqual(["bo", "cy"]);
    await holder.release();

    expect((await bo.news("waking")).notices).toEqual(["You can reserve a.ts now."]);
    expect(await holder.inbox()).toHaveLength(2);
  });

  it("finds a deadlock through a session, whichever of the two closes it", async () => {
    const { project, holder, bo } = await team("bo");
    await project.as("bo").reserve(["b.ts"]);
    await bo.edit("a.ts");
    await refused(holder.reserve(["b.ts"], patiently), "DEADLOCK", "holder -> bo -> holder");

    await bo.end();
    const back = await openSession(project, { agent_name: "bo" });
    const waiting = holder.reserve(["b.ts"], patiently);
    await untilWaiting(project, 1);
    await back.edit("a.ts");
    expect((await back.news()).notices).toEqual([expect.stringContaining("bo -> holder -> bo")]);
    await project.as("bo").release();
    await waiting;
  });

  it("lists a refusal of an agent with no session only if asked, and holds nobody up for it", async () => {
    const { holder, dee, bo, line } = await team("bo");
    await dee.reserve(["a.ts"]);
    await bo.edit("a.ts");
    const obstacles = [{ kind: "reservation", agent: "holder", about: "a.ts", reservation_id: 1 }];
    expect(await line()).toMatchObject([{ agent: "bo", obstacles }]);
    expect(await line({ include_refused: true })).toMatchObject([{ state: "refused" }, {}]);
    await holder.release();

    expect((await bo.news("waking")).notices).toEqual([FREE]);
  });
});

it.each([
  ["parse", 24, 1],
  ["compare", 10, 20],
])("wakes every session when one release frees too many paths to %s", async (_, count, calls) => {
  stopClock();
  const names = range(count).map((at) => `agent${at}`);
  const all = await team(...names);
  await all.holder.reserve(["src/**"]);
  for (const agent_name of names) {
    for (const call of range(calls)) {
      const paths = range(20).map((file) => `src/${agent_name}/${call}/${file}.ts`);
      await all[agent_name].tool("file_reservation_paths", { agent_name, paths });
    }
  }

  expect(await all.holder.release()).toMatchObject({ released: 2 });
  await eventually(async () => {
    const line = await all.line({ limit: 1, after_id: count * calls - 1 });
    expect(line).toMatchObject([{ agent: names.at(-1), state: "turn" }]);
  });
  expect((await all[names.at(-1)].news("waking")).notices).toHaveLength(calls);
});

describe("a call that says it will call again", () => {
  const again = { keep_place_seconds: 300, idempotency_key: "mine" };

  it("keeps its place between calls, and is passed over while it is away", async () => {
    const { project, holder, dee, line } = await team();
    const eve = await project.join("eve");
    await dee.reserve(["a.ts"], { ...again, wait_seconds: 1 });
    const later = eve.reserve(["a.ts"], patiently);
    await untilWaiting(project, 1);
    await eventually(async () => {
      advanceSeconds(1);
      expect(await line()).toMatchObject([
        { agent: "dee", state: "away" },
        { blocked_by: ["holder"] },
      ]);
    });

    const first = dee.reserve(["a.ts"], { ...again, ...patiently });
    await untilWaiting(project, 2);
    await holder.release();
    expect((await first).granted).toHaveLength(1);
    await dee.release();
    await later;
    expect(await line()).toEqual([]);
  });

  it("needs an idempotency key", async () => {
    const { dee } = await team();
    const asked = dee.reserve(["a.ts"], { keep_place_seconds: 300, ...patiently });
    await refused(asked, "INVALID_ARGUMENT", "idempotency_key");
  });
});

it("keeps the order of calls through a restart that drops their sockets", async () => {
  const { project, holder, line } = await team();
  const waits = [];
  for (const name of ["w1", "w2", "w3"]) {
    const agent = await project.join(name);
    waits.push(agent.reserve(["a.ts"], patiently).then(() => agent.release()));
    await untilWaiting(project, waits.length);
  }
  const before = await line();
  await evictDurableObject(project.stub(), { webSockets: "close" });
  await untilWaiting(project, 3);

  expect(await line()).toEqual(before);
  await holder.release();
  await Promise.all(waits);
});

describe("a notice", () => {
  it.each([
    ["a freed file", async ({ bo, holder }) => [await bo.edit("a.ts"), await holder.release()]],
    [
      "a cancelled task",
      async ({ bo, dee }) => {
        const { id } = await dee.send(["queue:work"]);
        await bo.tool("claim_task", { queue: "work" });
        await dee.call("cancel_task", { task_id: id });
      },
    ],
    [
      "a task to claim",
      async ({ bo, dee }) => {
        await bo.tool("claim_task", { queue: "work", serve: true });
        await dee.send(["queue:work"]);
      },
    ],
  ])("of %s comes again until it is acknowledged, however late", async (_, cause) => {
    stopClock();
    const all = await team("bo");
    const { bo } = all;
    await cause(all);
    const ask = (heard) => bo.call("take_news", { only: "waking", heard });
    const { notices } = await ask();
    expect(notices).toHaveLength(1);
    expect((await ask()).notices).toEqual(notices);
    await passMinutes(2, bo);
    await evictDurableObject(all.project.stub());
    const late = await ask();
    expect(late.notices).toEqual(notices);

    expect((await ask(late.notice_ids)).notices).toEqual([]);
  });
});

describe("any", () => {
  const PORTS = ["port://1", "port://2"];
  const got = ({ granted }) => granted.map(({ path_pattern }) => path_pattern);

  it("grants the first free name, over MCP too, and extends the one that is held", async () => {
    const { project, holder, dee } = await team();
    expect(got(await holder.reserve(PORTS, { any: true }))).toEqual(["port://1"]);
    const asked = { project_key: project.slug, agent_name: "dee", paths: PORTS, any: true };
    expect(got(await project.shared.mcp("file_reservation_paths", asked))).toEqual(["port://2"]);
    expect(
      (await (await project.join("eve")).reserve(PORTS, { any: true })).conflicts,
    ).toHaveLength(2);
    await holder.release();

    expect(got(await dee.reserve(PORTS, { any: true }))).toEqual(["port://2"]);
    await refused(dee.reserve(PORTS, { any: true, exclusive: false }), "INVALID_ARGUMENT");
  });

  it("serves calls and sessions in order, whichever name comes free", async () => {
    const { project, holder, dee, bo } = await team("bo");
    await holder.reserve(PORTS);
    const waiting = dee.reserve(PORTS, { any: true, ...patiently });
    await untilWaiting(project, 1);
    await bo.tool("file_reservation_paths", { agent_name: "bo", paths: PORTS, any: true });
    await holder.release({ paths: ["port://2"] });
    expect(got(await waiting)).toEqual(["port://2"]);
    expect((await bo.news()).notices).toEqual([]);

    await dee.release();
    expect((await bo.news()).notices).toEqual(["You can reserve one of port://1, port://2 now."]);
  });
});

it("keeps a tied reservation from its agent's other programs, and lets it run out in silence", async () => {
  stopClock();
  const { dee } = await team();
  const tied = { tied: true, ttl_seconds: 55 };
  const [{ id }] = (await dee.reserve(["db://test"], tied)).granted;
  expect((await dee.reserve(["db://test"], tied)).conflicts).toHaveLength(1);
  expect(await dee.release()).toMatchObject({ released: 0 });
  const renewal = { file_reservation_ids: [id], extend_seconds: 55 };
  for (const _ of [1, 2, 3]) await dee.call("renew_file_reservations", renewal);
  advanceSeconds(55);

  expect((await dee.reserve(["db://test"], tied)).granted).toHaveLength(1);
  expect(await dee.inbox()).toEqual([]);
});
