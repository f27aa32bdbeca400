import { evictDurableObject } from "cloudflare:test";
import { exports } from "cloudflare:workers";
import { Webhook } from "standardwebhooks";
import { describe, expect, it, vi } from "vitest";
import { REDACTED } from "../../contract/erasure.ts";
import {
  advanceSeconds,
  ORIGIN,
  range,
  refused,
  rowsUsed,
  setVariable,
  untilIdle,
} from "../support/api.ts";
import { projectWithReceiver, RECEIVER } from "../support/mock-receiver.ts";
import { entriesOf, restore } from "../support/restore.ts";
import { eventually } from "../support/sockets.ts";
import { storesWith } from "../support/stores.ts";

const status =
  (code, headers = {}) =>
  () =>
    new Response("s3cret-path", { status: code, headers });

describe("what a webhook carries", () => {
  it("is every event from now on, in order and signed, without bodies", async () => {
    const { ada, slug, add, call } = await projectWithReceiver();
    await ada.send(["bo"], { subject: "Before" });
    const hook = await add();
    const { id } = await ada.send(["bo"], {
      body_md: "words",
      payload: { a: "words" },
    });
    await ada.reserve(["a.ts"]);
    await ada.release();
    await call("request_contact", { from_agent: "ada", to_agent: "cy", reason: "words" });

    const requests = await hook.drained();
    const got = requests.map(({ body, headers }) => new Webhook(hook.secret).verify(body, headers));
    expect(got.slice(0, 3)).toMatchObject([
      {
        type: "message.sent",
        timestamp: expect.stringContaining(new Date().toISOString().slice(0, 23)),
        data: { id, from: "ada", to: ["bo"], url: `${ORIGIN}/#/p/${slug}/messages/${id}` },
      },
      { type: "reservation.granted", data: { project: slug, path_pattern: "a.ts" } },
      { type: "reservation.released" },
    ]);
    expect(got.map(({ type }) => type)).toContain("contact.changed");
    expect(JSON.stringify(got)).not.toContain("words");
    expect(new Set(requests.map(({ headers }) => headers["webhook-id"])).size).toBe(got.length);
  });

  it("is, with an agent, the mail to that agent and not the mail from it", async () => {
    const { ada, bo, add, sibling, slug } = await projectWithReceiver();
    const hook = await add({ agent: "BO", include_bodies: true });
    const other = await sibling("other", "dee");
    await ada.send(["bo"], { subject: "To", payload: { a: 1 } });
    await ada.send(["cy"], { subject: "Not" });
    await bo.send(["ada"], { subject: "From" });
    await ada.send(["cy"], { subject: "Cc", cc: ["bo"] });
    await ada.send([], { subject: "All", broadcast: true });
    await bo.reserve(["a.ts"]);
    await other.dee.send([`bo@${slug}`], { subject: "Far" });

    expect(await hook.subjects()).toEqual(["To", "Cc", "All", "Far"]);
    expect((await hook.payloads())[0].data).toMatchObject({ body_md: "Body", payload: { a: 1 } });
  });

  it("is only the types that were asked for", async () => {
    const { ada, bo, add } = await projectWithReceiver();
    const hook = await add({ events: ["reservation.*", "task.queued"] });
    const forBo = await add({ agent: "bo", events: ["reservation.granted"] });
    await ada.send(["queue:work"]);
    await ada.reserve(["a.ts"]);
    await bo.reserve(["b.ts"]);

    const types = (await hook.payloads()).map(({ type }) => type);
    expect(types).toEqual(["task.queued", "reservation.granted", "reservation.granted"]);
    expect(await forBo.payloads()).toMatchObject([{ data: { path_pattern: "b.ts" } }]);
  });

  it("names a bcc recipient to nobody but that recipient", async () => {
    const { ada, cy, add, join } = await projectWithReceiver();
    const events = ["message.*"];
    const others = [await add({ events, include_bodies: true })];
    for (const agent of ["ada", "bo"]) others.push(await add({ agent, events }));
    const own = await add({ agent: "cy" });
    const { id } = await ada.send(["bo"], { bcc: ["cy", "late", "never"], hold_seconds: 5 });
    await cy.call("acknowledge_message", { message_id: id });
    await join("late");
    advanceSeconds(6);

    for (const hook of others) {
      const sent = JSON.stringify(await hook.payloads());
      expect(sent).toContain("message.sent");
      expect(sent).not.toMatch(/\b(cy|late|never)\b/);
    }
    expect(await own.payloads()).toMatchObject([{ data: { to: ["bo"], bcc: ["cy"] } }]);
  });
});

