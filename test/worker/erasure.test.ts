import { evictDurableObject, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import {
  advanceSeconds,
  asAdmin,
  breakTable,
  ids,
  nextAlarm,
  profile,
  projectWith,
  range,
  refused,
  stopClock,
  untilIdle,
} from "../support/api.ts";
import { cloneOf } from "../support/git.ts";
import { eventually, listen } from "../support/sockets.ts";
import { keysInBucket, storesWith } from "../support/stores.ts";

const DAY = 24 * 3600;
const EVERY_STORE = ["object", "history", "bucket"];

/** A new word for each test, as they share one search database. */
const newSecret = () => `zq${crypto.randomUUID().replaceAll("-", "")}`;

const upload = ({ shared, slug }, body) =>
  shared.rest("upload_attachment", { project_key: slug, idempotency_key: "upload" }, { body });

async function expectErased(project, secret) {
  await untilIdle(project);
  const clone = await cloneOf(project);

  expect(await storesWith(project, secret.slice(8))).toEqual([]);
  expect([...clone.objects.values()].filter(({ content }) => content.includes(secret))).toEqual([]);
  expect(await project.ada.search(secret)).toEqual([]);
}

describe("redacting a message", () => {
  it("takes its text out of every store, with the copies that replies and receipts made", async () => {
    stopClock();
    const secret = newSecret();
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const leak = {
      subject: `Key ${secret}`,
      body_md: secret,
      payload: { secret },
      attachments: [{ name: `${secret}.txt`, text: secret }],
      cc: ["late"],
      hold_seconds: 5,
      idempotency_key: "leak",
    };
    const { id } = await ada.send(["bo"], leak);
    const reply = await bo.reply(id, { body_md: "Please remove that", idempotency_key: "reply" });
    await project.shared.rest("macro_start_session", {
      human_key: project.slug,
      ...profile,
      agent_name: "bo",
      idempotency_key: "start",
    });
    await untilIdle(project);
    await cloneOf(project);
    expect(await storesWith(project, secret)).toEqual(EVERY_STORE);

    const result = await asAdmin(project, "redact_message", {
      message_id: id,
      reason: "A leaked key",
    });
    expect(result).toMatchObject({
      copies: [reply.id, 3],
      warnings: [expect.stringContaining("clone again")],
    });
    expect((await ada.send(["bo"], leak)).id).toBe(id);
    await expectErased(project, secret);
    expect(await bo.inbox({ include_bodies: true })).toMatchObject([
      { id, subject: "[redacted]", body_md: "", attachments: [] },
    ]);
    expect(ids(await ada.search("remove"))).toEqual([reply.id]);
    expect((await project.call("list_events")).result).toContainEqual(
      expect.objectContaining({
        type: "message.redacted",
        reason: "A leaked key",
        key_id: project.admin.id,
      }),
    );
  });

  it.each([
    ["inline", async (_, text) => ({ text })],
    ["uploaded", async (project, text) => ({ sha256: (await upload(project, text)).sha256 })],
  ])("leaves an %s attachment erased when its send is retried", async (_, attach) => {
    stopClock();
    const secret = newSecret();
    const project = await projectWith("ada");
    const send = async () => {
      const attachments = [{ name: "key", ...(await attach(project, secret)) }];
      return project.ada.send(["ada"], { attachments, idempotency_key: "leak" });
    };
    const { id, attachments } = await send();
    const [{ sha256 }] = attachments;
    await asAdmin(project, "redact_message", { message_id: id });
    await untilIdle(project);
    advanceSeconds(2);

    expect(await send()).toMatchObject({ id, attachments: [] });
    await refused(project.call("get_attachment", { sha256 }), "NOT_FOUND");
    await project.runAlarm();
    expect(await keysInBucket(project, "attachments")).toEqual([]);
    const byHash = { attachments: [{ name: "key", sha256 }], idempotency_key: "another" };
    await refused(project.ada.send(["ada"], byHash), "NOT_FOUND");
  });

  it("changes the subjects of its own descendants, and no others in the thread", async () => {
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const leak = await ada.send(["bo"], { subject: "API", thread_id: "t" });
    const other = await ada.send(["bo"], { subject: "API limits", thread_id: "t" });
    const reply = await bo.reply(leak.id);
    await ada.reply((await bo.reply(other.id)).id);
    const second = await ada.reply(reply.id);

    const { copies } = await asAdmin(project, "redact_message", { message_id: leak.id });
    const { result } = await ada.call("get_thread", { thread_id: "t" });
    expect(copies).toEqual([reply.id, second.id]);
    expect(result.map(({ subject }) => subject)).toEqual([
      "[redacted]",
      "API limits",
      "[redacted]",
      "Re: API limits",
      "Re: API limits",
      "[redacted]",
    ]);
  });

  it.each([
    ["its draft", 1],
    ["the copy that was sent", 2],
  ])("follows delayed mail into its replies and notices, given %s", async (_, message_id) => {
    stopClock();
    const secret = newSecret();
    const project = await projectWith("ada", "bo");
    const subject = secret.repeat(6).slice(0, 199);
    await project.ada.send(["bo", "late"], { subject, delay_seconds: 5, hold_seconds: 5 });
    await untilIdle(project);
    await project.bo.reply(2);
    expect(await project.ada.inbox()).toHaveLength(2);
    await asAdmin(project, "redact_message", { message_id });

    await expectErased(project, secret);
  });

  it("follows a task into its later stages and its errors, and stops it", async () => {
    stopClock();
    const secret = newSecret();
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const claim = async (queue) =>
      (await bo.call("claim_task", { queue, idempotency_key: queue })).task;
    const { id } = await ada.send(["queue:first"], { payload: { secret } });
    await bo.call("finish_task", {
      claim_id: (await claim("first")).claim_id,
      forward_to: "queue:second",
    });
    await bo.call("finish_task", {
      claim_id: (await claim("second")).claim_id,
      error: `Bad key ${secret}`,
    });
    await asAdmin(project, "redact_message", { message_id: id });

    await expectErased(project, secret);
    expect((await ada.call("collect_replies", { message_ids: [id] })).failed).toHaveLength(1);
  });

  it.each([
    ["the task", 1],
    ["the notice of its death", 2],
  ])("takes the error of a task since requeued, given %s", async (_, message_id) => {
    stopClock();
    const secret = newSecret();
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const { id } = await ada.send(["queue:work"], { max_attempts: 1 });
    const { task } = await bo.call("claim_task", { queue: "work" });
    await bo.call("finish_task", { claim_id: task.claim_id, error: `Bad key ${secret}` });
    await ada.call("requeue_task", { task_id: id });
    await asAdmin(project, "redact_message", { message_id });

    await expectErased(project, secret);
  });

  it("takes a contact request's words from its link, which stands", async () => {
    stopClock();
    const secret = newSecret();
    const project = await projectWith("ada", "bo");
    const parties = { from_agent: "ada", to_agent: "bo" };
    await project.call("request_contact", { ...parties, reason: `Use ${secret}` });
    await project.call("respond_contact", { ...parties, accept: true });
    await asAdmin(project, "redact_message", { message_id: 1 });

    await expectErased(project, secret);
    expect((await project.ada.call("list_contacts")).result).toMatchObject([
      { status: "approved", reason: "[redacted]" },
    ]);
  });

  it("finishes unprompted after an outage, and keeps a file that other mail has too", async () => {
    stopClock();
    const secret = newSecret();
    const project = await projectWith("ada");
    const attachments = [{ name: "logo", text: "shared" }];
    const { id } = await project.ada.send(["ada"], { body_md: secret, attachments });
    const other = await project.ada.send(["ada"], { attachments });
    await untilIdle(project);
    const mend = await breakTable(env.HISTORY, "message_index");
    const { warnings } = await asAdmin(project, "redact_message", { message_id: id });
    await project.runAlarm();
    await evictDurableObject(project.stub());
    await mend();

    await expectErased(project, secret);
    expect(warnings[1]).toContain("stays");
    expect(
      (await project.call("get_attachment", { sha256: other.attachments[0].sha256 })).text,
    ).toBe("shared");
  });
});

describe("erasing in a long log", () => {
  const EVENTS = 70_000;

  /** Copies of the first event stand in for a long history, which would take minutes to send. */
  async function longProject(secret) {
    stopClock();
    const project = await projectWith("ada");
    await runInDurableObject(project.stub(), (_, { storage: { sql } }) => {
      sql.exec(`with recursive n(i) as (select 1 union all select i + 1 from n where i < ${EVENTS})
        insert into events select null, atMs, type, audience, confidential, data
        from n cross join events where seq = 1`);
    });
    await evictDurableObject(project.stub());
    await project.ada.send(["ada"], { subject: secret, idempotency_key: "k" });
    return project;
  }

  const copiesOf = (project, secret) =>
    runInDurableObject(project.stub(), (_, { storage: { sql } }) =>
      ["events where instr(data, ?)", "receipts where instr(result, ?)"].map(
        (where) => sql.exec(`select count(*) as copies from ${where}`, secret).one().copies,
      ),
    );

  it.each([
    ["redact_message", { message_id: 1 }],
    ["purge_old_messages", { max_age_days: 0, dry_run: false }],
  ])("%s reads it in parts, and answers once every copy is gone", async (operation, args) => {
    const secret = newSecret();
    const project = await longProject(secret);
    const cursors = [];
    await runInDurableObject(project.stub(), (_, { storage: { sql } }) => {
      const exec = sql.exec.bind(sql);
      vi.spyOn(sql, "exec").mockImplementation((...query) => {
        cursors.push(exec(...query));
        return cursors.at(-1);
      });
    });
    await asAdmin(project, operation, args);

    const mostRead = () => cursors.reduce((most, { rowsRead }) => Math.max(most, rowsRead), 0);
    expect(await runInDurableObject(project.stub(), mostRead)).toBeLessThan(EVENTS / 3);
    expect(await copiesOf(project, secret)).toEqual([0, 0]);
  });

  it("goes on unprompted after it was cut off", async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const secret = newSecret();
    const project = await longProject(secret);
    const alter = (query) =>
      runInDurableObject(project.stub(), (_, { storage }) => void storage.sql.exec(query));
    await alter("create trigger cut before update on events begin select raise(abort, 'cut'); end");
    await expect(asAdmin(project, "redact_message", { message_id: 1 })).rejects.toThrow();
    await evictDurableObject(project.stub());
    await alter("drop trigger cut");
    expect(await copiesOf(project, secret)).toEqual([1, 1]);
    await nextAlarm(project);

    expect(await copiesOf(project, secret)).toEqual([0, 0]);
  });
});

