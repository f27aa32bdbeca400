import { evictDurableObject, runInDurableObject } from "cloudflare:test";
import { describe, expect, it, vi } from "vitest";
import {
  advanceSeconds,
  profile,
  projectWith,
  refused,
  stopClock,
  untilIdle,
} from "../support/api.ts";
import { busyProject, everythingIn } from "../support/busy-project.ts";
import { entriesOf, restore } from "../support/restore.ts";
import { eventually, listen } from "../support/sockets.ts";

describe("a restore", () => {
  it("equals its source, though it is cut into chunks, repeated and interrupted", async () => {
    stopClock();
    const [source, target] = [await projectWith(), await projectWith()];
    await source.sibling("other", "zed");
    const { file } = await busyProject(source.admin, source.slug, advanceSeconds);
    const entries = await entriesOf(source);
    await target.admin.rest("upload_attachment", { project_key: target.slug }, { body: file });

    for (let next = (await restore(target, [])).next_seq; next <= entries.length; ) {
      next = (await restore(target, entries.slice(Math.max(0, next - 3), next + 9))).next_seq;
      await evictDurableObject(target.stub());
      await target.runAlarm();
    }
    await refused(target.as("ada").send(["ada"]), "UNAVAILABLE", "being restored");
    await restore(target, [], true);

    expect(await everythingIn(target.admin, target.slug)).toEqual(
      await everythingIn(source.admin, source.slug),
    );
    expect((await entriesOf(target)).slice(0, -1)).toEqual(entries);

    // The two go on alike: the same ids, claims, conflicts, holds and expiries.
    for (const project of [source, target]) {
      await project.join("late");
      await project.as("bo").call("finish_task", {
        claim_id: (await project.as("bo").call("claim_task", { queue: "work" })).task.claim_id,
        payload: { ok: true },
      });
      await project.as("bo").reserve(["src/a.ts", "new.ts"]);
    }
    advanceSeconds(7200);
    for (const project of [source, target]) await project.as("ada").inbox();
    expect(await everythingIn(target.admin, target.slug)).toEqual(
      await everythingIn(source.admin, source.slug),
    );
    await untilIdle(target);
  });

  it("goes only into an empty project, in order, from one archive", async () => {
    const [source, other, target] = [
      await projectWith("ada", "bo"),
      await projectWith("ada"),
      await projectWith(),
    ];
    const entries = await entriesOf(source);

    await refused(restore(other, entries), "RESTORE_CONFLICT", "in use");
    await refused(restore(target, entries.slice(1)), "RESTORE_CONFLICT", "Go on from 1");
    expect((await target.call("project_status")).restoring).toBe(false);
    await restore(target, entries.slice(0, 3));
    await refused(restore(target, await entriesOf(other)), "RESTORE_CONFLICT", "another archive");
  });

  it("replaces generated names that did nothing but register", async () => {
    const [source, target] = [await projectWith("ada"), await projectWith()];
    const { name } = await target.call("register_agent", profile);
    await target.call("register_agent", { ...profile, name, task_description: "Looking around" });
    await target.as(name).inbox();

    await restore(target, await entriesOf(source), true);

    expect((await target.call("list_agents")).result).toMatchObject([{ name: "ada" }]);
    await refused(target.as("ada").send([name]), "RECIPIENT_NOT_FOUND");
  });

  it("closes the event stream of a name that it replaces, whose id goes to another", async () => {
    const [source, target] = [await projectWith("ada", "bo"), await projectWith()];
    const { name } = await target.call("register_agent", profile);
    const stream = await listen(target.shared, target.slug, `?agent=${name}`);
    await stream.event({ type: "agent.registered" });

    await restore(target, await entriesOf(source), true);
    await target.as("bo").send(["bo"], { bcc: ["ada"] });

    await eventually(() => expect(stream.closed ?? stream.events[1]).toBeDefined());
    expect(stream).toMatchObject({ closed: 1013, events: [{ agent: name }] });
  });

  it.each([
    ["sent mail", (project, name) => project.as(name).send([name])],
    ["reserved a file", (project, name) => project.as(name).reserve(["a.ts"])],
    [
      "a webhook",
      ({ admin, slug }, agent) =>
        admin.rest("create_webhook", { project_key: slug, url: "https://hooks.example", agent }),
    ],
  ])("keeps a generated name that has %s", async (_, use) => {
    const target = await projectWith();
    await use(target, (await target.call("register_agent", profile)).name);

    await refused(restore(target, []), "RESTORE_CONFLICT", "in use");
  });

  it("refuses an id that is another project's in the index, a far date and an impossible name", async () => {
    const [source, target] = [await projectWith("ada"), await projectWith()];
    await source.ada.send(["ada"]);
    const entries = await entriesOf(source);
    const sent = entries.pop();
    const id = 2 ** 32 + 1;

    for (const change of [
      { data: { ...sent.data, id }, front_matter: { ...sent.front_matter, id } },
      { type: "message.purged", data: { ids: [id], key_id: "key" } },
      { front_matter: { ...sent.front_matter, created: "9999-01-01" } },
      { front_matter: { ...sent.front_matter, to: ["\ud83d"] } },
    ]) {
      await refused(
        restore(target, [...entries, { ...sent, ...change }]),
        "INVALID_ARGUMENT",
        "entry 4",
      );
    }
  });

  it("never lets two messages have one id, though one has no file", async () => {
    const [source, target] = [await projectWith("ada"), await projectWith()];
    await source.ada.send(["ada"]);
    const entries = await entriesOf(source);
    const purged = { ...entries.at(-1), front_matter: undefined };

    await refused(
      restore(target, [...entries, { ...purged, seq: 5 }]),
      "INVALID_ARGUMENT",
      "out of order",
    );
    await refused(restore(target, entries.with(-1, purged), true), "INVALID_ARGUMENT", "cut short");
  });

  it("names the entry of a damaged archive, and stores none of its chunk", async () => {
    const [source, target] = [await projectWith("ada"), await projectWith()];
    await source.ada.send(["ada"], { attachments: [{ name: "a", text: "a" }] });
    const entries = await entriesOf(source);
    const withEntry = (change) => restore(target, entries.with(2, { ...entries[2], ...change }));

    await refused(restore(target, entries), "NOT_FOUND", "Log entry 4");
    await refused(
      withEntry({ type: "agent.teleported" }),
      "INVALID_ARGUMENT",
      "Update this server",
    );
    await refused(withEntry({ data: {} }), "INVALID_ARGUMENT", "Log entry 3");
    await refused(
      withEntry({ data: { ...entries[2].data, agent: "postmaster" } }),
      "INVALID_ARGUMENT",
      "Log entry 3",
    );
    expect((await target.call("list_agents")).result).toEqual([]);
  });
});

