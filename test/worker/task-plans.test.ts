import { evictDurableObject } from "cloudflare:test";
import { describe, expect, it } from "vitest";
import {
  advanceSeconds,
  asAdmin,
  ids,
  projectWith,
  range,
  refused,
  rowsUsed,
  stopClock,
  untilIdle,
  untilWaiting,
} from "../support/api.ts";
import { briefly } from "../support/brief.ts";
import { entriesOf, restore } from "../support/restore.ts";
import { storesWith } from "../support/stores.ts";
import { claim, collect, finish, taskOf } from "../support/tasks.ts";

const WORK = ["queue:work"];
const entry = (args = {}) => ({ to: WORK, payload: {}, ...args });

describe("a task with dependencies", () => {
  it("is ready when all are done, and its claim carries their results", async () => {
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const { result } = await ada.sendBatch([
      entry({ ref: "lint" }),
      entry({ ref: "test" }),
      entry({ depends_on: ["lint", "test"], importance: "urgent" }),
    ]);
    const [lint, test, ship] = ids(result);
    const first = [await claim(bo), await claim(bo)];
    await finish(bo, first[1], { payload: { passed: 12 } });

    expect(await claim(bo)).toBeNull();
    expect(await taskOf(ada, ship)).toMatchObject({
      state: "blocked",
      depends_on: [lint, test],
      waiting_for: [{ id: lint, state: "claimed" }],
    });
    const waiting = claim(bo, "work", { wait_seconds: 30 });
    await untilWaiting(project, 1);
    await finish(bo, first[0], { body_md: "Clean" });

    expect(await waiting).toMatchObject({
      id: ship,
      results: [
        { task_id: lint, body_md: "Clean" },
        { task_id: test, payload: { passed: 12 } },
      ],
    });
    await ada.send(WORK, { depends_on: [lint] });
    expect(await briefly(project, "bo")("claim_task", { queue: "work" })).toMatch(
      /Result of #1:\n#\d+ from bo.*\n> Clean/,
    );
  });

  it.each(["dead", "cancelled"])(
    "says that one is %s, and goes on after a requeue",
    async (state) => {
      const project = await projectWith("ada", "bo");
      const { ada, bo } = project;
      const { id } = await ada.send(WORK);
      const next = await ada.send(WORK, { depends_on: [id] });
      if (state === "dead") await finish(bo, await claim(bo), { error: "No", retry: false });
      else await ada.call("cancel_task", { task_id: id });

      expect(await claim(bo)).toBeNull();
      expect((await collect(ada, [next.id])).missing).toMatchObject([
        { state: "blocked", waiting_for: [{ id, state }] },
      ]);
      expect(
        await briefly(project, "ada")("list_tasks", { queue: "work", state: "blocked" }),
      ).toContain(`waiting for #${id} (${state})`);
      await ada.call("cancel_task", { task_id: next.id });
      expect(await ada.call("requeue_task", { task_id: next.id })).toMatchObject({
        state: "blocked",
      });
      await ada.call("requeue_task", { task_id: id });
      await finish(bo, await claim(bo));
      expect(await claim(bo)).toMatchObject({ id: next.id });
    },
  );

  it("waits for the whole of a pipeline, even one that ends with an agent", async () => {
    const { ada, bo, cy } = await projectWith("ada", "bo", "cy");
    const { id } = await ada.send(WORK);
    const stage = await finish(bo, await claim(bo), { forward_to: "queue:review" });
    await ada.send(WORK, { depends_on: [stage.message_id] });
    const { message_id } = await finish(bo, await claim(bo, "review"), { forward_to: "cy" });
    await bo.reply(id);
    await cy.reply(message_id, { final: false });
    await cy.reply(message_id, { error: "Not yet" });

    expect(await claim(bo)).toBeNull();
    await cy.reply(message_id, { body_md: "Approved" });
    expect((await claim(bo)).results).toMatchObject([{ task_id: id, body_md: "Approved" }]);
  });

  it("is refused with its whole batch if one is missing, later, itself or not a task", async () => {
    const { ada, call } = await projectWith("ada");
    const mail = await ada.send(["ada"]);
    const later = await ada.send(["ada"], { delay_seconds: 60 });
    const events = await call("list_events");

    for (const depends_on of [[mail.id], [later.id], [later.id + 2], [999]])
      await refused(ada.sendBatch([entry(), entry({ depends_on })]), "NOT_FOUND", "not a task");
    for (const plan of [
      [entry({ ref: "a", depends_on: ["a"] })],
      [entry({ ref: "a", depends_on: ["b"] }), entry({ ref: "b", depends_on: ["a"] })],
    ]) {
      await refused(ada.sendBatch(plan), "INVALID_ARGUMENT", "no cycle");
    }
    await refused(ada.sendBatch([entry({ ref: "a" }), entry({ ref: "a" })]), "INVALID_ARGUMENT");
    await refused(ada.sendBatch([entry({ ref: "7" })]), "INVALID_ARGUMENT", "number");
    await refused(ada.send(["ada"], { depends_on: [1] }), "INVALID_ARGUMENT", "for a task");
    await refused(ada.send(WORK, { hold_seconds: 60 }), "INVALID_ARGUMENT", "delay_seconds");
    await refused(ada.send(WORK, { cc: ["ada"], delay_seconds: 5 }), "INVALID_ARGUMENT", "alone");
    expect(await call("list_events")).toEqual(events);
  });

  it("leaves out the content of results that would not fit, and names them", async () => {
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const depends_on = ids((await ada.sendBatch(range(5).map(() => entry()))).result);
    for (const _ of depends_on) await finish(bo, await claim(bo), { body_md: "x".repeat(240_000) });
    await ada.sendBatch([entry({ depends_on }), entry({ depends_on })]);

    const { results } = await claim(bo, "work", { idempotency_key: "k" });
    const text = await briefly(project, "bo")("claim_task", { queue: "work" });

    expect(results.map(({ body_md }) => body_md?.length)).toEqual([
      ...Array(4).fill(240_000),
      undefined,
    ]);
    expect(text.length).toBeLessThan(32_000);
    expect(text).toContain("get_message: #7, #8, #9, #10.");
  });

  it("frees more dependents than one run takes, and costs a claim nothing while blocked", async () => {
    stopClock();
    const project = await projectWith("ada", "bo");
    const { ada, bo, call } = project;
    const { id } = await ada.send(WORK);
    const first = await claim(bo);
    const few = await rowsUsed(project, () => claim(bo));
    for (const _ of range(11))
      await ada.sendBatch(range(100).map(() => entry({ depends_on: [id] })));

    expect(await rowsUsed(project, () => claim(bo))).toEqual(few);
    await finish(bo, first);
    await evictDurableObject(project.stub());
    await project.runAlarm();
    expect((await call("list_queues")).result).toMatchObject([{ depth: 1100, blocked: 0 }]);
  });

  it("keeps what it depends on, and the results, from a purge", async () => {
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const { id } = await ada.send(WORK);
    await finish(bo, await claim(bo), { body_md: "Kept" });
    await ada.send(WORK, { depends_on: [id] });

    await asAdmin(project, "purge_old_messages", { max_age_days: 0, dry_run: false });

    expect((await claim(bo)).results).toMatchObject([{ body_md: "Kept" }]);
  });
});

