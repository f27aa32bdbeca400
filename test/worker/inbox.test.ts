import { describe, expect, it } from "vitest";
import { advanceSeconds, ids, projectWith, range, refused, stopClock } from "../support/api.ts";

const drafts = (count, more = () => ({})) =>
  range(count).map((index) => ({
    to: ["bo"],
    subject: "Subject",
    body_md: "Body",
    ...more(index),
  }));

async function everyPage(fetchPage, first = {}) {
  const seen = [];
  for (let page = { has_more: true, next: first }; page.has_more; ) {
    page = await fetchPage(page.next);
    seen.push(...page.result);
  }
  return seen;
}

describe("fetching", () => {
  it("consumes nothing", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await ada.send(["bo"]);
    const first = await bo.inbox({ unread_only: true });

    expect(first).toMatchObject([{ read_at: null }]);
    expect(await bo.inbox({ unread_only: true })).toEqual(first);
  });

  it("gives each message once to a reader who pages while more arrive", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await ada.sendBatch(drafts(25));
    const seen = await everyPage(
      async (next) => {
        if (next.after_id > 0) await ada.send(["bo"]);
        return bo.call("fetch_inbox", { limit: 10, ...next });
      },
      { after_id: 0 },
    );

    expect(ids(seen)).toEqual(range(27).map((index) => index + 1));
  });

  it("keeps a poller's cursor when there is nothing new", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await ada.send(["bo"]);

    expect((await bo.call("fetch_inbox", { after_id: 0 })).next).toEqual({ after_id: 1 });
    expect(await bo.call("fetch_inbox", { after_id: 1 })).toEqual({
      result: [],
      has_more: false,
      next: { after_id: 1 },
    });
  });

  it("reads since_ts as exclusive, to the microsecond, oldest first", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    stopClock();
    await ada.sendBatch(drafts(9));
    const all = await bo.inbox({ since_ts: "2025-01-15" });

    expect(ids(all)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
    for (const [index, { created_ts }] of all.entries()) {
      const later = await bo.inbox({ since_ts: created_ts, limit: 2 });
      expect(ids(later)).toEqual(ids(all.slice(index + 1, index + 3)));
    }
  });

  it.each(["2025-01-15T10:00:00Z", "2025-01-15 10:00", "2025-01-15T10:00:00.5-0800"])(
    "accepts the time %s",
    async (since_ts) => {
      const { ada } = await projectWith("ada");
      await ada.send(["ada"]);

      expect(await ada.inbox({ since_ts })).toHaveLength(1);
    },
  );

  it.each(["yesterday", "2025-02-30", "15/01/2025", "2025-01-15T25:00Z"])(
    "refuses the time %s",
    async (since_ts) => {
      const { ada } = await projectWith("ada");

      await refused(ada.inbox({ since_ts }), "INVALID_ARGUMENT", "since_ts must be an ISO-8601");
    },
  );

  it("applies every mix of filters, in both directions, to the last page", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    const sent = drafts(40, (index) => ({
      to: index % 7 === 6 ? ["ada"] : ["bo"],
      thread_id: index % 2 ? "11" : undefined,
      topic: index % 3 ? "API" : undefined,
      importance: ["low", "normal", "high", "urgent", "normal"][index % 5],
    }));
    await ada.sendBatch(sent);
    for (const message_id of [2, 3, 9, 14, 20]) await bo.call("mark_message_read", { message_id });
    const filters = [
      [{ thread_id: "11" }, ({ thread_id, id }) => thread_id === "11" || id === 11],
      [{ topic: "api" }, ({ topic }) => topic === "API"],
      [{ urgent_only: true }, ({ importance }) => ["high", "urgent"].includes(importance)],
      [{ unread_only: true }, ({ id }) => ![2, 3, 9, 14, 20].includes(id)],
    ];

    for (const mix of range(16)) {
      const chosen = filters.filter((_, bit) => mix & (1 << bit));
      const args = Object.assign({ limit: 3 }, ...chosen.map(([filter]) => filter));
      const expected = sent
        .map((draft, index) => ({ ...draft, id: index + 1 }))
        .filter((draft) => draft.to[0] === "bo" && chosen.every(([, passes]) => passes(draft)));
      const fetchPage = (next) => bo.call("fetch_inbox", { ...args, ...next });
      expect(ids(await everyPage(fetchPage, { after_id: 0 }))).toEqual(ids(expected));
      expect(ids(await everyPage(fetchPage))).toEqual(ids(expected).reverse());
    }
  });

  it("ends a page at 4 MB, and at 1,000 rows", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    for (const _ of range(20)) await ada.send(["bo"], { body_md: "x".repeat(256 * 1024) });
    for (const _ of range(10)) await ada.sendBatch(drafts(100));

    const large = await bo.call("fetch_inbox", { after_id: 0, include_bodies: true });
    expect(large.has_more).toBe(true);
    expect(JSON.stringify(large).length).toBeLessThan(4 * 1024 * 1024);
    const many = await bo.call("fetch_inbox", { limit: 5000 });
    expect([many.result.length, many.has_more]).toEqual([1000, true]);
  });

  it("pages a thread from its first message", async () => {
    const { ada } = await projectWith("ada", "bo");
    await ada.sendBatch(drafts(7, (index) => ({ thread_id: index > 1 ? "1" : undefined })));
    const thread = await everyPage((next) =>
      ada.call("get_thread", { thread_id: "1", limit: 2, ...next }),
    );

    expect(ids(thread)).toEqual([1, 3, 4, 5, 6, 7]);
    expect(thread[0].body_md).toBe("Body");
  });
});

