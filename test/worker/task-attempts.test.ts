import { describe, expect, it } from "vitest";
import {
  advanceSeconds,
  ids,
  projectWith,
  range,
  refused,
  rowsUsed,
  stopClock,
  untilWaiting,
} from "../support/api.ts";
import { briefly } from "../support/brief.ts";
import { claim, collect, finish, taskOf } from "../support/tasks.ts";

const WORK = ["queue:work"];

describe("a worker", () => {
  it("has each attempt put on record, with its progress", async () => {
    stopClock();
    const project = await projectWith("ada", "bo", "cy");
    const { ada, bo, cy } = project;
    const { id } = await ada.send(WORK);
    const first = await claim(bo);
    await bo.call("extend_claim", { claim_id: first.claim_id, progress: "3 of 9" });

    expect((await collect(ada, [id])).missing).toMatchObject([{ progress: "3 of 9" }]);
    await finish(bo, first, { error: "No disk" });
    advanceSeconds(60);
    await claim(cy, "work", { lease_seconds: 5 });
    advanceSeconds(5);
    await finish(cy, await claim(cy), { error: "No network" });

    expect(await taskOf(ada, id)).toMatchObject({
      state: "dead",
      attempts: [
        { worker: "bo", outcome: "failed", error: "No disk", progress: "3 of 9" },
        { worker: "cy", outcome: "lapsed" },
        { worker: "cy", outcome: "failed", error: "No network" },
      ],
    });
    expect(await briefly(project, "ada")("get_message", { message_id: id })).toContain(
      'Attempt by bo failed: "No disk"',
    );
  });

  it("gives a task back 50 times without using an attempt, and no more", async () => {
    stopClock();
    const { ada, bo } = await projectWith("ada", "bo");
    const { id } = await ada.send(WORK, { max_attempts: 1 });
    await finish(bo, await claim(bo), { retry_in_seconds: 30 });
    advanceSeconds(29);
    expect(await claim(bo)).toBeNull();
    advanceSeconds(1);
    for (const _ of range(49)) await finish(bo, await claim(bo), { retry_in_seconds: 0 });
    expect(await taskOf(ada, id)).toMatchObject({ state: "ready", attempt: 0 });

    expect(await finish(bo, await claim(bo), { retry_in_seconds: 0 })).toMatchObject({
      state: "dead",
      warnings: [expect.stringContaining("50 times")],
    });
  });

  it("gives up at once with retry: false, and is refused an ending that means two things", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    const { id } = await ada.send(WORK);
    const task = await claim(bo);

    for (const ending of [
      { retry: false },
      { retry: true },
      { retry: false, error: "No", retry_in_seconds: 1 },
      { retry_in_seconds: 1, forward_to: "ada" },
    ]) {
      await refused(finish(bo, task, ending), "INVALID_ARGUMENT");
    }
    await finish(bo, task, { retry: false, error: "No such repository" });

    expect((await collect(ada, [id])).failed).toMatchObject([{ error: "No such repository" }]);
  });

  it("hears of a cancel at once, by a wait and by mail", async () => {
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const { id } = await ada.send(WORK);
    const { claim_id } = await claim(bo);
    const told = refused(
      bo.call("watch_claim", { claim_id, wait_seconds: 50 }),
      "CLAIM_LOST",
      "cancelled",
    );
    await untilWaiting(project, 1);

    await ada.call("cancel_task", { task_id: id });

    await told;
    expect(await bo.inbox()).toMatchObject([
      {
        from: "postmaster",
        importance: "high",
        subject: expect.stringContaining(`Task ${id} was cancelled`),
      },
    ]);
  });

  it("is given the schema that its result must fit", async () => {
    const { ada, bo, call } = await projectWith("ada", "bo");
    const reply_schema = { required: ["ok"] };
    await call("define_message_type", { name: "job", schema: {}, reply_schema });
    await ada.send(WORK, { message_type: "job", payload: {} });
    const first = await claim(bo);
    await finish(bo, first, { forward_to: "queue:next", body_md: "Untyped" });

    expect([first, await claim(bo, "next")]).toMatchObject([{ reply_schema }, { reply_schema }]);
  });

  it("is served though another's open claims share an idempotency key", async () => {
    const project = await projectWith("ada", "bo", "cy");
    const { ada, bo, cy } = project;
    const claims = [];
    for (const [worker, idempotency_key] of [[bo, "same"], [bo, "same"], [cy]]) {
      claims.push(claim(worker, "work", { wait_seconds: 50, idempotency_key }));
      await untilWaiting(project, claims.length);
    }

    const { result } = await ada.sendBatch(range(2).map(() => ({ to: WORK, payload: {} })));

    expect(new Set(ids(await Promise.all(claims)))).toEqual(new Set(ids(result)));
  });
});

