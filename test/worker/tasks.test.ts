import { evictDurableObject } from "cloudflare:test";
import { describe, expect, it } from "vitest";
import {
  advanceSeconds,
  ids,
  projectWith,
  range,
  refused,
  stopClock,
  untilIdle,
  untilWaiting,
} from "../support/api.ts";
import { claim, collect, finish } from "../support/tasks.ts";

describe("a queue", () => {
  it("keeps a task for a worker that starts later, and says that none has come yet", async () => {
    const { ada, join } = await projectWith("ada");
    const sent = await ada.send(["queue:Work"], { payload: { n: 1 } });
    const worker = await join("late");
    const task = await claim(worker, "queue:WORK");

    expect(sent.warnings).toEqual([
      expect.stringContaining("No worker has ever used queue 'work'"),
    ]);
    expect(task).toMatchObject({ id: sent.id, payload: { n: 1 }, attempt: 1, queue: "work" });
    expect(await claim(worker)).toBeNull();
    await finish(worker, task, { payload: { n: 2 } });
    expect(await ada.inbox({ include_bodies: true })).toMatchObject([
      { from: "late", reply_to: sent.id, payload: { n: 2 } },
    ]);
    expect((await ada.send(["queue:work"])).warnings).toBeUndefined();
    expect((await ada.send(["queue:wrok"])).warnings[0]).toContain("Did you mean 'work'");
  });

  it("serves higher importance first and then the oldest, and shows its depth and age", async () => {
    stopClock();
    const { ada, call } = await projectWith("ada");
    for (const importance of ["low", "normal", "urgent", "normal", "high"]) {
      await ada.send(["queue:work"], { importance });
      advanceSeconds(10);
    }
    expect((await call("list_queues")).result).toMatchObject([
      { name: "work", depth: 5, oldest_age_seconds: 50 },
    ]);
    expect(
      ids((await call("list_tasks", { queue: "work", after_id: 1, limit: 3 })).result),
    ).toEqual([2, 3, 4]);

    const order = [];
    for (const _ of range(5)) order.push((await claim(ada)).id);
    expect(order).toEqual([3, 5, 2, 4, 1]);
    expect((await call("list_queues")).result).toMatchObject([
      { depth: 0, claimed: 5, oldest_age_seconds: null },
    ]);
  });

  it.each([[{ cc: ["queue:a"] }], [{ to: ["queue:a", "queue:b"] }], [{ to: ["queue:"] }]])(
    "refuses the addresses %j",
    async (args) => {
      const { ada } = await projectWith("ada");

      await refused(ada.send(["ada"], args), "INVALID_ARGUMENT", "queue");
    },
  );

  it("hands each task to one of the waiting workers", async () => {
    const project = await projectWith("ada", "bo", "cy", "di");
    const waits = ["bo", "cy", "di"].map((name) =>
      claim(project[name], "work", { wait_seconds: 50 }),
    );
    await untilWaiting(project, 3);
    await evictDurableObject(project.stub());
    await project.ada.sendBatch(range(3).map((n) => ({ to: "queue:work", payload: { n } })));

    expect(ids(await Promise.all(waits)).sort()).toEqual([1, 2, 3]);
    expect(await claim(project.bo, "work", { wait_seconds: 1 })).toBeNull();
  });
});

describe("a claim", () => {
  it("lapses, the task goes to another worker, and the late finish is refused", async () => {
    const { ada, bo, cy, di } = await projectWith("ada", "bo", "cy", "di");
    await ada.send(["queue:work"]);
    const lost = await claim(bo, "work", { lease_seconds: 30 });
    advanceSeconds(30);
    const second = await claim(cy);

    expect(second).toMatchObject({ attempt: 2, last_error: expect.stringContaining("bo") });
    await refused(finish(bo, lost, { forward_to: "queue:next" }), "CLAIM_LOST");
    await refused(finish(bo, second), "CLAIM_LOST", "cy's");
    await finish(cy, second, { forward_to: "queue:next" });
    await refused(finish(cy, second, { forward_to: "queue:next" }), "CLAIM_LOST", "forwarded");
    expect([await claim(di, "next"), await claim(di, "next")]).toMatchObject([
      { from: "cy" },
      null,
    ]);
    expect(await ada.inbox()).toEqual([]);
    await refused(finish(bo, { claim_id: "t1-9" }), "NOT_FOUND");
  });

  it("can be extended", async () => {
    stopClock();
    const { ada, bo } = await projectWith("ada", "bo");
    await ada.send(["queue:work"]);
    const task = await claim(bo, "work", { lease_seconds: 30 });
    advanceSeconds(29);
    await bo.call("extend_claim", { claim_id: task.claim_id, lease_seconds: 30 });
    advanceSeconds(29);

    expect(await claim(ada)).toBeNull();
    expect((await finish(bo, task)).state).toBe("done");
  });

  it("stays whole when its finish is refused", async () => {
    const { ada, bo, call } = await projectWith("ada", "bo");
    await call("define_message_type", {
      name: "job",
      schema: {},
      reply_schema: { required: ["answer"] },
    });
    await ada.send(["queue:work"], { message_type: "job", payload: {} });
    const task = await claim(bo);

    await refused(finish(bo, task, { forward_to: "nobody" }), "RECIPIENT_NOT_FOUND");
    await refused(finish(bo, task, { payload: {} }), "INVALID_PAYLOAD", "payload.answer");
    await refused(finish(bo, task, { error: "x", forward_to: "ada" }), "INVALID_ARGUMENT");
    expect((await finish(bo, task, { payload: { answer: 1 }, error: "" })).state).toBe("done");
  });
});

