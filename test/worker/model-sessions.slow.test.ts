import { evictDurableObject } from "cloudflare:test";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { advanceSeconds, projectWith, stopClock } from "../support/api.ts";
import { ChangeModel, described, idOf } from "../support/model/changes.ts";
import { ReservationModel } from "../support/model/reservations.ts";
import { SessionModel } from "../support/model/sessions.ts";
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
  const clock = {
    get nowMs() {
      return Date.now();
    },
  };
  const reservations = new ReservationModel(clock, { notify() {} });
  const model = new SessionModel(clock, reservations, CHECKOUTS);
  const sessions = new Map();
  /** A step in an agent's session opens one if it has none. */
  async function sessionOf(agent_name) {
    if (!sessions.has(agent_name)) {
      const opening = { agent_name, name_is: "chosen", checkout: CHECKOUTS[agent_name] };
      sessions.set(agent_name, await openSession(project, opening));
      model.open(agent_name);
    }
    return sessions.get(agent_name);
  }
  const changes = new ChangeModel();
  return { project, reservations, model, sessions, sessionOf, changes, digests: new Map() };
}

async function compare({ project, reservations, model, sessions }) {
  const { result: agents } = await project.call("list_agents");
  expect(agents.map(({ presence }) => presence)).toEqual(
    AGENTS.map((name) => model.presenceOf(name)),
  );
  const { result: held } = await project.call("list_file_reservations");
  expect(held.map(({ id }) => id)).toEqual(reservations.live.map(({ id }) => id));
  for (const [name, session] of sessions) {
    const { own } = await session.call("list_edits", { checkout: CHECKOUTS[name] });
    expect(own.map(({ path }) => path).sort(), name).toEqual(model.ownedBy(name).sort());
  }
}

/** Each step's weight, its arguments, and how it is taken in the project and the model alike. */
const steps = {
  edit: [
    16,
    { agent, path },
    async ({ model, sessionOf }, { agent, path }) => {
      const obstacle = await (await sessionOf(agent)).edit(path);
      expect(obstacle?.agent).toBe(model.edit(agent, path));
    },
  ],
  commit: [
    2,
    { agent, path },
    async ({ model, sessionOf }, { agent, path }) => {
      const session = await sessionOf(agent);
      const checkout = CHECKOUTS[agent];
      const { own } = await session.call("list_edits", { checkout });
      await session.call("settle_edits", {
        checkout,
        gone: own.filter((one) => one.path === path),
      });
      model.commit(agent, path);
    },
  ],
  setState: [
    3,
    { agent, state: fc.constantFrom("working", "idle") },
    async ({ model, sessionOf }, { agent, state }) => {
      await (await sessionOf(agent)).call("update_session", { state });
      model.online.get(agent).state = state;
    },
  ],
  end: [
    4,
    { agent },
    async ({ model, sessions }, { agent }) => {
      await sessions.get(agent)?.end();
      sessions.delete(agent);
      model.online.delete(agent);
    },
  ],
  reserve: [
    3,
    {
      agent_name: agent,
      paths: fc.constantFrom(["src/a.ts"], ["src/b.md"], ["src/**"]),
      ttl_seconds: fc.constantFrom(30, 400),
      take_over: fc.constantFrom(true, true, false),
    },
    async ({ project, model }, args) =>
      expect(await project.call("file_reservation_paths", args)).toMatchObject(model.reserve(args)),
  ],
  release: [
    3,
    { agent_name: agent },
    async ({ project, model }, args) =>
      expect(await project.call("release_file_reservations", args)).toMatchObject(
        model.release(args),
      ),
  ],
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
  compare: [1, {}, compare],
};

it("decides edits, take-overs and conflicting changes as a plain model does", async () => {
  const history = fc.array(anyStep(steps), { maxLength: 120, size: "max" });
  const agrees = fc.asyncProperty(history, async (taken) => {
    const world = await newWorld();
    for (const [name, args] of taken) {
      await steps[name][2](world, args);
      advanceSeconds(0.001);
      world.reservations.settle();
    }
    await compare(world);
    for (const session of world.sessions.values()) await session.end();
  });

  await fc.assert(agrees, seeded(30));
});