describe("a receiver that fails", () => {
  it.each([401, 404, 408, 429, 500, 302])(
    "with %i gets the same event again, in order",
    async (code) => {
      const { project, ada, add } = await projectWithReceiver();
      const hook = await add();
      hook.answer = status(code);
      for (const subject of ["One", "Two"]) await ada.send(["bo"], { subject });
      await hook.tried(2);
      await eventually(async () =>
        expect((await project.call("project_status")).webhooks).toMatchObject([
          { failing: true, last_failure: { error: expect.stringContaining(String(code)) } },
        ]),
      );
      await evictDurableObject(project.stub());
      hook.answer = status(200);

      expect(await hook.subjects()).toEqual(["One", "One", "One", "Two"]);
      expect(new Set(hook.requests.map(({ headers }) => headers["webhook-id"])).size).toBe(2);
      expect(await hook.state()).toMatchObject({ failing: false, skipped: 0 });
    },
  );

  it("by calling an event bad skips it after three tries, and is sent it again on request", async () => {
    const { project, ada, add, asAdmin } = await projectWithReceiver();
    const hook = await add({ agent: "bo" });
    const skipped = async (args = {}) => asAdmin("list_skipped_events", { id: hook.id, ...args });
    const resend = (args = {}) => asAdmin("resend_skipped_events", { id: hook.id, ...args });
    const sentNow = async () => [await hook.subjects(), hook.requests.splice(0)][0];
    hook.answer = ({ body }) => status(body.includes("Bad") ? 400 : 200)();
    for (const subject of ["Bad 1", "Good", "Bad 2", "Bad 3"]) await ada.send(["bo"], { subject });

    expect((await sentNow()).slice(0, 4)).toEqual(["Bad 1", "Bad 1", "Bad 1", "Good"]);
    const { result, next } = await skipped({ limit: 2 });
    expect(result).toMatchObject([
      { type: "message.sent", subject: "Bad 1", error: "It answered 400." },
      { subject: "Bad 2" },
    ]);
    expect((await skipped(next)).result).toMatchObject([{ subject: "Bad 3" }]);

    expect(await resend({ seq: result[1].seq })).toEqual({ queued: 1 });
    expect(await sentNow()).toEqual(["Bad 2", "Bad 2", "Bad 2"]);
    expect(await hook.state()).toMatchObject({ skipped: 3 });

    await asAdmin("redact_message", { message_id: 1 });
    expect(JSON.stringify(await skipped())).not.toContain("Bad 1");
    hook.answer = status(503);
    await ada.send(["bo"], { subject: "Waiting" });
    expect(await resend()).toEqual({ queued: 3 });
    await ada.send(["bo"], { subject: "Later" });
    await hook.tried(2);
    await eventually(async () => expect((await hook.state()).last_failure.error).toMatch("503"));
    await evictDurableObject(project.stub());
    hook.requests.length = 0;
    hook.answer = status(200);

    expect(await sentNow()).toEqual([REDACTED, "Bad 2", "Bad 3", "Waiting", "Later"]);
    expect([(await skipped()).result, (await hook.state()).skipped]).toEqual([[], 0]);
    expect(await resend()).toEqual({ queued: 0 });
  });

  it("with 410 gets nothing more, and loses nothing, until a test arrives", async () => {
    const { project, ada, add, asAdmin } = await projectWithReceiver();
    const hook = await add({ agent: "bo" });
    hook.answer = status(410);
    for (const subject of ["One", "Two"]) await ada.send(["bo"], { subject });
    await hook.tried(1);
    await untilIdle(project);
    expect(hook.requests).toHaveLength(1);
    expect((await hook.state()).last_failure.error).toBe(
      "It answered 410. Nothing more is sent until a test arrives.",
    );
    hook.answer = status(200);
    await asAdmin("test_webhook", { id: hook.id });

    expect((await hook.subjects()).slice(2)).toEqual(["One", "Two"]);
  });

  it("with a bare 429 is asked again only after minutes", async () => {
    const { ada, add } = await projectWithReceiver();
    const hook = await add({ format: "ntfy" });
    hook.answer = status(429);
    await ada.send(["bo"]);
    await hook.tried(3);

    const [first, second, third] = hook.requests.map(({ atMs }) => atMs / 60_000);
    expect([second - first, third - second].map(Math.round)).toEqual([1, 2]);
    expect((await hook.state()).last_failure.error).toContain("Cloudflare's Workers share");
  });

  it.each([
    ["seconds", () => status(429, { "retry-after": "900" })],
    ["a date", () => status(503, { "retry-after": new Date(Date.now() + 901_000).toUTCString() })],
    [
      "Discord's headers",
      () => status(200, { "x-ratelimit-remaining": "0", "x-ratelimit-reset-after": "900.5" }),
    ],
  ])("is left alone for as long as it asks in %s", async (_, answer) => {
    const { ada, add } = await projectWithReceiver();
    const hook = await add();
    hook.answer = () => (hook.requests.length === 1 ? answer() : status(200))();
    for (const _ of range(2)) await ada.send(["bo"]);

    const [first, second] = await hook.drained();
    expect(second.atMs - first.atMs).toBeGreaterThanOrEqual(900_000);
  });

  it("is tried for a day, after which only newer events still wait", async () => {
    const { project, ada, add, asAdmin, until } = await projectWithReceiver();
    const hook = await add();
    hook.answer = status(503);
    for (const subject of ["Old", "Old too"]) await ada.send(["bo"], { subject });
    await hook.tried(2);
    advanceSeconds(23 * 3600);
    await ada.send(["bo"], { subject: "New" });
    await hook.tried(4);
    expect(await hook.state()).toMatchObject({ skipped: 0 });
    advanceSeconds(3600);
    await until(async () => expect(await hook.state()).toMatchObject({ skipped: 2 }));
    hook.requests.length = 0;
    hook.answer = status(200);

    expect(await hook.subjects()).toEqual(["New"]);
    await asAdmin("resend_skipped_events", { id: hook.id });
    expect(await hook.subjects()).toEqual(["New", "Old", "Old too"]);
    await untilIdle(project);
  });

  it("gets what waits at once when a test succeeds", async () => {
    const { project, ada, add, asAdmin } = await projectWithReceiver();
    const hook = await add();
    const test = () => asAdmin("test_webhook", { id: hook.id });
    hook.answer = status(503, { "retry-after": "3600" });
    await ada.send(["bo"]);
    await hook.tried(1);
    expect(await test()).toEqual({ delivered: false, error: "It answered 503." });
    hook.answer = status(200);

    expect(await test()).toEqual({ delivered: true });
    expect(await project.alarmAt()).toBe(Date.now());
    expect((await hook.payloads()).map(({ type }) => type).slice(2)).toEqual([
      "webhook.test",
      "message.sent",
    ]);
  });

  it("by hanging holds up no other webhook, expiry or search", async () => {
    const { project, ada, add, until } = await projectWithReceiver();
    const [slow, quick] = [await add({ agent: "bo" }), await add({ agent: "bo" })];
    slow.hangs = true;
    await ada.send(["bo"]);
    await slow.tried(1);
    await ada.sendBatch(range(100).map((at) => ({ to: "bo", subject: `${at}`, body_md: "b" })));

    expect((await quick.subjects()).slice(1)).toEqual(range(100).map(String));
    await until(async () =>
      expect((await project.call("project_status")).archive.lag_events).toBe(0),
    );
    expect(slow.requests).toHaveLength(1);
    slow.hangs = false;
    expect(await slow.subjects()).toEqual(await quick.subjects());
  });
});

