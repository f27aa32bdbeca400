import { evictDurableObject } from "cloudflare:test";
import { describe, expect, it } from "vitest";
import {
  advanceSeconds,
  ids,
  projectWith,
  range,
  refused,
  setVariable,
  stopClock,
} from "../support/api.ts";
import { briefly } from "../support/brief.ts";
import { entriesOf, restore } from "../support/restore.ts";

const DAY = 24 * 3600;

describe("sending", () => {
  it("delivers to to, cc and bcc, and does not echo the body", async () => {
    const { ada, bo, cy, di, path } = await projectWith("ada", "bo", "cy", "di");
    const sent = await ada.send(["bo"], { cc: ["cy"], bcc: ["di"], body_md: "the secret plan" });

    expect(sent).toMatchObject({ id: 1, count: 1, verified_sender: false });
    expect(sent.deliveries).toMatchObject([
      { project: path, payload: { id: 1, from: "ada", to: ["bo"], cc: ["cy"], bcc: ["di"] } },
    ]);
    expect(JSON.stringify(sent)).not.toContain("secret plan");
    expect(await bo.inbox({ include_bodies: true })).toMatchObject([
      { kind: "to", body_md: "the secret plan", read_at: null },
    ]);
    expect(await cy.inbox()).toMatchObject([{ kind: "cc" }]);
    expect(await di.inbox()).toMatchObject([{ kind: "bcc" }]);
    expect((await bo.inbox())[0]).not.toHaveProperty("body_md");
    expect(await ada.inbox()).toEqual([]);
  });

  it("refuses a misspelt recipient, suggests the near name and stores nothing", async () => {
    const { ada, builder } = await projectWith("ada", "builder");

    await refused(
      ada.send(["builder", "biulder"]),
      "RECIPIENT_NOT_FOUND",
      "Did you mean 'builder'",
    );
    expect(await builder.inbox()).toEqual([]);
    expect((await ada.send(["builder"])).id).toBe(1);
  });

  it("gives one copy to an agent named twice in different case", async () => {
    const { ada, Bo } = await projectWith("ada", "Bo");
    const { deliveries } = await ada.send(["bo"], { cc: ["BO"], bcc: ["Bo"] });

    expect(deliveries[0].payload).toMatchObject({ to: ["Bo"], cc: [], bcc: [] });
    expect(await Bo.inbox()).toHaveLength(1);
  });

  it("never reports success for mail that reaches nobody", async () => {
    const { ada } = await projectWith("ada");

    await refused(ada.send([]), "INVALID_ARGUMENT", "cannot be empty");
    await refused(ada.send([], { broadcast: true }), "RECIPIENT_NOT_FOUND");
    await refused(ada.send(["postmaster"]), "INVALID_ARGUMENT", "overseer");
    await refused(ada.send(["ada"], { broadcast: true }), "INVALID_ARGUMENT", "mutually exclusive");
  });

  it("keeps any text exactly, and says when it cuts a subject", async () => {
    const { ada } = await projectWith("ada");
    const body_md = "\ufeffline\r\n\0 ' \" \\ 日本語 🎉 </script>";
    const sent = await ada.send(["ada"], { subject: "🎉".repeat(201), body_md });

    expect(sent.warnings).toEqual([expect.stringContaining("200")]);
    expect(await ada.inbox({ include_bodies: true })).toMatchObject([
      { subject: "🎉".repeat(200), body_md },
    ]);
  });

  it("makes ids and times rise strictly while the clock stands still or goes back", async () => {
    const { ada } = await projectWith("ada");
    stopClock();
    await Promise.all(range(10).map(() => ada.send(["ada"])));
    advanceSeconds(-5);
    await ada.send(["ada"]);

    const inbox = await ada.inbox({ after_id: 0 });
    const times = inbox.map(({ created_ts }) => created_ts);
    expect(ids(inbox)).toEqual(range(11).map((index) => index + 1));
    expect(times).toEqual([...new Set(times)].sort());
    expect(times[0]).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00$/);
  });

  it("is not hindered by a reservation on any path", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await ada.reserve(["**"]);
    await bo.send(["ada"]);

    expect(await ada.inbox()).toHaveLength(1);
  });

  it("refuses new mail in a full project, which still reads and releases", async () => {
    const { ada } = await projectWith("ada");
    const { id } = await ada.send(["ada"]);
    await ada.reserve(["a.ts"]);
    setVariable("AGENT_MAIL_PROJECT_BYTES", "1000");

    await refused(ada.send(["ada"]), "PROJECT_FULL");
    await refused(ada.reply(id), "PROJECT_FULL");
    expect(await ada.inbox()).toHaveLength(1);
    expect(await ada.release()).toMatchObject({ released: 1 });
  });
});

