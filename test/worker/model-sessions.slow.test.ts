import { evictDurableObject } from "cloudflare:test";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { advanceSeconds, projectWith, stopClock } from "../support/api.ts";
import { ChangeModel, described, idOf } from "../support/model/changes.ts";
import { SessionPromises } from "../support/model/sessions.ts";
import { anyStep } from "../support/model/steps.ts";
import { seeded } from "../support/seed.ts";
import { openSession, passMinutes } from "../support/sessions.ts";

const CHECKOUTS = { ada: "checkout-1", bo: "checkout-1", cy: "checkout-1", di: "checkout-2" };
const AGENTS = Object.keys(CHECKOUTS);

const agent = fc.constantFrom(...AGENTS);
const path = fc.constantFrom("src/a.ts", "src/b.md");
const change = { checkout: fc.constantFrom("one", "two", "three"), path, start: fc.nat(6) };

async function newWorld() {
  stopClock();
  const project = await projectWith(...AGENTS);
  const promises = new SessionPromises(CHECKOUTS);
  const sessions = new Map();
  /** A step in an agent's session opens one if it has none. */
  async function sessionOf(agent_name) {
    if (!sessions.has(agent_name)) {
      const opening = { agent_name, name_is: "chosen", checkout: CHECKOUTS[agent_name] };
      sessions.set(agent_name, await openSession(project, opening));
      promises.opened(agent_name);
    }
    return sessions.get(agent_name);
  }
  return { project, promises, sessions, sessionOf, changes: new ChangeModel(), digests: new Map() };
}

async function release({ project, promises }, { agent }) {
  await project.as(agent).release();
  promises.released(agent);
}

async function setState({ promises, sessionOf }, { agent, state, prompted = false }) {
  await (await sessionOf(agent)).call("update_session", { state, prompted });
  promises.online.get(agent).state = state;
  if (prompted) promises.prompted(agent);
}

/** Everyone lets go and rests. One after another, each session must then hear of all that it wants. */
async function nobodyIsStranded(world) {
  const { promises, sessions } = world;
  for (const agent of AGENTS) await release(world, { agent });
  for (const agent of sessions.keys()) await setState(world, { agent, state: "idle" });
  for (let minutes = promises.owed.length + AGENTS.length; minutes > 0; minutes -= 1) {
    for (const [agent, session] of sessions) promises.told(agent, await session.news());
    if (promises.owed.length > 0) await passMinutes(1, ...sessions.values());
  }
  expect(promises.owed).toEqual([]);
}

/** Each step's weight, its arguments, and how it is taken. */
const steps = {
  edit: [
    16,
    { agent, path },
    async ({ promises, sessionOf }, { agent, path }) => {
      const obstacle = await (await sessionOf(agent)).edit(path);
      if (obstacle) promises.editRefused(agent, path, obstacle);
      else promises.edited(agent, path);
    },
  ],
  commit: [
    2,
    { agent, path },
    async ({ promises, sessionOf }, { agent, path }) => {
      const session = await sessionOf(agent);
      const { own } = await session.call("list_edits", { checkout: CHECKOUTS[agent] });
      const edit = own.find((one) => one.path === path);
      if (!edit) return;
      const gone = [{ path, stamp: edit.stamp }];
      await session.call("settle_edits", { checkout: CHECKOUTS[agent], gone });
      promises.committed(agent, path);
    },
  ],
  setState: [
    4,
    {
      agent,
      state: fc.constantFrom("working", "idle"),
      prompted: fc.constantFrom(false, false, true),
    },
    setState,
  ],
  news: [
    6,
    { agent, only: fc.constantFrom("waking", undefined), isLost: fc.boolean() },
    async ({ promises, sessionOf }, { agent, only, isLost }) => {
      const session = await sessionOf(agent);
      if (isLost) await session.call("take_news", { only });
      else promises.told(agent, await session.news(only));
    },
  ],
  end: [
    3,
    { agent },
    async ({ promises, sessions }, { agent }) => {
      await sessions.get(agent)?.end();
      sessions.delete(agent);
      promises.online.delete(agent);
    },
  ],
  reserve: [
    4,
    {
      agent_name: agent,
      paths: fc.constantFrom(["src/a.ts"], ["src/b.md"], ["src/**"]),
      ttl_seconds: fc.constantFrom(30, 400),
      take_over: fc.constantFrom(true, true, false),
    },
    async ({ promises, sessionOf }, args) => {
      const session = await sessionOf(args.agent_name);
      promises.reserveAnswered(args, await session.tool("file_reservation_paths", args));
    },
  ],
  release: [3, { agent }, release],
  report: [
    3,
    { ...change, start: fc.option(change.start, { nil: undefined }), isWhole: fc.boolean() },
    async ({ project, changes, digests }, { isWhole, ...edit }) => {
      const { checkout, path, start } = edit;
      changes.report(edit);
      const previous = isWhole ? undefined : digests.get(checkout);
      const digest = crypto.randomUUID();
      digests.set(checkout, digest);
      const changed = changes
        .of(checkout)
        .filter((one) => previous === undefined || one.path === path)
        .map((one) => ({ ...described(one), source: "", state: "uncommitted" }));
      const ended = start === undefined ? [{ path, source: "" }] : [];
      await project.call("report_changes", {
        proof: checkout,
        position: {},
        digest,
        previous,
        changed,
        ended,
      });
    },
  ],
  compareChanges: [
    3,
    change,
    async ({ project, changes }, edit) => {
      const asked = { checkout: idOf(edit.checkout), position: {}, paths: [edit.path] };
      const found = (await project.call("compare_changes", asked)).changes;
      expect(
        found.map(({ checkout, diff }) => `${checkout} ${diff.hunks[0].start}`).sort(),
      ).toEqual(changes.rivalsOf(edit).sort());
    },
  ],
  wait: [
    1,
    { minutes: fc.constantFrom(1, 4, 5) },
    ({ sessions }, { minutes }) => passMinutes(minutes, ...sessions.values()),
  ],
  evict: [1, {}, ({ project }) => project.alarmAt().then(() => evictDurableObject(project.stub()))],
  list: [
    4,
    {},
    async ({ project, promises }) => {
      promises.listed((await project.call("list_reservation_waits")).result);
      for (const { name, presence } of (await project.call("list_agents")).result) {
        expect(presence ?? "offline").toBe(promises.online.get(name)?.state ?? "offline");
      }
    },
  ],
};

it("keeps its promises about edits, reservations, waking and changes", async () => {
  const history = fc.array(anyStep(steps), { maxLength: 120, size: "max" });
  const agrees = fc.asyncProperty(history, async (taken) => {
    const world = await newWorld();
    for (const [name, args] of taken) {
      await steps[name][2](world, args);
      advanceSeconds(0.001);
    }
    await nobodyIsStranded(world);
    for (const session of world.sessions.values()) await session.end();
  });

  await fc.assert(agrees, seeded(30));
});
