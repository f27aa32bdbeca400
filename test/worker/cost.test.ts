import { evictDurableObject } from "cloudflare:test";
import { expect, it } from "vitest";
import {
  advanceSeconds,
  nextAlarm,
  projectWith,
  range,
  rowsUsed,
  stopClock,
  untilIdle,
  usageOf,
} from "../support/api.ts";

it("writes 5 rows for a send, at most 10 with every option, and 2 more with a key", async () => {
  stopClock();
  const project = await projectWith("ada", "bo");
  const written = async (args) =>
    (await rowsUsed(project, () => project.ada.send(["bo"], args))).written;
  const everything = { thread_id: "t", topic: "t", importance: "urgent", ack_required: true };

  expect(await written({})).toBe(5);
  expect(await written(everything)).toBe(10);
  expect(await written({ ...everything, idempotency_key: "k" })).toBe(12);
});

it("writes at most 18 rows in all for each message, when they come minutes apart", async () => {
  stopClock();
  const project = await projectWith("ada", "bo");
  await untilIdle(project);
  async function sleepFor(seconds) {
    const untilMs = Date.now() + seconds * 1000;
    while (((await project.alarmAt()) ?? untilMs) < untilMs) await nextAlarm(project);
    advanceSeconds((untilMs - Date.now()) / 1000);
    await evictDurableObject(project.stub());
  }
  const { objectRowsWritten, d1RowsWritten, r2Writes } = await usageOf(project, async () => {
    for (const _ of range(12)) {
      await project.ada.send(["bo"]);
      await sleepFor(120);
      await project.bo.inbox({ mark_read: true });
      await sleepFor(180);
    }
    await untilIdle(project);
  });

  expect((objectRowsWritten + d1RowsWritten) / 12).toBeLessThanOrEqual(18);
  expect(r2Writes).toBe(1);
});

it.each([
  ["wait_for_mail", {}],
  ["claim_task", { queue: "jobs" }],
  ["file_reservation_paths", { paths: ["held.ts"] }],
])("makes 2 object requests for a %s that times out", async (operation, args) => {
  const project = await projectWith("ada", "bo");
  await project.ada.reserve(["held.ts"]);
  const { objectRequests } = await usageOf(project, () =>
    project.bo.call(operation, { ...args, wait_seconds: 1 }),
  );

  expect(objectRequests).toBe(2);
});

it("writes one row a minute for an agent that polls", async () => {
  stopClock();
  const project = await projectWith("ada");
  advanceSeconds(60);
  const { written } = await rowsUsed(project, async () => {
    for (const _ of range(5)) await project.ada.inbox();
  });

  expect(written).toBe(1);
});

it("reads no more rows for an inbox or thread as the project grows", async () => {
  stopClock();
  const project = await projectWith("ada", "bo");
  const { ada, bo } = project;
  const grow = () =>
    ada.sendBatch(range(100).map(() => ({ to: "bo", subject: "s", body_md: "b" })));
  await ada.send(["bo"], { thread_id: "t", topic: "t", importance: "urgent" });
  const reads = async () => {
    const filters = [
      {},
      { unread_only: true },
      { urgent_only: true },
      { thread_id: "t" },
      { topic: "t" },
    ];
    for (const filter of filters) await bo.inbox(filter);
    await bo.call("get_thread", { thread_id: "t" });
    await project.call("list_agents");
    await ada.send(["bo"]);
  };
  await grow();
  // The first time fills the object's caches.
  await reads();
  const small = await rowsUsed(project, reads);
  for (const _ of range(20)) await grow();

  expect(await rowsUsed(project, reads)).toEqual(small);
});

it.each([
  ["files beside it", (index) => `src/file${index}.ts`],
  ["other folders", (index) => `packages/p${index}/**`],
  ["patterns for any depth", (index) => `**/gen${index}.css`],
])("reads few rows to reserve and release beside 2,000 %s", async (_, unrelated) => {
  stopClock();
  const project = await projectWith("ada", "bo");
  for (const from of [0, 1000])
    await project.bo.reserve(range(1000).map((index) => unrelated(from + index)));
  const { read } = await rowsUsed(project, async () => {
    expect((await project.ada.reserve(["src/app.ts", "src/*.md"])).granted).toHaveLength(2);
    await project.ada.release();
  });

  expect(read).toBeLessThan(300);
});