describe("making one", () => {
  it.each([
    [{ url: "hooks" }, "INVALID_ARGUMENT", "whole address"],
    [{ events: ["task.dead"] }, "INVALID_ARGUMENT", "task.died"],
    [{ agent: "  " }, "INVALID_ARGUMENT", "agent"],
    [{ agent: "" }, "INVALID_ARGUMENT", "agent"],
    [{ events: [" "] }, "INVALID_ARGUMENT", "event type"],
    [{ agent: "adda" }, "NOT_FOUND", "ada"],
    [{ page_url: "javascript:1" }, "INVALID_ARGUMENT", "page_url"],
  ])("with %j is refused", async (args, code, words) => {
    const { add, asAdmin } = await projectWithReceiver();
    await refused(add(args), code, words);
    expect((await asAdmin("list_webhooks")).result).toEqual([]);
  });

  it("for the server's own machine is refused on a hosted server", async () => {
    const { add } = await projectWithReceiver();
    setVariable("LOCAL_NETWORK", undefined);
    await refused(add(), "INVALID_ARGUMENT", "public HTTPS");
  });

  it("on a hosted server sends through the platform's fetch", async () => {
    const { add, asAdmin } = await projectWithReceiver();
    const { id } = await add();
    const mock = vi.spyOn(globalThis, "fetch").mockImplementation(async () => new Response());
    setVariable("LOCAL_NETWORK", undefined);

    expect(await asAdmin("test_webhook", { id })).toEqual({ delivered: true });
    expect(mock.mock.calls[0][0]).toMatchObject({ method: "POST", redirect: "manual" });
  });

  it("with page_url links to that address", async () => {
    const { slug, add, asAdmin } = await projectWithReceiver();
    const hook = await add({ page_url: "https://mail.example.com/ignored" });
    await asAdmin("test_webhook", { id: hook.id });
    expect(JSON.parse(hook.requests[0].body).data.url).toBe(
      `https://mail.example.com/#/p/${slug}/webhooks`,
    );
  });

  it("behind a proxy that ends TLS links to the HTTPS address", async () => {
    const { admin, slug, add, asAdmin } = await projectWithReceiver();
    const { requests } = await add();
    const made = await exports.default.fetch(`http://mail.test/v1/projects/${slug}/webhooks`, {
      method: "POST",
      headers: { authorization: `Bearer ${admin.token}`, "x-forwarded-proto": "https" },
      body: JSON.stringify({ url: `${RECEIVER}/s3cret-path-0` }),
    });
    await asAdmin("test_webhook", { id: (await made.json()).id });
    expect(JSON.parse(requests[0].body).data.url).toMatch(/^https:\/\/mail\.test\//);
  });

  it("sends a user and password in the address as basic authentication", async () => {
    const { add, asAdmin } = await projectWithReceiver();
    const hook = await add({
      url: `${RECEIVER.replace("//", "//me:p%C3%A9%40%u1234@")}/s3cret-path-0`,
    });
    await asAdmin("test_webhook", { id: hook.id });

    const [{ headers, url }] = hook.requests;
    expect(headers.authorization).toBe(`Basic ${Buffer.from("me:pé@%u1234").toString("base64")}`);
    expect([url.username, hook.host]).toEqual(["", "127.0.0.1:0"]);
  });

  it("shows the secret once, and the address to nobody", async () => {
    const { project, ada, add, asAdmin, key, slug } = await projectWithReceiver();
    setVariable("AGENT_MAIL_LOG", "info");
    const logs = ["info", "warn", "error"].map((level) => vi.spyOn(console, level));
    const hook = await add({ idempotency_key: "k" });
    hook.answer = ({ url }) => Promise.reject(new Error(`Can't reach ${url}`));
    await ada.send(["bo"]);
    await hook.tried(2);
    const again = { project_key: slug, url: `${RECEIVER}/s3cret-path-0`, idempotency_key: "k" };

    expect((await asAdmin("create_webhook", again)).secret).toBe(hook.secret);
    const shown = JSON.stringify([
      await asAdmin("test_webhook", { id: hook.id }),
      await asAdmin("list_webhooks"),
      await asAdmin("list_events"),
      await asAdmin("project_status"),
      await entriesOf(project),
      await (await key({ role: "admin" })).rest("create_webhook", again),
      logs.map(({ mock }) => mock.calls),
    ]);
    for (const secret of ["s3cret", hook.secret]) {
      expect(shown).not.toContain(secret);
      expect(await storesWith(project, secret)).toEqual(["object"]);
    }
  });
});

describe("a webhook's life", () => {
  it("sends nothing that was erased while it waited", async () => {
    const { ada, add, asAdmin } = await projectWithReceiver();
    const hook = await add({ agent: "bo", include_bodies: true });
    await ada.send(["bo"], { subject: "purged", body_md: "purged" });
    hook.answer = status(503, { "retry-after": "80000" });
    await hook.tried(1);
    advanceSeconds(2 * 24 * 3600);
    hook.answer = status(200);
    hook.requests.length = 0;
    const { id } = await ada.send(["bo"], { subject: "leak", body_md: "leak" });
    await asAdmin("redact_message", { message_id: id });
    await asAdmin("purge_old_messages", { max_age_days: 1, dry_run: false });

    expect(await hook.payloads()).toMatchObject([{ data: { id } }]);
    expect(hook.requests[0].body).not.toMatch(/leak|purged/);
  });

  it("leaves out a restored project's past, and is not in its archive", async () => {
    const { add, sibling, asAdmin } = await projectWithReceiver();
    const source = await sibling("source", "dee");
    await source.admin.rest("create_webhook", {
      project_key: source.slug,
      url: RECEIVER,
      events: ["task.died"],
    });
    await source.dee.send(["dee"], { subject: "Past" });
    const target = await sibling("target");
    const hook = await add({ project_key: target.slug });
    await restore(target, await entriesOf(source), true);
    await target.as("dee").send(["dee"], { subject: "Future" });
    await target.runAlarm();

    await eventually(() => expect(hook.requests).toHaveLength(1));
    expect(JSON.parse(hook.requests[0].body).data.subject).toBe("Future");
    const { result } = await asAdmin("list_webhooks", { project_key: target.slug });
    expect(result).toMatchObject([{ id: hook.id }]);
  });

  it.each(["delete_webhook", "delete_project"])("ends with %s, even mid-request", async (name) => {
    const { project, ada, add, asAdmin } = await projectWithReceiver();
    const errors = vi.spyOn(console, "error");
    const hook = await add();
    const answered = vi.fn(status(200));
    Object.assign(hook, { hangs: true, answer: answered });
    for (const _ of range(2)) await ada.send(["bo"]);
    await hook.tried(1);
    await asAdmin(name, name === "delete_webhook" ? { id: hook.id } : {});
    hook.hangs = false;
    await eventually(() => expect(answered).toHaveBeenCalled());
    await untilIdle(project);

    expect(hook.requests).toHaveLength(1);
    expect(await storesWith(project, "s3cret")).toEqual([]);
    expect(errors).not.toHaveBeenCalled();
  });

  it("costs two rows for a delivery, none for other mail, and no alarm while idle", async () => {
    const { project, ada, add } = await projectWithReceiver();
    const written = async (to, hook?) => {
      await untilIdle(project);
      await ada.inbox();
      const sendAndDeliver = async () => {
        await ada.send([to]);
        await project.runAlarm();
        await hook?.drained();
      };
      return (await rowsUsed(project, sendAndDeliver)).written;
    };
    const plain = await written("bo");
    const hook = await add({ agent: "bo" });

    expect([await written("cy", hook), await written("bo", hook)]).toEqual([plain, plain + 2]);
    await untilIdle(project);
    expect(hook.requests).toHaveLength(1);
  });
});
