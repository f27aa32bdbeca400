import { encode } from "gpt-tokenizer";
import { describe, expect, it } from "vitest";
import { advanceSeconds, ids, projectWith, range, refused, stopClock } from "../support/api.ts";
import { briefly } from "../support/brief.ts";

const pinsOf = async (project, args = {}) => (await project.call("list_pins", args)).result;

describe("pins", () => {
  it("are in every briefing, the last pinned first, until unpinned", async () => {
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const early = await ada.send(["bo"], { subject: "Use pnpm" });
    const later = await ada.send(["bo"], { subject: "No default exports", pinned: true });
    await bo.call("pin_message", { message_id: early.id });

    expect(await pinsOf(project)).toMatchObject([
      { id: early.id, pinned_by: "bo" },
      { id: later.id, pinned_by: "ada" },
    ]);
    await project.join("cy");
    const asCy = briefly(project, "cy");
    expect(await asCy("get_briefing")).toMatch(/#1 ada: "Use pnpm"\n.*"No default exports"/);
    expect(await asCy("get_message", { message_id: early.id })).toContain("pinned");

    await bo.call("pin_message", { message_id: later.id, pinned: false });
    expect(await asCy("get_briefing")).not.toContain("exports");
  });

  it("keep a briefing short however many there are", async () => {
    const project = await projectWith("ada");
    const subject = (at) => `${at} ${crypto.randomUUID().repeat(5)}`;
    await project.ada.sendBatch(
      range(100).map((at) => ({ to: "ada", subject: subject(at), body_md: "", pinned: true })),
    );
    const text = await briefly(project, "ada")("get_briefing");

    expect(text).toMatch(/#100 .*\d\d more/s);
    expect(encode(text).length).toBeLessThan(600);
    const { next } = await project.call("list_pins", { limit: 99 });
    expect(ids(await pinsOf(project, next))).toEqual([1]);
  });

  it("of the overseer are not an agent's to remove", async () => {
    const project = await projectWith("ada");
    const { id: message_id } = await project.ada.send(["ada"], { pinned: true });
    const overseer = project.as("overseer", project.admin);
    await overseer.call("pin_message", { message_id });

    await refused(project.ada.call("pin_message", { message_id, pinned: false }), "FORBIDDEN");
    await overseer.call("pin_message", { message_id, pinned: false });
    expect(await pinsOf(project)).toEqual([]);
  });

  it("wait for delayed mail, outlast a purge and end with a redaction", async () => {
    stopClock();
    const project = await projectWith("ada");
    const asAdmin = (name, args) =>
      project.admin.rest(name, { project_key: project.slug, ...args });
    await project.ada.send(["ada"], { pinned: true, delay_seconds: 60 });
    expect(await pinsOf(project)).toEqual([]);
    advanceSeconds(60);
    expect(ids(await pinsOf(project))).toEqual([2]);

    advanceSeconds(3 * 86_400);
    await asAdmin("purge_old_messages", { max_age_days: 1, dry_run: false });
    expect(ids(await pinsOf(project))).toEqual([2]);
    await asAdmin("redact_message", { message_id: 2 });
    expect(await pinsOf(project)).toEqual([]);
  });
});

describe("the list of threads", () => {
  it("has the latest first, with its participants and no bcc", async () => {
    const project = await projectWith("ada", "bo", "cy", "dee");
    const { ada, bo } = project;
    await ada.send(["bo"], { subject: "Plan", bcc: ["dee"] });
    await ada.send(["cy"], { subject: "Ticket", thread_id: "bd-1" });
    await ada.send(["bo"], { subject: "Alone" });
    await bo.reply(1, { cc: ["cy"] });
    await ada.send(["bo"], { thread_id: "bd-1", delay_seconds: 600 });

    expect((await project.call("list_threads")).result).toMatchObject([
      { thread_id: "1", subject: "Plan", message_count: 2, participants: ["ada", "bo", "cy"] },
      { thread_id: "3", subject: "Alone", message_count: 1, last_id: 3 },
      { thread_id: "bd-1", message_count: 1, participants: ["ada", "cy"], last_from: "ada" },
    ]);
  });

  it("pages through each thread once while old ones get new mail", async () => {
    const { ada, call } = await projectWith("ada");
    await ada.sendBatch(
      range(30).map((at) => ({ to: "ada", subject: "S", body_md: "", thread_id: `t${at % 10}` })),
    );
    const seen = [];
    for (let page = { has_more: true }; page.has_more; ) {
      page = await call("list_threads", { limit: 3, ...page.next });
      seen.push(...page.result.map(({ thread_id }) => thread_id));
      await ada.send(["ada"], { thread_id: "t0" });
    }

    expect(seen).toEqual(range(10).map((at) => `t${9 - at}`));
  });
});
