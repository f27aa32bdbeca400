import { evictDurableObject } from "cloudflare:test";
import { describe, expect, it } from "vitest";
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