describe("a delay", () => {
  it("holds a task until its time, also when its dependency is done sooner", async () => {
    stopClock();
    const { ada, bo } = await projectWith("ada", "bo");
    const { id } = await ada.send(WORK, { delay_seconds: 10 });
    const next = await ada.send(WORK, { delay_seconds: 60, depends_on: [id] });

    advanceSeconds(9);
    expect(await claim(bo)).toBeNull();
    advanceSeconds(1);
    await finish(bo, await claim(bo));
    expect(await taskOf(ada, next.id)).toMatchObject({ state: "delayed", due_ts: next.due_ts });
    advanceSeconds(50);
    expect(await claim(bo)).toMatchObject({ id: next.id });
  });

  it("hides mail until its time, and then gives it to a reader whose cursor has moved on", async () => {
    stopClock();
    const project = await projectWith("ada", "bo");
    const { ada, bo, call } = project;
    const attachments = [{ name: "a.txt", text: "File" }];
    const draft = { subject: "Reminder", thread_id: "plan", topic: "t", attachments };
    const { id } = await ada.send(["bo"], { ...draft, delay_seconds: 60 });
    const newer = await ada.send(["bo"]);
    const shown = async () => [
      ids(await bo.inbox({ after_id: newer.id })),
      ids((await bo.call("get_thread", { thread_id: "plan" })).result),
      ids((await bo.call("fetch_topic", { topic_name: "t" })).result),
      ids((await call("list_messages")).result).filter((each) => each !== newer.id),
      ids(await bo.search("Reminder")),
    ];

    expect((await shown()).flat()).toEqual([]);
    expect((await ada.call("get_message", { message_id: id })).recipients).toMatchObject([
      { name: "bo", state: "delayed" },
    ]);
    advanceSeconds(60);
    await evictDurableObject(project.stub());
    await project.runAlarm();

    const sentId = newer.id + 1;
    expect(await shown()).toEqual(Array(5).fill([sentId]));
    expect((await bo.inbox())[0]).toMatchObject({ from: "ada", attachments: [{ name: "a.txt" }] });
    await bo.reply(sentId, { body_md: "Thanks" });
    expect(await collect(ada, [id])).toMatchObject({
      replies: [{ body_md: "Thanks" }],
      missing: [],
    });
    await refused(ada.call("cancel_task", { task_id: id }), "WRONG_TASK_STATE", "has gone out");
    expect((await call("list_queues")).result).toEqual([]);
  });

  it("can be cancelled, and respects a recipient who has since closed its inbox", async () => {
    stopClock();
    const { ada, bo, cy } = await projectWith("ada", "bo", "cy");
    const { id } = await ada.send(["bo"], { delay_seconds: 60 });
    await ada.send(["cy"], { delay_seconds: 60 });
    await refused(bo.call("cancel_task", { task_id: id }), "FORBIDDEN");
    await ada.call("cancel_task", { task_id: id });
    await cy.call("set_contact_policy", { policy: "block_all" });
    advanceSeconds(60);

    expect([await bo.inbox(), await cy.inbox()]).toEqual([[], []]);
    expect(await ada.inbox()).toMatchObject([{ subject: "Not delivered: Subject" }]);
    await ada.call("requeue_task", { task_id: id });
    expect(await bo.inbox()).toHaveLength(1);
  });

  it("reaches another project, and an agent that has yet to register", async () => {
    stopClock();
    const project = await projectWith("ada");
    const { zed } = await project.sibling("other", "zed");
    await project.ada.send(["zed@other", "late"], { delay_seconds: 60, hold_seconds: 600 });

    expect(await zed.inbox()).toEqual([]);
    for (const seconds of [60, 2, 2]) {
      advanceSeconds(seconds);
      await project.runAlarm();
    }

    expect(await zed.inbox()).toHaveLength(1);
    expect(await (await project.join("late")).inbox()).toHaveLength(1);
  });
});