describe("purging", () => {
  it("only counts by default, and then removes old mail from every store", async () => {
    stopClock();
    const secret = newSecret();
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    await ada.send(["bo"], {
      subject: secret,
      importance: "urgent",
      attachments: [{ name: "a", text: secret }],
    });
    await untilIdle(project);
    advanceSeconds(181 * DAY);
    const recent = await ada.send(["bo"]);

    expect(await asAdmin(project, "purge_old_messages")).toMatchObject({
      status: "dry_run",
      messages_affected: 1,
    });
    expect(await bo.inbox()).toHaveLength(2);
    expect(await asAdmin(project, "purge_old_messages", { dry_run: false })).toMatchObject({
      status: "purged",
      messages_affected: 1,
    });
    await expectErased(project, secret);
    expect(ids(await bo.inbox())).toEqual([recent.id]);
    expect((await bo.tool("fetch_inbox")).content[1].text).toBe("bo has 1 unread message.");
  });

  it("takes an old contact request's reason from its link and the log, and no newer one's", async () => {
    stopClock();
    const secret = newSecret();
    const project = await projectWith("ada", "bo", "cy");
    const parties = { from_agent: "ada", to_agent: "bo" };
    await project.call("request_contact", { ...parties, reason: `Use ${secret}` });
    advanceSeconds(2 * DAY);
    await project.call("respond_contact", { ...parties, accept: true });
    await project.call("request_contact", { ...parties, to_agent: "cy", reason: "Recent" });
    await asAdmin(project, "purge_old_messages", { max_age_days: 1, dry_run: false });

    await expectErased(project, secret);
    expect((await project.ada.call("list_contacts")).result).toMatchObject([
      { status: "approved", reason: "[redacted]" },
      { status: "pending", reason: "Recent" },
    ]);
  });

  it("takes large mail out of the search index a little at a time", async () => {
    stopClock();
    const project = await projectWith("ada");
    const letter = { to: "ada", subject: "needle", body_md: "x".repeat(100_000) };
    await project.ada.sendBatch(range(12).map(() => letter));
    await untilIdle(project);
    const batches = vi.spyOn(env.HISTORY, "batch");
    await asAdmin(project, "purge_old_messages", { max_age_days: 0, dry_run: false });

    expect(batches.mock.calls.length).toBeGreaterThanOrEqual(3);
    expect(await project.ada.search("needle")).toEqual([]);
  });

  it("never lets an id be used again", async () => {
    const project = await projectWith("ada");
    for (const _ of range(3)) await project.ada.send(["ada"]);
    await asAdmin(project, "purge_old_messages", { max_age_days: 0, dry_run: false });
    await evictDurableObject(project.stub());

    expect(await project.ada.inbox()).toEqual([]);
    expect((await project.ada.send(["ada"])).id).toBeGreaterThan(3);
  });

  it("spares unfinished work, with the stages before it, and held mail", async () => {
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const finish = async (queue, args) =>
      bo.call("finish_task", {
        claim_id: (await bo.call("claim_task", { queue })).task.claim_id,
        ...args,
      });
    const { id } = await ada.send(["queue:first"]);
    await finish("first", { forward_to: "queue:second" });
    await ada.send(["late"], { hold_seconds: 600 });
    await ada.send(["queue:doomed"], { max_attempts: 1 });
    await finish("doomed", { error: "broken" });

    expect(
      (await asAdmin(project, "purge_old_messages", { max_age_days: 0, dry_run: false }))
        .messages_affected,
    ).toBe(2);
    await finish("second");
    expect(await ada.inbox()).toMatchObject([{ reply_to: id }]);
    expect(await (await project.join("late")).inbox()).toHaveLength(1);
    expect((await project.call("list_queues")).result[0]).toMatchObject({
      name: "doomed",
      dead: 0,
    });
  });
});