describe("mail that is dated years ahead", () => {
  const DAY_SECONDS = 24 * 3600;
  const YEARS_MS = 3e11;

  /** Three messages that were restored two days ago, and one that was sent today. */
  async function restoredProject(change = (_entry) => {}) {
    stopClock();
    const [source, target] = [await projectWith("ada"), await projectWith()];
    for (const _ of [1, 2, 3]) await source.ada.send(["ada"]);
    const entries = await entriesOf(source);
    entries.forEach(change);
    advanceSeconds(DAY_SECONDS);
    await restore(target, entries, true);
    advanceSeconds(2 * DAY_SECONDS);
    await target.as("ada").send(["ada"]);
    await untilIdle(target);
    return target;
  }

  async function agesInDays(project) {
    const { result } = await project.as("ada").call("fetch_inbox", { after_id: 0 });
    return result.map(({ created_ts }) =>
      Math.floor((Date.now() + 1000 - Date.parse(created_ts)) / 1000 / DAY_SECONDS),
    );
  }

  async function expectRightDates(project) {
    await project.as("ada").send(["ada"]);
    const copy = await projectWith();
    await restore(copy, await entriesOf(project), true);
    for (const each of [project, copy]) {
      const admin = (name, args) => each.admin.rest(name, { project_key: each.slug, ...args });
      expect(await agesInDays(each)).toEqual([3, 2, 2, 0, 0]);
      expect((await admin("search_messages", { query: "body before:1d" })).result).toHaveLength(3);
      expect((await admin("purge_old_messages", { max_age_days: 1 })).messages_affected).toBe(3);
    }
  }

  it("gets the time of its restore", async () => {
    const project = await restoredProject((entry) => {
      if (!(entry.front_matter?.id > 1)) return;
      entry.ts = new Date(Date.parse(entry.ts) + YEARS_MS + entry.seq).toISOString();
      entry.front_matter.created = entry.ts;
    });
    await expectRightDates(project);
  });

  it("is mended when a project that already has it wakes", async () => {
    const project = await restoredProject();
    await runInDurableObject(project.stub(), (_, { storage: { sql } }) => {
      sql.exec("update messages set createdAtUs = createdAtUs + ? where id > 1", YEARS_MS * 1000);
      const imported = "type = 'message.sent' and data ->> 'id' in (2, 3)";
      sql.exec(`update events set atMs = atMs + ? where ${imported}`, YEARS_MS);
    });
    await evictDurableObject(project.stub());
    await expectRightDates(project);
  });

  it("is not made up by a clock that has jumped back", async () => {
    const project = await restoredProject();
    const nowMs = Date.now();
    vi.setSystemTime(nowMs - YEARS_MS);
    await evictDurableObject(project.stub());
    await project.as("ada").inbox();
    vi.setSystemTime(nowMs);
    expect(await agesInDays(project)).toEqual([3, 3, 3, 0]);
  });
});
