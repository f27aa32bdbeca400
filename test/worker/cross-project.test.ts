import { evictDurableObject } from "cloudflare:test";
import { describe, expect, it, vi } from "vitest";
import { Project } from "../../durable-objects/project/project.ts";
import {
  advanceSeconds,
  ids,
  nextAlarm,
  projectWith,
  range,
  refused,
  stopClock,
  untilIdle,
} from "../support/api.ts";
import { entriesOf, restore } from "../support/restore.ts";

async function twoProjects() {
  const home = await projectWith("ada", "al");
  return { home, away: await home.sibling("/srv/y.2", "bo", "cy", "ada") };
}

/** Stands between the other projects and `project`, as a failing network would. */
function intercept(project, instead) {
  const real = Project.prototype.peer;
  const spy = vi.spyOn(Project.prototype, "peer").mockImplementation(function (record, request) {
    const deliver = () => real.call(this, record, request);
    return record.slug === project.slug ? instead(deliver, JSON.parse(request)) : deliver();
  });
  return () => spy.mockRestore();
}

const down = () => Promise.reject(new Error("The project is down."));
const subjects = async (agent) =>
  (await agent.inbox({ after_id: 0 })).map(({ subject }) => subject);

describe("mail to another project", () => {
  it.each(["BO@srv-y-2", "bo@/srv/y.2", "bo@Srv_Y.2", "project:/srv/y.2#bo"])(
    "reaches %s, and the reply reaches the real sender",
    async (address) => {
      const { home, away } = await twoProjects();
      await away.cy.send(["cy"]);
      const sent = await home.ada.send([address], { payload: { n: 1 } });
      const [received] = await away.bo.inbox({ include_bodies: true });
      const reply = await away.bo.reply(received.id);

      expect(sent).toMatchObject({
        count: 1,
        deliveries: [{ project: "/srv/y.2", payload: { to: ["bo@srv-y-2"] } }],
      });
      expect(received).toMatchObject({ from: "ada@srv-app", payload: { n: 1 } });
      expect(await away.ada.inbox()).toEqual([]);
      const { replies } = await home.ada.call("collect_replies", { message_ids: [sent.id] });
      expect(replies).toMatchObject([
        { from: "bo@srv-y-2", reply_to: sent.id, thread_id: String(sent.id) },
      ]);
      await home.ada.reply(replies[0].id);
      expect(ids((await away.bo.call("get_thread", { thread_id: received.id })).result)).toEqual([
        received.id,
        reply.id,
        4,
      ]);
      expect((await away.call("list_agents")).result).toHaveLength(3);
    },
  );

  it("keeps each recipient's kind, and each project's bcc from the other", async () => {
    const { home, away } = await twoProjects();
    const sent = await home.ada.send(["bo@srv-y-2", "ada"], { bcc: ["al", "cy@srv-y-2"] });

    expect(sent.count).toBe(2);
    expect(await away.cy.inbox()).toMatchObject([{ kind: "bcc" }]);
    expect(await away.as("bo", home.admin).call("get_message", { message_id: 1 })).toMatchObject({
      to: ["bo", "ada@srv-app"],
      bcc: ["cy"],
    });
    expect((await away.bo.call("get_message", { message_id: 1 })).bcc).toEqual([]);
    expect((await home.ada.call("get_message", { message_id: 1 })).recipients[0].state).toBe(
      "sent",
    );
  });

  it("is refused up front, whole, for an unknown or unwilling recipient", async () => {
    const { home, away } = await twoProjects();
    const stranger = await projectWith("bo");
    await stranger.sibling("private", "bo");
    await away.cy.call("set_contact_policy", { policy: "block_all" });
    const send = (address) => home.ada.send(["al", "bo@srv-y-2", address]);

    await refused(send("boo@srv-y-2"), "RECIPIENT_NOT_FOUND", "Did you mean 'bo@srv-y-2'");
    await refused(send("bo@private"), "RECIPIENT_NOT_FOUND", "no such project");
    await refused(send("queue:work@srv-y-2"), "RECIPIENT_NOT_FOUND");
    await refused(send("cy@srv-y-2"), "CONTACT_BLOCKED");
    expect([await home.al.inbox(), await away.bo.inbox()]).toEqual([[], []]);
  });

  it("brings its attachments along, in a batch too", async () => {
    const { home, away } = await twoProjects();
    const draft = { subject: "s", body_md: "b", attachments: [{ name: "a.txt", text: "content" }] };
    await home.ada.sendBatch([
      { ...draft, to: "bo@srv-y-2" },
      { ...draft, to: "cy@srv-y-2" },
    ]);
    const [{ attachments }] = await away.cy.inbox();

    expect((await away.call("get_attachment", { sha256: attachments[0].sha256 })).text).toBe(
      "content",
    );
  });

  it("can be answered, but not started, with a key scoped to one project", async () => {
    const { home, away } = await twoProjects();
    const scoped = away.as("bo", await away.key({ agent: "bo" }));
    await refused(scoped.send(["ada@srv-app"]), "FORBIDDEN", "scoped");
    await home.ada.send(["bo@srv-y-2"]);

    await refused(scoped.reply(1, { cc: ["al@srv-app"] }), "FORBIDDEN");
    await scoped.reply(1);
    expect(await home.ada.inbox()).toMatchObject([{ verified_sender: true }]);
  });

  it("needs a handshake only for contacts_only, after which the bare name works", async () => {
    const { home, away } = await twoProjects();
    await away.bo.call("set_contact_policy", { policy: "contacts_only" });
    await refused(home.ada.send(["bo@srv-y-2"]), "CONTACT_REQUIRED");
    await home.call("request_contact", {
      from_agent: "ada",
      to_agent: "bo",
      to_project: "/srv/y.2",
    });
    await away.bo.reply((await away.bo.inbox())[0].id);
    await away.call("respond_contact", { to_agent: "bo", from_agent: "ada@srv-app", accept: true });

    expect((await home.ada.call("list_contacts")).result).toMatchObject([
      { to: "bo@srv-y-2", status: "approved" },
    ]);
    await home.ada.send(["bo"], { subject: "Hello" });
    expect(await subjects(away.bo)).toEqual(["Contact request from ada@srv-app", "Hello"]);
    await refused(away.ada.send(["bo"]), "CONTACT_REQUIRED");
  });

  it("bounces a reply that does not fit its request's type", async () => {
    stopClock();
    const { home, away } = await twoProjects();
    await home.call("define_message_type", {
      name: "ask",
      schema: {},
      reply_schema: { required: ["answer"] },
    });
    await home.ada.send(["bo@srv-y-2"], { message_type: "ask", payload: {} });
    await away.bo.reply(1, { payload: {} });
    await untilIdle(home);

    expect(await home.ada.inbox()).toEqual([]);
    expect((await away.bo.inbox({ include_bodies: true }))[0].body_md).toContain("payload.answer");
  });
});

