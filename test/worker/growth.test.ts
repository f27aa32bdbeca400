import { expect, it } from "vitest";
import { projectWith, range, rowsUsed, stopClock, untilWaiting } from "../support/api.ts";

// Calls whose cost must not grow with the project. `npm run bench -- scale` times the same ones.

const letters = (count, fields) =>
  range(count).map(() => ({ to: "bo", subject: "s", body_md: "b", ...fields }));

it.each([
  ["plain mail", {}, false],
  ["urgent mail that was read", { importance: "urgent" }, true],
  ["mail that awaits acknowledgement", { ack_required: true }, false],
  ["mail of one topic and thread", { topic: "loud", thread_id: "loud" }, false],
])("reads no more rows for a filter or the urgent notice under %s", async (_, fields, isRead) => {
  stopClock();
  const project = await projectWith("ada", "bo", "cy");
  const { ada, bo, cy } = project;
  await ada.call("define_message_type", { name: "rare", schema: {} });
  await ada.send(["bo", "cy"], { importance: "urgent", subject: "Old" });
  async function grow(batches) {
    for (const _ of range(batches)) {
      const { result } = await ada.sendBatch(letters(100, fields));
      if (isRead) await bo.call("mark_message_read", { message_ids: result.map(({ id }) => id) });
    }
  }
  const filters = [
    { urgent_only: true, unread_only: true },
    { message_type: "rare" },
    { message_type: "rare", unread_only: true },
    { topic: "none", unread_only: true },
    { topic: "none", urgent_only: true },
    { topic: "loud", message_type: "rare" },
    { thread_id: "loud", topic: "none" },
    { topic: "loud" },
    { thread_id: "loud" },
  ];
  async function reads() {
    expect((await bo.tool("fetch_inbox")).structuredContent.notice).toContain('"Old"');
    for (const filter of filters) for (const agent of [bo, cy]) await agent.inbox(filter);
  }
  await grow(1);
  // The first time fills the object's caches.
  await reads();
  const small = await rowsUsed(project, reads);
  await grow(4);
  await reads();

  expect((await rowsUsed(project, reads)).read).toBe(small.read);
});

it("gives the same mail for several filters as filtering the whole inbox does", async () => {
  const { ada, bo } = await projectWith("ada", "bo", "cy");
  // Each filter is dense in one part of the inbox, so the sparsest index changes along the way.
  const drafts = range(400).map((at) => ({
    ...letters(1)[0],
    to: at % 5 === 0 ? "cy" : "bo",
    topic: at < 200 || at % 7 === 0 ? "t" : "u",
    importance: at >= 150 || at % 3 === 0 ? "urgent" : "normal",
    thread_id: at % 2 === 0 ? "even" : "odd",
  }));
  for (const at of range(4)) await ada.sendBatch(drafts.slice(at * 100, at * 100 + 100));
  const wanted = drafts.flatMap(({ to, topic, importance, thread_id }, at) =>
    to === "bo" && topic === "t" && importance === "urgent" && thread_id === "even" ? at + 1 : [],
  );
  const filter = { topic: "t", urgent_only: true, thread_id: "even", limit: 1000 };
  const found = async (more) => (await bo.inbox({ ...filter, ...more })).map(({ id }) => id);

  expect(await found({})).toEqual(wanted.toReversed());
  expect(await found({ after_id: 0 })).toEqual(wanted);
});

/** Has each agent wait for its paths, and gives what ends the waits. */
async function line(project, requests, before = 0) {
  const waits = [];
  for (const [name, paths] of requests) {
    const agent = await project.join(name);
    waits.push(agent.reserve(paths, { wait_seconds: 50 }).then(() => agent.release()));
    await untilWaiting(project, before + waits.length);
  }
  return waits;
}

it("reads no more rows for an unrelated file when others wait for many", async () => {
  const project = await projectWith("ada", "bo");
  const { ada, bo } = project;
  await ada.reserve(["src/**"]);
  async function reads() {
    const { read } = await rowsUsed(project, async () => {
      expect((await bo.reserve(["docs/a.md", "lib/**"])).granted).toHaveLength(2);
    });
    await bo.release();
    return read;
  }
  const waits = await line(project, [["first", ["src/a.ts"]]]);
  await reads();
  const few = await reads();
  const requests = range(3).map((n) => [`w${n}`, range(300).map((at) => `src/${n}/${at}.ts`)]);
  waits.push(...(await line(project, requests, 1)));

  expect(await reads()).toBe(few);
  await ada.release();
  await Promise.all(waits);
});

it("reads no more rows to join a long line than a short one", async () => {
  const project = await projectWith("ada");
  await project.ada.reserve(["a.ts"]);
  const waits = [];
  async function join(count) {
    const requests = range(count).map((at) => [`w${waits.length + at}`, ["a.ts"]]);
    waits.push(...(await line(project, requests, waits.length)));
  }
  await join(21);
  const short = await rowsUsed(project, () => join(1));
  await join(10);

  expect((await rowsUsed(project, () => join(1))).read).toBe(short.read);
  await project.ada.release();
  await Promise.all(waits);
});