describe("broadcast", () => {
  it("skips agents idle for 30 days, until they make any call", async () => {
    const project = await projectWith("ada");
    for (const index of range(35)) await project.join(`idle${index}`);
    advanceSeconds(31 * DAY);
    for (const index of range(5)) await project.join(`busy${index}`);

    const first = await project.ada.send([], { broadcast: true });
    expect(first.deliveries[0].payload.to).toEqual(range(5).map((index) => `busy${index}`));
    expect(first.skipped).toHaveLength(35);

    await project.as("idle7").inbox();
    const second = await project.ada.send(undefined, { broadcast: true });
    expect(second.deliveries[0].payload.to).toContain("idle7");
    expect(second.skipped).toHaveLength(34);
  });
});

describe("batches", () => {
  const draft = (to, more) => ({ to, subject: "Subject", body_md: "Body", ...more });

  it("sends them all in order, each with its own sender", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    const { result } = await ada.sendBatch([draft("bo"), draft(["bo"], { sender_name: "bo" })]);

    expect(ids(result)).toEqual([1, 2]);
    expect(await bo.inbox({ after_id: 0 })).toMatchObject([{ from: "ada" }, { from: "bo" }]);
  });

  it("sends none if one fails, and says which", async () => {
    const { ada, bo, call } = await projectWith("ada", "bo");

    await refused(
      ada.sendBatch([draft("bo"), draft("nobody")]),
      "RECIPIENT_NOT_FOUND",
      "messages[1]",
    );
    expect(await bo.inbox()).toEqual([]);
    expect((await call("list_agents")).result[1].unread_count).toBe(0);
  });
});

describe("replies", () => {
  it("go to the sender in the same thread, and don't ask for an acknowledgement", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    const { id } = await ada.send(["bo"], { importance: "high", topic: "api", ack_required: true });
    const reply = await bo.reply(id);
    const again = await ada.reply(reply.id);

    expect(reply).toMatchObject({
      to: ["ada"],
      subject: "Re: Subject",
      thread_id: String(id),
      reply_to: id,
      importance: "high",
      topic: "api",
      ack_required: false,
    });
    expect(again).toMatchObject({ to: ["bo"], subject: "Re: Subject", thread_id: String(id) });
    expect(ids((await ada.call("get_thread", { thread_id: id })).result)).toEqual([1, 2, 3]);
  });

  it("name a message that does not exist", async () => {
    const { ada } = await projectWith("ada");

    await refused(ada.reply(99), "NOT_FOUND", "Message '99' not found");
  });
});

describe("held mail", () => {
  it("reaches an agent that registers in time", async () => {
    const { ada, join } = await projectWith("ada");
    const { id, held } = await ada.send(["Writer"], { hold_seconds: 60, importance: "urgent" });
    const state = async () =>
      (await ada.call("get_message", { message_id: id })).recipients[0].state;
    expect(held).toEqual(["Writer"]);
    expect(await state()).toBe("held");

    const writer = await join("writer");
    expect(ids(await writer.inbox({ unread_only: true, urgent_only: true }))).toEqual([id]);
    expect(await state()).toBe("delivered");
  });

  it("lapses, and the sender is told without a bcc name showing", async () => {
    const { ada, join, runAlarm } = await projectWith("ada");
    const { id } = await ada.send(["writer"], { bcc: ["auditor"], hold_seconds: 60 });
    advanceSeconds(61);
    await runAlarm();

    const [notice, ...others] = await ada.inbox({ include_bodies: true });
    expect(others).toEqual([]);
    expect(notice).toMatchObject({
      from: "postmaster",
      body_md: expect.stringContaining("writer"),
    });
    expect(notice.body_md).not.toContain("auditor");
    expect(await (await join("writer")).inbox()).toEqual([]);
    expect((await ada.call("get_message", { message_id: id })).recipients[0].state).toBe("lapsed");
  });
});

