import { expect, it } from "vitest";
import { advanceSeconds, ids, projectWith, range, rowsUsed, stopClock } from "../support/api.ts";
import { openSession } from "../support/sessions.ts";
import { eventually, recorderOf } from "../support/sockets.ts";

// The filters that the overseer page asks of the server.

async function everyPage(list, args) {
  const rows = [];
  for (let next = {}; next; ) {
    const page = await list({ ...args, ...next, limit: 1 });
    rows.push(...page.result);
    next = page.has_more && page.next;
  }
  return rows;
}

it("lists agents with a session first, and finds one by name or task", async () => {
  const { call, ada } = await projectWith("ada", "bo");
  const profile = { program: "test", model: "none" };
  const session = { session_id: "session-1", checkout: "checkout-1", name_is: "chosen" };
  await call("open_session", { ...profile, ...session, agent_name: "cy" });
  await call("register_agent", { ...profile, name: "di", task_description: "Über das Schema" });
  const names = async (args) =>
    (await everyPage((all) => call("list_recent_agents", all), args)).map(({ name }) => name);
  await ada.send(["bo"]);

  expect(await names({ online_first: true })).toEqual(["cy", "di", "bo", "ada"]);
  expect(await names({ matching: "über" })).toEqual(["di"]);
  expect(await names({ matching: "AD", online_first: true })).toEqual(["ada"]);

  const files = ["src/a.ts", "docs/b.md"].map((path) => ({
    path,
    checkout: "checkout-1",
    stamp: "1",
  }));
  await call("check_edit", { session_id: "session-1", files });
  for (const path of ["src/a.ts", "src", "**/*.ts"]) {
    expect((await call("list_edited_files", { path })).result, path).toMatchObject([
      { path: "src/a.ts", agent: "cy" },
    ]);
  }
});

it("lists one kind of event, a thread backwards, and what is owed by age", async () => {
  const { call, ada, bo } = await projectWith("ada", "bo", "cy");
  const asks = { ack_required: true, thread_id: "plan" };
  const sent = ids([
    await ada.send(["cy"], asks),
    await bo.send(["ada", "cy"], asks),
    await ada.send(["bo"], asks),
  ]);
  const all = (name, args) => everyPage((paged) => call(name, paged), args);

  expect((await all("list_recent_events", { type: "agent" })).map(({ agent }) => agent)).toEqual([
    "cy",
    "bo",
    "ada",
  ]);
  expect(ids(await all("get_thread", { thread_id: "plan", before_id: sent[2] }))).toEqual([
    sent[1],
    sent[0],
  ]);
  expect(
    (await all("list_unacknowledged", { oldest_first: true })).map(({ id, agent }) => [id, agent]),
  ).toEqual([
    [sent[0], "cy"],
    [sent[1], "ada"],
    [sent[1], "cy"],
    [sent[2], "bo"],
  ]);
});

it("lists the tasks that a cancellation strands, before it and after", async () => {
  const { call, ada } = await projectWith("ada");
  const task = async (depends_on?: number[]) => (await ada.send(["queue:work"], { depends_on })).id;
  const [build, lint] = [await task(), await task()];
  const [ship] = [await task([build, lint]), await task([lint])];
  const stuck = async (args = {}) => (await call("list_stuck_tasks", args)).result;

  expect(await stuck()).toEqual([]);
  expect(ids(await stuck({ if_cancelled: build }))).toEqual([ship]);
  await call("cancel_task", { agent_name: "ada", task_id: build });
  expect(await stuck()).toMatchObject([
    { id: ship, waiting_for: [{ id: build, state: "cancelled" }] },
  ]);
  await call("cancel_task", { agent_name: "ada", task_id: ship });
  expect(await stuck()).toEqual([]);
});

it("reads no more rows for stuck tasks when more wait for one that is not stuck", async () => {
  stopClock();
  const project = await projectWith("ada");
  const { id } = await project.ada.send(["queue:work"]);
  const draft = { to: ["queue:work"], subject: "s", body_md: "b", depends_on: [String(id)] };
  async function readAfterMore() {
    await project.ada.sendBatch(range(50).map(() => draft));
    return (await rowsUsed(project, () => project.call("list_stuck_tasks"))).read;
  }
  const few = await readAfterMore();

  expect(await readAfterMore()).toBe(few);
});

it("tells the page of an agent with no session that only reads", async () => {
  stopClock();
  const { shared, slug, ada } = await projectWith("ada");
  const headers = { upgrade: "websocket" };
  const { webSocket } = await shared.http(`/v1/projects/${slug}/sessions`, { headers });
  const page = recorderOf(webSocket);
  webSocket.accept();
  advanceSeconds(600);
  await ada.inbox();

  await eventually(() => expect(page.others).toEqual(["activity"]));
});

it("stops listing an edit after 7 days, though no session returns to its checkout", async () => {
  stopClock();
  const project = await projectWith();
  const session = await openSession(project);
  await session.edit("a.ts");
  await session.end();
  const listed = async () => (await project.call("list_edited_files", { path: "**" })).result;

  advanceSeconds(6 * 24 * 3600);
  expect(await listed()).toHaveLength(1);
  advanceSeconds(2 * 24 * 3600);
  expect(await listed()).toEqual([]);
});