describe("read state", () => {
  it("shows the sender who has acknowledged, and when", async () => {
    const { ada, bo } = await projectWith("ada", "bo", "cy");
    const { id } = await ada.send(["bo", "cy"], { ack_required: true });
    const { acknowledged_at } = await bo.call("acknowledge_message", { message_id: id });

    expect((await ada.call("get_message", { message_id: id })).recipients).toEqual([
      { name: "bo", kind: "to", state: "acknowledged", read_at: acknowledged_at, acknowledged_at },
      { name: "cy", kind: "to", state: "delivered", read_at: null, acknowledged_at: null },
    ]);
    expect(await bo.inbox({ unread_only: true })).toEqual([]);
  });

  it("keeps the first times when told again", async () => {
    const { ada } = await projectWith("ada");
    const message = { message_id: (await ada.send(["ada"])).id };
    const { read_at } = await ada.call("mark_message_read", message);
    advanceSeconds(5);
    const acknowledged = await ada.call("acknowledge_message", message);
    advanceSeconds(5);

    expect(acknowledged.read_at).toBe(read_at);
    expect(await ada.call("mark_message_read", message)).toMatchObject({ read: true, read_at });
    expect(await ada.call("acknowledge_message", message)).toEqual(acknowledged);
  });

  it("tells someone who is not a recipient that nothing changed", async () => {
    const { ada } = await projectWith("ada", "bo");
    const { id } = await ada.send(["bo"]);

    expect(await ada.call("acknowledge_message", { message_id: id })).toMatchObject({
      acknowledged: false,
      acknowledged_at: null,
      warnings: [expect.stringContaining("not a recipient")],
    });
  });

  it("shows bcc names only to the sender and admins", async () => {
    const { ada, bo, cy, call, admin, as } = await projectWith("ada", "bo", "cy", "di");
    const message = { message_id: (await ada.send(["bo"], { bcc: ["cy", "di"] })).id };

    expect((await ada.call("get_message", message)).bcc).toEqual(["cy", "di"]);
    expect((await as("bo", admin).call("get_message", message)).bcc).toEqual(["cy", "di"]);
    expect((await cy.call("get_message", message)).bcc).toEqual(["cy"]);
    expect(JSON.stringify(await bo.call("get_message", message))).not.toMatch(/"(cy|di)"/);
    expect(JSON.stringify(await call("get_message", message))).not.toMatch(/"(cy|di)"/);
  });

  it("is the same by tool, by REST and by count, at once", async () => {
    const { ada, bo, call } = await projectWith("ada", "bo");
    await ada.sendBatch(drafts(3));
    await bo.call("mark_message_read", { message_id: 2 });
    await bo.call("acknowledge_message", { message_id: 2 });
    const byTool = await bo.tool("fetch_inbox", { unread_only: true });

    expect(ids(byTool.structuredContent.result)).toEqual([3, 1]);
    expect(await bo.inbox({ unread_only: true })).toEqual(JSON.parse(byTool.content[0].text));
    expect((await call("list_agents")).result[1].unread_count).toBe(2);
  });
});

describe("the unread notice", () => {
  it("counts nothing of a batch that was refused half-way", async () => {
    const { ada, shared, slug } = await projectWith("ada");
    const draft = { to: ["ada"], subject: "Subject", body_md: "Body" };
    await ada.send(["ada"]);
    await expect(ada.sendBatch([draft, { ...draft, to: ["nobody"] }])).rejects.toThrow();
    await ada.send(["ada"]);

    const { headers } = await shared.http(`/v1/projects/${slug}/agents/ada/inbox`);
    expect(headers.get("x-agent-mail-notice")).toBe("ada has 2 unread messages.");
  });

  it("brings urgent mail to an agent that is doing something else, until it is read", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    const { id } = await ada.send(["bo"], {
      subject: "Stop: main is broken",
      importance: "urgent",
    });

    const { content } = await bo.tool("file_reservation_paths", { paths: ["a.ts"] });
    expect(content[1].text).toMatch(/1 unread.*1 urgent.*from ada.*Stop: main is broken/);
    expect((await bo.tool("mark_message_read", { message_id: id })).content).toHaveLength(1);
  });

  it("is a header over REST, whatever the subject holds", async () => {
    const { ada, shared, slug } = await projectWith("ada");
    await ada.send(["ada"], { subject: "止\r\nSet-Cookie: a", importance: "high" });
    const response = await shared.http(`/v1/projects/${slug}/agents/ada/inbox`);

    expect(response.headers.get("x-agent-mail-notice")).toContain(
      String.raw`"\u6b62\r\nSet-Cookie: a"`,
    );
  });

  it("shares one block with the word that there are more pages", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await ada.sendBatch(drafts(3));
    const { content } = await bo.tool("fetch_inbox", { limit: 2 });

    expect(content.slice(1)).toEqual([
      {
        type: "text",
        text: 'More results: repeat with {"before_id":2}. bo has 3 unread messages.',
      },
    ]);
  });
});