it("restores blocked, delayed and postponed work, which then goes on", async () => {
  stopClock();
  const [source, target] = [await projectWith("ada", "bo"), await projectWith()];
  const { ada, bo } = source;
  const plan = [entry({ ref: "a" }), entry({ ref: "b" }), entry({ depends_on: ["a", "b"] })];
  const sent = ids((await ada.sendBatch([...plan, entry({ delay_seconds: 500 })])).result);
  await finish(bo, await claim(bo), { body_md: "First" });
  await finish(bo, await claim(bo), { error: "Busy", retry_in_seconds: 1 });
  for (const delay_seconds of [1, 500]) sent.push((await ada.send(["bo"], { delay_seconds })).id);
  const asked = await ada.send(["bo"]);
  await bo.reply(asked.id, { final: false });
  advanceSeconds(1);
  const held = await claim(bo);
  await bo.call("extend_claim", { claim_id: held.claim_id, progress: "Half" });

  await restore(target, await entriesOf(source), true);

  const seen = [];
  for (const project of [source, target]) {
    const tasks = await Promise.all(sent.map((id) => taskOf(project.as("ada"), id)));
    const { missing } = await collect(project.as("ada"), [...sent, asked.id]);
    await finish(project.as("bo"), held, { body_md: "Second" });
    seen.push({ tasks, missing, queues: await project.call("list_queues") });
  }
  expect(seen[1]).toMatchObject({ tasks: seen[0].tasks, missing: seen[0].missing });
  expect(seen[1].queues.result).toMatchObject([
    { delayed: 1 },
    { depth: 1, delayed: 1, blocked: 0 },
  ]);
  advanceSeconds(500);
  expect((await claim(target.as("bo"))).results).toMatchObject([
    { body_md: "First" },
    { body_md: "Second" },
  ]);
  expect(await target.as("bo").inbox()).toHaveLength(3);
});

it("erases drafts, attempts, progress and the results in a claim's receipt", async () => {
  stopClock();
  const project = await projectWith("ada", "bo");
  const { ada, bo } = project;
  const secret = `zq${crypto.randomUUID().replaceAll("-", "")}`;
  const { id } = await ada.send(WORK);
  await ada.send(WORK, { depends_on: [id] });
  const { claim_id } = await claim(bo);
  await bo.call("extend_claim", { claim_id, progress: secret });
  await finish(bo, { claim_id }, { error: secret, retry_in_seconds: 0 });
  const result = await finish(bo, await claim(bo), { body_md: secret });
  await claim(bo, "work", { idempotency_key: "k" });
  const mail = { subject: secret, body_md: secret };
  await ada.send(["bo"], { ...mail, delay_seconds: 1 });
  const unsent = await ada.send(["bo"], { ...mail, delay_seconds: 60, idempotency_key: "m" });
  advanceSeconds(1);
  const [delivered] = await bo.inbox();

  for (const message_id of [id, result.message_id, delivered.id, unsent.id])
    await asAdmin(project, "redact_message", { message_id });
  await refused(ada.call("requeue_task", { task_id: unsent.id }), "WRONG_TASK_STATE", "erased");
  await untilIdle(project);

  expect(await storesWith(project, secret.slice(8))).toEqual([]);
  expect(await bo.inbox()).toHaveLength(1);
});
