import { evictDurableObject } from "cloudflare:test";
import { describe, expect, it } from "vitest";
import { advanceSeconds, projectWith, refused, stopClock } from "../support/api.ts";
import { openSession, passMinutes } from "../support/sessions.ts";
import { claim, taskOf } from "../support/tasks.ts";

const WORK = ["queue:work"];
const SERVING = { queues: ["Queue:Work"], state: "idle" };

/** Which of these sessions get a turn, when each asks as an idle sidecar would. */
async function woken(...sessions) {
  const wakes = [];
  for (const session of sessions) wakes.push((await session.news("waking")).wakes);
  return wakes;
}

const claimBy = async (session, args = {}) =>
  (await session.tool("claim_task", { queue: "work", ...args })).task;

describe("sessions that serve a queue", () => {
  it("are woken one for each task, and none for low importance", async () => {
    const project = await projectWith("ada");
    const all = [];
    while (all.length < 3) all.push(await openSession(project, SERVING));
    const sent = await project.ada.send(WORK, { importance: "low" });
    expect([sent.warnings, await woken(...all)]).toEqual([undefined, [false, false, false]]);

    await project.ada.send(WORK);
    expect(await woken(...all)).toEqual([true, false, false]);
    await project.ada.send(WORK);
    await evictDurableObject(project.stub());
    expect(await woken(...all)).toEqual([false, true, false]);
  });

  it("pass a task on if they rest, end or take too long, and are not woken for it twice", async () => {
    stopClock();
    const project = await projectWith("ada");
    const all = [];
    while (all.length < 4) all.push(await openSession(project, SERVING));
    const [resting, ending, ...others] = all;
    await project.ada.send(WORK);

    expect(await woken(...all)).toEqual([true, false, false, false]);
    await resting.rest();
    expect(await woken(...all)).toEqual([false, true, false, false]);
    await ending.end();
    expect(await woken(resting, ...others)).toEqual([false, true, false]);
    await passMinutes(1, resting, ...others);
    expect(await woken(resting, ...others)).toEqual([false, false, true]);
  });

  it("get one task at a time, with one reminder to finish it", async () => {
    const project = await projectWith("ada");
    const session = await openSession(project);
    expect(await claimBy(session, { serve: true })).toBeNull();
    for (const _ of [1, 2, 3]) await project.ada.send(WORK);
    const { claim_id } = await claimBy(session);

    expect((await session.news("waking")).notices).toEqual([expect.stringContaining(claim_id)]);
    expect(await woken(session)).toEqual([false]);
    await session.tool("finish_task", { claim_id });
    expect(await woken(session)).toEqual([true]);
    await session.tool("finish_task", {
      claim_id: (await claimBy(session, { serve: false })).claim_id,
    });
    expect(await woken(session)).toEqual([false]);
  });

  it("need hooks, and are warned of a name that is no queue's", async () => {
    const project = await projectWith("ada");

    await refused(claim(project.ada, "work", { serve: true }), "INVALID_ARGUMENT", "hooks");
    expect((await openSession(project, { queues: ["a/b"] })).warnings).toEqual([
      expect.stringContaining("a/b"),
    ]);
  });
});

it("tells a session that has claimed before at its next turn, once, and does not wake it", async () => {
  const project = await projectWith("ada");
  const session = await openSession(project);
  await claimBy(session);
  await project.ada.send(WORK, { importance: "urgent" });

  expect(await woken(session)).toEqual([false]);
  expect((await session.news()).notices).toEqual([]);
  expect((await session.news(undefined, true)).notices).toEqual([
    expect.stringContaining("Queue work has 1 task waiting"),
  ]);
  expect((await session.news(undefined, true)).notices).toEqual([]);
});

describe("a session's claim", () => {
  async function claimed(lease_seconds) {
    stopClock();
    const project = await projectWith("ada");
    const session = await openSession(project);
    const { id } = await project.ada.send(WORK);
    await claimBy(session, { lease_seconds });
    return { ...project, session, id, state: async () => (await taskOf(project.ada, id)).state };
  }

  it("is kept while it works, and lapses while it is idle", async () => {
    const { session, state } = await claimed(30);

    await passMinutes(12, session);
    expect(await state()).toBe("claimed");
    await session.rest();
    await passMinutes(6, session);
    expect(await state()).toBe("ready");
  });

  it("is offered again soon after it ends", async () => {
    const { session, state } = await claimed(3600);

    await session.end();
    advanceSeconds(10);

    expect(await state()).toBe("ready");
  });

  it("is not worth a turn if it is cancelled while the session is idle", async () => {
    const { session, ada, id } = await claimed(3600);
    await session.rest();

    await ada.call("cancel_task", { task_id: id });

    expect(await woken(session)).toEqual([false]);
    expect((await session.news()).notices).toEqual([expect.stringContaining("was cancelled")]);
  });
});