describe("failure", () => {
  it("backs off for minutes, dies after three attempts, and can be requeued", async () => {
    stopClock();
    const { ada, bo, call } = await projectWith("ada", "bo");
    const { id } = await ada.send(["queue:work"]);
    const first = await claim(bo);
    let task = first;
    for (const seconds of [60, 240]) {
      expect((await finish(bo, task, { error: "flaky" })).state).toBe("retrying");
      advanceSeconds(seconds - 0.001);
      expect(await claim(bo)).toBeNull();
      advanceSeconds(0.001);
      task = await claim(bo);
    }
    expect(await ada.inbox()).toEqual([]);
    expect((await finish(bo, task, { error: "broken" })).state).toBe("dead");

    expect(await ada.inbox()).toMatchObject([
      { from: "postmaster", reply_to: id, error: "broken" },
    ]);
    expect((await call("list_tasks", { queue: "work", state: "dead" })).result).toMatchObject([
      { id, attempt: 3 },
    ]);
    await refused(bo.call("requeue_task", { task_id: id }), "FORBIDDEN");
    await ada.call("requeue_task", { task_id: id });
    expect((await collect(ada, [id])).missing).toMatchObject([
      { agent: "queue:work", state: "ready" },
    ]);
    expect(await claim(bo)).toMatchObject({ id, attempt: 1 });
    await refused(finish(bo, first), "CLAIM_LOST");
  });

  it("is noticed by the alarm alone, which then stops", async () => {
    stopClock();
    const project = await projectWith("ada", "bo");
    await project.ada.send(["queue:work"], { max_attempts: 1 });
    const { lease_expires_ts } = await claim(project.bo);
    await untilIdle(project);

    expect(await project.ada.inbox()).toMatchObject([
      { error: expect.stringContaining("lapsed"), created_ts: lease_expires_ts },
    ]);
  });
});

describe("a pipeline", () => {
  async function atSecondStage() {
    const project = await projectWith("ada", "bo", "cy");
    const { id } = await project.ada.send(["queue:work"], {
      payload: { n: 1 },
      importance: "high",
      max_attempts: 1,
    });
    await finish(project.bo, await claim(project.bo), { forward_to: "queue:next" });
    return { ...project, id, task: await claim(project.cy, "next") };
  }

  it("passes the job on, and gives the last result to the first sender", async () => {
    const { ada, bo, cy, id, task } = await atSecondStage();
    expect(task).toMatchObject({ payload: { n: 1 }, importance: "high", thread_id: String(id) });
    await finish(cy, task, { payload: { n: 3 } });

    expect(await collect(ada, [id])).toMatchObject({
      replies: [{ from: "cy", reply_to: id, payload: { n: 3 } }],
      missing: [],
    });
    expect(await bo.inbox()).toEqual([]);
    expect((await ada.call("get_message", { message_id: id })).task).toMatchObject({
      state: "forwarded",
      next_id: task.id,
    });
  });

  it("may end with an agent, whose reply goes to the first sender", async () => {
    const { ada, bo, cy, id, task } = await atSecondStage();
    const { message_id } = await finish(cy, task, { forward_to: "bo" });
    expect((await collect(ada, [id])).missing).toMatchObject([{ agent: "bo" }]);
    await bo.reply(message_id);

    expect(await collect(ada, [id])).toMatchObject({ replies: [{ from: "bo" }], missing: [] });
  });

  it("tells the first sender of a later stage's death", async () => {
    const { ada, cy, id, task } = await atSecondStage();
    await finish(cy, task, { error: "broken" });

    expect((await collect(ada, [id])).failed).toMatchObject([
      { message_id: id, agent: "queue:next", error: "broken" },
    ]);
  });

  it("is cancelled at whichever stage it has reached", async () => {
    const project = await atSecondStage();
    const { ada, cy, id, task } = project;
    const collecting = collect(ada, [id], { wait_seconds: 50 });
    await untilWaiting(project, 1);

    expect(await ada.call("cancel_task", { task_id: id })).toMatchObject({
      id: task.id,
      state: "cancelled",
    });
    await refused(finish(cy, task), "CLAIM_LOST", "cancelled");
    await refused(ada.call("cancel_task", { task_id: id }), "WRONG_TASK_STATE");
    expect((await collecting).failed).toMatchObject([
      { error: expect.stringContaining("cancelled") },
    ]);
  });
});