describe("the outbox", () => {
  it("delivers once and in order when answers are lost", async () => {
    stopClock();
    const { home, away } = await twoProjects();
    const mend = intercept(away, async (deliver, request) => {
      const reply = await deliver();
      return request.envelopes ? down() : reply;
    });
    for (const index of range(3)) await home.ada.send(["bo@srv-y-2"], { subject: `${index}` });
    mend();
    await untilIdle(home);

    expect(await subjects(away.bo)).toEqual(["0", "1", "2"]);
    expect((await home.call("project_status")).outbox).toEqual([]);
  });

  it("waits out a receiver that is down, blocking no other, and bounces what it then refuses", async () => {
    stopClock();
    const { home, away } = await twoProjects();
    const third = await home.sibling("third", "di");
    const mend = intercept(away, down);
    const sent = [];
    for (const name of ["bo", "nobody", "bo"]) {
      sent.push(
        await home.ada.send([`${name}@srv-y-2`, "di@third"], { subject: `${sent.length}` }),
      );
    }
    for (const _ of range(9)) {
      await nextAlarm(home);
      await evictDurableObject(home.stub());
    }

    expect(sent[0].warnings).toEqual([expect.stringContaining("not answering")]);
    expect(await subjects(third.di)).toEqual(["0", "1", "2"]);
    expect((await home.call("project_status")).outbox).toMatchObject([
      { project: "srv-y-2", waiting: 3 },
    ]);
    expect((await home.ada.call("get_message", { message_id: 1 })).recipients[0].state).toBe(
      "queued",
    );
    mend();
    await untilIdle(home);
    await untilIdle(away);
    expect(await subjects(away.bo)).toEqual(["0", "2"]);
    expect(await subjects(home.ada)).toEqual(["Not delivered: 1"]);
    expect(
      (await home.ada.call("collect_replies", { message_ids: [sent[1].id] })).failed,
    ).toMatchObject([{ agent: "nobody@srv-y-2" }]);
  });

  it("bounces mail for a project deleted meanwhile, without naming a bcc recipient", async () => {
    stopClock();
    const { home, away } = await twoProjects();
    const mend = intercept(away, down);
    await home.ada.send(["al"], { bcc: ["bo@srv-y-2"] });
    mend();
    await home.admin.rest("delete_project", { project_key: away.slug });
    await untilIdle(home);

    const notices = await home.ada.inbox({ include_bodies: true });
    expect(notices).toMatchObject([{ from: "postmaster", reply_to: 1 }]);
    expect(notices[0].body_md).not.toContain("bo@");
    expect((await home.ada.call("get_message", { message_id: 1 })).recipients[1].state).toBe(
      "bounced",
    );
  });
});