describe("idempotency", () => {
  it("sends once for one key, across an eviction, and refuses other input under it", async () => {
    const { ada, bo, stub } = await projectWith("ada", "bo");
    const first = await ada.send(["bo"], { idempotency_key: "k" });
    await evictDurableObject(stub());

    expect(await ada.send("bo", { idempotency_key: "k" })).toEqual(first);
    await refused(
      ada.send(["bo"], { idempotency_key: "k", body_md: "Other" }),
      "IDEMPOTENCY_CONFLICT",
    );
    expect(await bo.inbox()).toHaveLength(1);
  });

  it("takes the key from REST's header, and shares it with MCP", async () => {
    const { shared, slug, path } = await projectWith("ada");
    const draft = { sender_name: "ada", to: ["ada"], subject: "Subject", body_md: "Body" };
    const headers = { "Idempotency-Key": "k" };
    const first = await shared.rest("send_message", { project_key: slug, ...draft }, { headers });

    expect(
      await shared.mcp("send_message", { project_key: path, ...draft, idempotency_key: "k" }),
    ).toEqual(first);
  });

  it("keeps each agent's keys apart, and forgets them after a day", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    const send = async (agent) => (await agent.send(["bo"], { idempotency_key: "1" })).id;

    expect([await send(ada), await send(bo)]).toEqual([1, 2]);
    advanceSeconds(DAY - 60);
    expect(await send(ada)).toBe(1);
    advanceSeconds(61);
    expect([await send(ada), await send(ada)]).toEqual([3, 3]);
  });

  it("leaves the key of a refused call free", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await refused(ada.send(["nobody"], { idempotency_key: "k" }), "RECIPIENT_NOT_FOUND");
    await bo.reserve(["a.ts"]);
    expect((await ada.reserve(["a.ts"], { idempotency_key: "k" })).granted).toEqual([]);
    await bo.release();

    expect((await ada.reserve(["a.ts"], { idempotency_key: "k" })).granted).toHaveLength(1);
  });
});

it("warns of a reply that goes only to its writer, or leaves a task unfinished", async () => {
  const { ada, bo } = await projectWith("ada", "bo");
  const { id } = await ada.send(["bo", "queue:work"]);
  expect((await ada.reply(id)).warnings).toEqual([expect.stringContaining("went to you")]);
  expect((await ada.reply(id, { to: ["bo"] })).warnings).toBeUndefined();

  expect((await bo.reply(id)).warnings).toBeUndefined();
  await bo.call("claim_task", { queue: "work" });
  expect((await bo.reply(id)).warnings).toEqual([expect.stringContaining("finish_task")]);
});

it("suggests no name that has nothing in common with the one typed", async () => {
  const { ada } = await projectWith("ada", "bo");

  await expect(ada.send(["cy"])).rejects.toMatchObject({ details: { suggestions: { cy: [] } } });
  await expect(ada.send(["bp"])).rejects.toMatchObject({
    details: { suggestions: { bp: ["bo"] } },
  });
});

it("keeps the thread #1 apart from message 1's, wherever a thread is named", async () => {
  const project = await projectWith("ada", "bo");
  const { ada, bo } = project;
  await ada.send(["bo"]);
  expect(await briefly(project, "bo")("get_thread", { thread_id: "#1" })).toContain(
    "No mail in that thread. For the thread that message #1 began, leave out the #.",
  );
  await ada.send(["bo"], { thread_id: "#1" });
  await bo.call("reply_message", { message_id: 2, body_md: "Yes" });
  await ada.send(["bo"], { thread_id: "#bug" });
  const copy = await project.sibling("copy");
  await restore(copy, await entriesOf(project), true);

  for (const { admin, slug } of [project, copy]) {
    const rest = (name, args) => admin.rest(name, { project_key: slug, ...args });
    const ids = async (name, args) => (await rest(name, args)).result.map(({ id }) => id).sort();
    expect(await ids("get_thread", { thread_id: "#1" })).toEqual([2, 3]);
    expect(await ids("get_thread", { thread_id: "1" })).toEqual([1]);
    expect(await ids("get_thread", { thread_id: "bug" })).toEqual([4]);
    expect(await ids("fetch_inbox", { agent_name: "bo", thread_id: "#1" })).toEqual([2]);
    expect(await ids("search_messages", { query: "thread:#1" })).toEqual([2, 3]);
    expect((await rest("summarize_thread", { thread_id: "#1" })).summary.total_messages).toBe(2);
  }
});

it("refuses mail that is only spaces, and takes a subject or a file alone", async () => {
  const { ada, bo } = await projectWith("ada", "bo");
  const blank = { subject: " ", body_md: "\n\t\u00a0" };
  const { id } = await ada.send(["bo"], { subject: "Done", body_md: "" });
  await ada.send(["bo"], { ...blank, attachments: [{ name: "a.txt", text: "a" }] });

  for (const send of [
    () => ada.send(["bo"], blank),
    () => ada.sendBatch([{ to: "bo", ...blank }]),
    () => bo.call("reply_message", { message_id: id, body_md: " " }),
  ]) {
    await refused(send(), "INVALID_ARGUMENT", "only spaces");
  }
});