describe("deleting a project", () => {
  it("empties every store, closes its sockets, revokes its keys and leaves a record", async () => {
    stopClock();
    const secret = newSecret();
    const project = await projectWith("ada");
    const { admin, shared, slug, path } = project;
    await project.ada.send(["ada"], {
      body_md: secret,
      attachments: [{ name: "a", text: secret }],
    });
    await project.ada.reserve(["a.ts"]);
    await project.ada.search(secret);
    await cloneOf(project);
    const [scoped, listener] = [await project.key({}), await listen(shared, slug)];
    await refused(admin.mcp("delete_project", { project_key: path }), "INVALID_ARGUMENT", "slug");
    const deleted = await asAdmin(project, "delete_project", { idempotency_key: "k" });

    expect(await storesWith(project, secret.slice(8))).toEqual([]);
    expect(await keysInBucket(project)).toEqual([]);
    await eventually(() => expect(listener.closed).toBe(1008));
    await refused(project.ada.inbox(), "NOT_FOUND");
    await refused(scoped.rest("health_check"), "UNAUTHENTICATED");
    expect((await admin.rest("list_deleted_projects")).result).toMatchObject([
      { project: slug, key_id: admin.id },
    ]);
    await evictDurableObject(project.stub());
    await untilIdle(project);

    expect((await shared.rest("ensure_project", { human_key: path })).slug).toBe(slug);
    expect(await asAdmin(project, "delete_project", { idempotency_key: "k" })).toEqual(deleted);
    expect((await project.call("list_agents")).result).toEqual([]);
  });

  it("finishes unprompted when D1 was down", async () => {
    stopClock();
    const secret = newSecret();
    const project = await projectWith("ada");
    await project.ada.send(["ada"], { body_md: secret });
    await untilIdle(project);
    const mend = await breakTable(env.HISTORY, "message_index");
    await asAdmin(project, "delete_project");
    await project.runAlarm();
    await mend();
    await untilIdle(project);

    expect(await storesWith(project, secret.slice(8))).toEqual([]);
  });
});

it("rebuilds a search index that has lost its rows", async () => {
  const project = await projectWith("ada");
  await project.ada.send(["ada"], { body_md: "needle" });
  await project.ada.search("needle");
  await env.HISTORY.exec("delete from message_index");
  expect(await project.ada.search("needle")).toEqual([]);

  expect((await asAdmin(project, "rebuild_search_index")).lag_events).toBeGreaterThan(0);
  expect(await project.ada.search("needle")).toHaveLength(1);
});
