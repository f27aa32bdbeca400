import { evictDurableObject, runInDurableObject } from "cloudflare:test";
import { describe, expect, it } from "vitest";
import { profile, projectWith, range, refused, stopClock, untilIdle } from "../support/api.ts";
import { openSession } from "../support/sessions.ts";
import { eventually, listen, recorderOf } from "../support/sockets.ts";

const seqs = (events) => events.map(({ seq }) => seq);
const types = (events) => events.map(({ type }) => type);
const drafts = (to, count) => range(count).map(() => ({ to, subject: "Subject", body_md: "Body" }));

async function wholeLog(connection, slug, args = {}) {
  const events = [];
  for (let page = { has_more: true }; page.has_more; ) {
    page = await connection.rest("list_events", { project_key: slug, ...args, ...page.next });
    events.push(...page.result);
  }
  return events;
}

describe("pages", () => {
  it("give the whole log in order, and a cursor at its end", async () => {
    const { ada, bo, shared, slug, call } = await projectWith("ada", "bo");
    const { id } = await ada.send(["bo"], { importance: "high" });
    await bo.call("acknowledge_message", { message_id: id });
    await ada.reserve(["a.ts"]);
    await ada.release();
    const events = await wholeLog(shared, slug, { limit: 3 });

    expect(seqs(events)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
    expect(types(events).slice(4)).toEqual([
      "message.sent",
      "message.acknowledged",
      "reservation.granted",
      "reservation.released",
    ]);
    expect(events[4]).toMatchObject({ id, from: "ada", subject: "Subject", importance: "high" });
    expect(await call("list_events", { after: 8 })).toEqual({
      result: [],
      has_more: false,
      next: { after: 8 },
    });
  });

  it("hold nothing of a refused call", async () => {
    const { ada, call } = await projectWith("ada");
    const { last_seq } = await call("project_status");
    await refused(
      ada.sendBatch([...drafts("ada", 1), ...drafts("nobody", 1)]),
      "RECIPIENT_NOT_FOUND",
    );

    expect((await call("list_events", { after: last_seq })).result).toEqual([]);
  });
});

describe("a socket", () => {
  it("replays and then streams, with no gap or repeat while sends keep landing", async () => {
    const { ada, shared, slug } = await projectWith("ada");
    for (const _ of range(15)) await ada.sendBatch(drafts("ada", 100));
    const opening = range(10).map(async (index) => {
      await ada.send(["ada"]);
      const [listener] = await Promise.all([
        listen(shared, slug, `?after=${index}`),
        ada.send(["ada"]),
      ]);
      await ada.send(["ada"]);
      return listener;
    });
    const listeners = await Promise.all(opening);
    const { id } = await ada.send(["ada"]);
    const log = await wholeLog(shared, slug, { limit: 1000 });

    for (const [index, listener] of listeners.entries()) {
      await eventually(() => expect(listener.events.at(-1)?.id).toBe(id));
      expect(listener.events).toEqual(log.slice(index));
    }
  });

  it("goes on from where it was after the object is evicted", async () => {
    const { ada, shared, slug, stub } = await projectWith("ada", "bo");
    const [all, own] = [await listen(shared, slug), await listen(shared, slug, "?agent=bo")];
    for (const id of [1, 3, 5]) {
      await ada.send(["bo"]);
      await ada.send(["ada"]);
      await Promise.all([all.event({ id: id + 1 }), own.event({ id })]);
      await evictDurableObject(stub());
    }

    expect(all.events).toEqual(await wholeLog(shared, slug));
    expect(own.events).toEqual(await wholeLog(shared, slug, { agent: "bo" }));
  });

  it("carries only what concerns its agent", async () => {
    const { ada, bo, shared, slug } = await projectWith("ada", "bo", "cy");
    const listener = await listen(shared, slug, "?agent=BO&after=1000000");
    await ada.send(["cy"]);
    await ada.reserve(["a.ts"]);
    await bo.reserve(["b.ts"]);
    await ada.send(["cy"], { cc: ["bo"] });

    expect(types(await listener.event({ id: 2, from: "ada" }))).toEqual([
      "reservation.granted",
      "message.sent",
    ]);
    await refused(listen(shared, slug, "?agent=nobody"), "NOT_FOUND");
  });

  it("is refused for a bound key's agent until that has registered", async () => {
    const { slug, key } = await projectWith();

    await refused(listen(await key({ agent: "late" }), slug, "?agent=late"), "NOT_FOUND");
  });

  it("shows a bcc recipient, and their reading, only to those who may know", async () => {
    const { ada, cy, shared, admin, slug, key, call } = await projectWith("ada", "bo", "cy");
    const after = `?after=${(await call("project_status")).last_seq}`;
    const views = [
      [shared, ""],
      [shared, "&agent=bo"],
      [shared, "&agent=ada"],
      [shared, "&agent=cy"],
      [admin, ""],
    ];
    const listeners = await Promise.all(
      views.map(([connection, agent]) => listen(connection, slug, after + agent)),
    );
    await cy.call("mark_message_read", {
      message_id: (await ada.send(["bo"], { bcc: ["cy"] })).id,
    });
    await ada.send(["bo", "cy"], { subject: "End" });

    const mentions = [];
    for (const listener of listeners) {
      const events = (await listener.event({ subject: "End" })).slice(0, -1);
      mentions.push(events.filter((event) => JSON.stringify(event).includes('"cy"')).length);
    }
    expect(mentions).toEqual([0, 0, 2, 2, 2]);
    const bound = await key({ agent: "bo" });
    expect(types(await wholeLog(bound, slug))).toContain("project.created");
    expect(types(await wholeLog(bound, slug))).not.toContain("message.read");
  });

  it("gets nothing more once its key is revoked, or its agent has a key of its own", async () => {
    const { ada, key, admin, shared, slug } = await projectWith("ada", "bo");
    const doomed = await key({ role: "read" });
    const listeners = [await listen(doomed, slug), await listen(shared, slug, "?agent=bo")];
    await admin.rest("revoke_key", { id: doomed.id });
    await key({ agent: "bo" });
    await ada.send(["bo"]);

    for (const listener of listeners) {
      await eventually(() => expect(listener.closed).toBe(1008));
      expect(types(listener.events)).not.toContain("message.sent");
    }
    await refused(listen(shared, slug, "?agent=bo"), "FORBIDDEN");
  });

  it("keeps no alarm or timer in an otherwise idle project, and still answers pings", async () => {
    stopClock();
    const project = await projectWith("ada");
    const listener = await listen(project.shared, project.slug);
    await listener.event({ type: "agent.registered" });
    await untilIdle(project);
    // Eviction waits for timers and unfinished work, so it would not return if there were any.
    await evictDurableObject(project.stub());
    listener.socket.send("ping");

    await eventually(() => expect(listener.others).toEqual(["pong"]));
    expect(await project.alarmAt()).toBeNull();
  });

  it("costs the object little memory while its reader takes nothing, and then misses nothing", async () => {
    const { ada, shared, slug, stub } = await projectWith("ada");
    const { webSocket } = await shared.http(`/v1/projects/${slug}/events`, {
      headers: { upgrade: "websocket" },
    });
    for (const _ of range(30)) await ada.sendBatch(drafts("ada", 100));
    const buffered = await runInDurableObject(
      stub(),
      (_, state) => state.getWebSockets()[0].bufferedAmount,
    );
    expect(buffered).toBeGreaterThan(0);
    expect(buffered).toBeLessThan(70_000);

    const { events } = recorderOf(webSocket);
    webSocket.accept();
    await eventually(() => expect(events).toHaveLength(3003));
    expect(seqs(events)).toEqual(range(3003).map((index) => index + 1));
  });
});

it("never gives the stream of a session's unused name the events of a later agent", async () => {
  const project = await projectWith("ada");
  const session = await openSession(project);
  const stream = await listen(project.shared, project.slug, `?agent=${session.name}`);
  await session.end();
  await project.join("bo");
  await project.ada.send(["ada"], { bcc: ["bo"] });
  await project.call("register_agent", { ...profile, name: session.name });

  await stream.event({ agent: session.name, type: "agent.updated" });
  expect(types(stream.events)).toEqual(["agent.registered", "agent.updated"]);
});