it("requeues or cancels the dead tasks of their sender, or for an admin everyone's", async () => {
  const { ada, bo, call, as, admin } = await projectWith("ada", "bo");
  const sent = [await ada.send(WORK), await bo.send(WORK), await ada.send(WORK)];
  for (const _ of sent) await finish(bo, await claim(bo), { error: "No", retry: false });

  expect(await ada.call("requeue_dead_tasks", { queue: "work" })).toEqual({
    task_ids: [sent[0].id, sent[2].id],
    more: false,
  });
  expect(await as("overseer", admin).call("cancel_dead_tasks", { queue: "work" })).toMatchObject({
    task_ids: [sent[1].id],
  });
  expect((await call("list_queues")).result).toMatchObject([{ depth: 2, dead: 0 }]);
});

describe("collecting", () => {
  it("waits past a reply that is not the last, which need not fit the schema", async () => {
    const project = await projectWith("ada", "bo");
    const { ada, bo, call } = project;
    const { zed } = await project.sibling("other", "zed");
    await call("define_message_type", {
      name: "job",
      schema: {},
      reply_schema: { required: ["ok"] },
    });
    const { id } = await ada.send(["bo", "zed@other"], { message_type: "job", payload: {} });
    const answers = [
      [bo, id],
      [zed, (await zed.inbox())[0].id],
    ];
    for (const [agent, to] of answers) await agent.reply(to, { body_md: "On it!", final: false });

    expect(await ada.inbox()).toHaveLength(2);
    expect((await collect(ada, [id])).missing).toHaveLength(2);
    for (const [agent, to] of answers) await agent.reply(to, { payload: { ok: true } });
    expect(await collect(ada, [id])).toMatchObject({ replies: [{}, {}], missing: [] });
  });

  it.each([{}, { min_replies: 40 }])(
    "does not look again at every reply, with %j",
    async (args) => {
      stopClock();
      const names = range(40).map((index) => `w${index}`);
      const project = await projectWith("ada", ...names);
      async function rowsToAnswer(isAwaited) {
        const { id } = await project.ada.send(names);
        const collecting = isAwaited && collect(project.ada, [id], { ...args, wait_seconds: 50 });
        await untilWaiting(project, Number(isAwaited));
        const { read } = await rowsUsed(project, async () => {
          for (const name of names) await project[name].reply(id);
          expect((await (collecting || collect(project.ada, [id]))).replies).toHaveLength(40);
        });
        return read;
      }

      expect(await rowsToAnswer(true)).toBeLessThan(1.5 * (await rowsToAnswer(false)));
    },
  );
});

it("logs who defined a type, and lets a bound key change only its own", async () => {
  const { key, slug, call } = await projectWith("ada", "bo");
  const [ada, bo] = [await key({ agent: "ada" }), await key({ agent: "bo" })];
  const define = (by, title) =>
    by.rest("define_message_type", { project_key: slug, name: "job", schema: { title } });
  await define(ada, "First");

  await refused(define(bo, "Second"), "FORBIDDEN", "defined by ada");
  expect(await define(bo, "First")).toMatchObject({ version: 1 });
  expect(await define(ada, "Second")).toMatchObject({ version: 2 });
  expect((await call("list_events")).result.at(-1)).toMatchObject({ agent: "ada", key_id: ada.id });
});