it("searches the projects that a key may read, to the last page", async () => {
  const { home, away } = await twoProjects();
  const stranger = await projectWith("ada");
  for (const [project, count] of [
    [home, 3],
    [away, 4],
    [stranger, 1],
  ]) {
    for (const _ of range(count)) await project.ada.send(["ada"], { body_md: "needle" });
    await project.ada.search("needle");
  }
  async function everyHit(connection, limit) {
    const hits = [];
    for (let page = { has_more: true }; page.has_more; ) {
      page = await connection.rest("search_workspace", { query: "needle", limit, ...page.next });
      hits.push(...page.result.map(({ project, id }) => `${project} ${id}`));
    }
    return hits;
  }
  const expected = [
    "srv-app 3",
    "srv-app 2",
    "srv-app 1",
    "srv-y-2 4",
    "srv-y-2 3",
    "srv-y-2 2",
    "srv-y-2 1",
  ];

  for (const limit of [2, 3, 5, 20]) expect(await everyHit(home.shared, limit)).toEqual(expected);
  expect(await everyHit(await away.key({ role: "read" }), 20)).toEqual(expected.slice(3));
});

describe("delayed mail to another project", () => {
  async function delayed() {
    stopClock();
    vi.spyOn(console, "error").mockImplementation(() => {});
    const source = await projectWith("ada");
    const other = await source.sibling("other", "zed");
    await source.ada.send(["zed@other"], { delay_seconds: 60 });
    return { source, other, entries: await entriesOf(source) };
  }

  it("arrives after a restore, even if that project is restored once it is due", async () => {
    const { entries } = await delayed();
    const target = await projectWith();
    advanceSeconds(61);
    await restore(target, entries, true);
    for (const _ of range(3)) await nextAlarm(target);
    expect((await target.call("project_status")).outbox).toMatchObject([
      { project: "other", waiting: 1 },
    ]);
    const { zed } = await target.sibling("other", "zed");
    await untilIdle(target);

    expect(await zed.inbox()).toMatchObject([{ from: `ada@${target.slug}` }]);
    expect(await target.as("ada").inbox()).toEqual([]);
  });

  it("arrives after that project was deleted and restored", async () => {
    const { source, other } = await delayed();
    const entries = await entriesOf(other);
    await source.admin.rest("delete_project", { project_key: "other" });
    const restored = await source.sibling("other");
    await restore(restored, entries, true);
    await untilIdle(source);

    expect(await restored.as("zed").inbox()).toHaveLength(1);
    expect(await source.ada.inbox()).toEqual([]);
  });

  it("bounces once that project has been missing for an hour, and holds up no other", async () => {
    const { source } = await delayed();
    const { yan } = await source.sibling("third", "yan");
    await source.ada.send(["yan@third"], { delay_seconds: 61 });
    await source.admin.rest("delete_project", { project_key: "other" });
    for (const _ of range(8)) await nextAlarm(source);
    expect(await yan.inbox()).toHaveLength(1);
    expect(await source.ada.inbox()).toEqual([]);
    advanceSeconds(3600);
    await untilIdle(source);

    expect(await source.ada.inbox()).toMatchObject([{ subject: "Not delivered: Subject" }]);
  });

  it("is not started by a restore with a key that is limited to one project", async () => {
    const { entries } = await delayed();
    const target = await projectWith();
    const { zed } = await target.sibling("other", "zed");
    await restore({ ...target, admin: await target.key({ role: "admin" }) }, entries, true);
    await untilIdle(target);

    expect(await zed.inbox()).toEqual([]);
    expect(await target.as("ada").inbox()).toMatchObject([{ subject: "Not delivered: Subject" }]);
  });
});