describe("collect_replies", () => {
  it("gives replies, failures and who is missing, counting each agent's latest word", async () => {
    const { ada, bo, cy, di } = await projectWith("ada", "bo", "cy", "di", "ed");
    const { id } = await ada.send(["bo", "cy", "di"], { cc: ["ed"] });
    await bo.reply(id, { error: "First try failed" });
    await bo.reply(id, { payload: { ok: true } });
    const failure = await cy.reply(id, { error: "No access" });
    await di.reply(id, { to: ["bo"], body_md: "Not for ada" });

    expect(await collect(ada, [id, id])).toMatchObject({
      replies: [{ from: "bo", payload: { ok: true } }],
      failed: [{ message_id: id, agent: "cy", error: "No access", reply_id: failure.id }],
      missing: [{ message_id: id, agent: "di", state: "delivered" }],
    });
    await refused(collect(bo, [id]), "INVALID_ARGUMENT", "get_thread");
  });

  it("waits for all, or for min_replies", async () => {
    const project = await projectWith("ada", "bo", "cy");
    const sent = [await project.ada.send(["bo"]), await project.ada.send(["cy"])];
    const forAll = collect(project.ada, ids(sent), { wait_seconds: 50 });
    const forOne = collect(project.ada, ids(sent), { wait_seconds: 50, min_replies: 1 });
    await untilWaiting(project, 2);

    await project.cy.reply(sent[1].id);
    expect(await forOne).toMatchObject({ replies: [{ from: "cy" }], missing: [{ agent: "bo" }] });
    await project.bo.reply(sent[0].id);
    expect(await forAll).toMatchObject({ replies: [{ from: "cy" }, { from: "bo" }], missing: [] });
  });

  it("gives what there is when time runs out, and stays near 4 MB", async () => {
    const project = await projectWith("ada", "slow");
    const agents = await Promise.all(range(20).map((index) => project.join(`a${index}`)));
    const { id } = await project.ada.send([], { broadcast: true });
    for (const agent of agents) await agent.reply(id, { body_md: "x".repeat(250_000) });
    const { replies, missing, warnings } = await collect(project.ada, [id], { wait_seconds: 1 });

    expect([replies.length, replies.filter(({ body_md }) => body_md).length]).toEqual([20, 16]);
    expect(missing).toMatchObject([{ agent: "slow" }]);
    expect(warnings).toHaveLength(1);
  });
});

it("gives each of 1,000 tasks exactly one result from 20 workers, of whom some die", async () => {
  stopClock();
  const project = await projectWith("ada");
  const workers = await Promise.all(range(20).map((index) => project.join(`worker${index}`)));
  for (const batch of range(10)) {
    await project.ada.sendBatch(
      range(100).map((n) => ({
        to: "queue:work",
        payload: { n: batch * 100 + n },
        max_attempts: 20,
      })),
    );
  }
  const abandoned = [];
  async function work(worker, diesAfter) {
    for (let done = 0; ; done += 1) {
      const task = await claim(worker, "work", { lease_seconds: 60 });
      if (!task) return;
      if (done === diesAfter) return abandoned.push([worker, task]);
      await finish(worker, task, { payload: task.payload });
    }
  }
  await Promise.all(workers.map((worker, index) => work(worker, index % 2 ? index : undefined)));
  advanceSeconds(60);
  const late = abandoned.map(([worker, task]) => refused(finish(worker, task), "CLAIM_LOST"));
  await Promise.all([...late, ...workers.map((worker) => work(worker))]);

  expect(abandoned).toHaveLength(10);
  const { replies, missing } = await collect(
    project.ada,
    range(1000).map((n) => n + 1),
  );
  expect(replies.map(({ payload }) => payload.n).sort((a, b) => a - b)).toEqual(range(1000));
  expect(missing).toEqual([]);
  expect((await project.call("list_agents")).result[0].unread_count).toBe(1000);
});
