import { evictDurableObject } from "cloudflare:test";
import { describe, expect, it } from "vitest";
import { advanceSeconds, nextAlarm, projectWith, refused, stopClock } from "../support/api.ts";
import { openSession, passMinutes } from "../support/sessions.ts";

async function team(...names) {
  stopClock();
  const project = await projectWith("holder");
  const sessions = { project, holder: project.holder };
  for (const agent_name of names) {
    sessions[agent_name] = await openSession(project, { agent_name, name_is: "chosen" });
  }
  return sessions;
}

describe("a reserved file", () => {
  it("is refused every time, and its holder is told once", async () => {
    const { project, holder, ada } = await team("ada");
    await holder.reserve(["src/**"]);
    for (const path of ["src/a.ts", "src/a.ts", "src/b.ts"]) {
      expect(await ada.edit(path)).toMatchObject({ agent: "holder", paths: [path] });
    }
    await ada.tool("file_reservation_paths", { agent_name: "ada", paths: ["src/c.ts"] });
    expect(await holder.inbox()).toMatchObject([
      { from: "postmaster", subject: expect.stringContaining("ada is waiting for src/a.ts") },
    ]);
    expect((await project.call("list_refusals")).result).toHaveLength(3);
  });

  it("wakes only the first in line when it is free, and the next when that one is done", async () => {
    const { holder, ada, bo, cy } = await team("ada", "bo", "cy");
    await holder.reserve(["a.ts"]);
    for (const session of [ada, bo, cy]) await session.edit("a.ts");
    await ada.call("update_session", { prompted: true });
    await holder.release();

    await bo.stream.event({ session_id: bo.id });
    expect((await bo.news("waking")).notices).toEqual([expect.stringContaining("a.ts is free")]);
    for (const session of [ada, cy])
      expect(await session.news("waking")).toMatchObject({ wakes: false });
    expect((await ada.news()).notices).toHaveLength(1);
    await bo.edit("a.ts");
    expect((await cy.news()).notices).toEqual([]);
    await bo.commit("a.ts");
    expect(await cy.news("waking")).toMatchObject({ wakes: true, notices: [expect.any(String)] });
  });

  it("keeps a session's place in line while its machine sleeps, and holds nobody up for it", async () => {
    const { project, holder, ada, bo } = await team("ada", "bo");
    await holder.reserve(["a.ts", "b.ts"]);
    for (const path of ["a.ts", "b.ts"]) await ada.edit(path);
    await bo.edit("b.ts");
    await passMinutes(3, bo);
    expect((await project.call("list_refusals")).result).toMatchObject([{ agent: "bo" }]);
    await holder.release({ paths: ["b.ts"] });
    expect(await bo.news("waking")).toMatchObject({ wakes: true });
    await bo.edit("b.ts");

    const back = await openSession(project, { session_id: ada.id, agent_name: "ada" });
    await holder.release();
    expect((await back.news("waking")).notices).toEqual([expect.stringContaining("a.ts is free")]);
  });

  it("wakes nobody after an hour, and tells a refused request when all its files are free", async () => {
    const { holder, ada } = await team("ada");
    await holder.reserve(["a.ts", "b.ts"], { ttl_seconds: 7200 });
    await ada.tool("file_reservation_paths", { agent_name: "ada", paths: ["a.ts", "b.ts"] });
    await holder.release({ paths: ["a.ts"] });
    expect((await ada.news()).notices).toEqual([]);
    await passMinutes(61, ada);
    await holder.release();
    expect(await ada.news()).toMatchObject({
      wakes: false,
      notices: ["You can reserve a.ts, b.ts now."],
    });
  });

  it("is taken over only from a holder whose session has ended, who is told", async () => {
    const { project, holder, ada } = await team("ada");
    const bo = await project.join("bo");
    await holder.reserve(["script.ts"]);
    await ada.tool("file_reservation_paths", { agent_name: "ada", paths: ["src/**"] });
    const take = (...paths) => bo.reserve(paths, { take_over: true });
    expect((await take("src/a.ts")).conflicts[0].holders[0]).not.toHaveProperty("session_ended");

    await ada.end();
    expect((await bo.reserve(["src/a.ts"])).conflicts).toMatchObject([
      { holders: [{ session_ended: true }] },
    ]);
    expect((await take("src/a.ts", "script.ts")).conflicts).toHaveLength(2);
    expect((await take("src/a.ts")).granted).toHaveLength(1);
    const back = await openSession(project, { agent_name: "ada" });
    expect(back.briefing.reservations).toEqual([]);
    expect((await back.news()).notices).toEqual([expect.stringContaining("bo took over src/**")]);
    expect(await project.as("ada").inbox({ unread_only: true })).toEqual([]);
  });

  it("is not taken over along with a file that is being edited, or that a program holds", async () => {
    const { holder, ada, bo, cy } = await team("ada", "bo", "cy");
    await ada.tool("file_reservation_paths", { agent_name: "ada", paths: ["left.ts"] });
    await ada.end();
    await bo.edit("busy.ts");
    await holder.reserve(["port://1"], { tied: true });

    const asked = { agent_name: "cy", paths: ["left.ts", "busy.ts"], take_over: true };
    expect((await cy.tool("file_reservation_paths", asked)).conflicts).toMatchObject([
      { path: "left.ts" },
      { path: "busy.ts", editors: ["bo"] },
    ]);
    const tied = await holder.reserve(["left.ts", "port://1"], { tied: true, take_over: true });
    expect(tied.conflicts).toHaveLength(2);
  });

  it("is named once in a refusal, though the reservation covers two of its names", async () => {
    const { holder, ada } = await team("ada");
    await holder.reserve(["src/**"]);
    const file = { path: "src/a.ts", other_names: ["src/link.ts"], checkout: "checkout-1" };

    const { reserved } = await ada.call("check_edit", { files: [{ ...file, stamp: "1" }] });
    expect(reserved).toMatchObject([{ paths: ["src/a.ts"] }]);
  });
});

describe("another session's uncommitted edit", () => {
  it("goes to exactly one of two that ask together, and binds only sessions in that checkout", async () => {
    const { project, holder, ada, bo } = await team("ada", "bo");
    const refusals = await Promise.all([ada.edit("a.ts"), bo.edit("a.ts")]);
    expect(refusals.filter(Boolean)).toHaveLength(1);
    const elsewhere = await openSession(project, { checkout: "checkout-2" });
    expect(await elsewhere.edit("a.ts")).toBeUndefined();
    expect((await holder.reserve(["a.ts"])).granted).toHaveLength(1);
  });

  it("is refused while its owner works, even under one name, and survives the object's sleep", async () => {
    const { project, ada } = await team("ada");
    const twin = await openSession(project, { agent_name: "ada", name_is: "chosen" });
    await ada.edit("a.ts");
    await evictDurableObject(project.stub());
    for (const _ of [1, 2])
      expect(await twin.edit("b.ts", "a.ts")).toMatchObject({ path: "a.ts", at_work: true });
    // The refused call took none of its files.
    expect(await ada.edit("b.ts")).toBeUndefined();
    await ada.commit("a.ts");
    expect(await twin.edit("a.ts")).toBeUndefined();
  });

  it.each([
    ["idle", ({ ada }) => ada.rest()],
    ["offline", ({ ada }) => ada.end()],
    ["5 minutes on", ({ ada, bo }) => passMinutes(5, ada, bo)],
    [
      "waiting for this session",
      async ({ ada, bo }) => [await bo.edit("b.ts"), await ada.edit("b.ts")],
    ],
  ])("is refused once if its owner is %s, who then hears of it", async (_, change) => {
    const sessions = await team("ada", "bo");
    const { project, ada, bo } = sessions;
    await ada.edit("a.ts");
    await change(sessions);
    expect(await bo.edit("a.ts")).toMatchObject({ agent: "ada", at_work: false });
    expect(await bo.edit("a.ts")).toBeUndefined();
    expect(await bo.edit("a.ts")).toBeUndefined();
    expect(await project.as("ada").inbox()).toEqual([]);
    const notices = [{ agent: "ada", act: "edit", items: ["a.ts"] }];
    await bo.call("settle_edits", { checkout: "checkout-1", notices });
    expect(await project.as("ada").inbox()).toMatchObject([
      { importance: "low", subject: expect.stringContaining("bo went on to edit a.ts") },
    ]);
  });

  it("is still its agent's in a later session that began in another worktree", async () => {
    const { project, ada } = await team("ada");
    await ada.edit("a.ts");
    await ada.end();
    const resumed = await openSession(project, { agent_name: "ada", checkout: "checkout-2" });
    const files = [{ path: "a.ts", checkout: "checkout-1", stamp: "later" }];
    expect(await resumed.call("check_edit", { files })).toMatchObject({ edited: [] });
  });

  it("keeps a reservation in its checkout waiting, until its session gives it up", async () => {
    const { project, ada, bo } = await team("ada", "bo");
    const elsewhere = await openSession(project, { checkout: "checkout-2" });
    await ada.edit("src/a.ts", "b.ts");
    expect(await elsewhere.tool("file_reservation_paths", { paths: ["b.ts"] })).toMatchObject({
      conflicts: [],
    });
    expect(await bo.tool("file_reservation_paths", { paths: ["src/**"] })).toMatchObject({
      granted: [],
      conflicts: [{ path: "src/**", editors: ["ada"] }],
    });

    expect(await ada.tool("release_file_reservations")).not.toHaveProperty("edits_given_up");
    const released = await ada.tool("release_file_reservations", { paths: ["src/a.ts"] });
    expect(released).toEqual({ released: 0, released_at: expect.any(String), edits_given_up: 1 });
    expect((await bo.news()).notices.join()).toContain("You can reserve src/** now.");
    expect(await bo.edit("src/a.ts")).toBeUndefined();
  });

  it("can't be ended by a key that is bound to another agent", async () => {
    const { project, ada, bo } = await team("ada", "bo");
    const eve = await openSession(project, {}, await project.key({ agent: "eve" }));
    await ada.edit("a.ts");
    const gone = [{ path: "a.ts", stamp: `${ada.id} a.ts` }];
    await eve.call("settle_edits", { checkout: "checkout-1", gone, reverted: ["a.ts"] });
    expect(await bo.edit("a.ts")).toMatchObject({ agent: "ada", at_work: true });
    await ada.end();
    await eve.call("settle_edits", { checkout: "checkout-1", proof: "a guess", gone });
    expect((await bo.call("list_edits", { checkout: "checkout-1" })).others).toHaveLength(1);
  });

  it("frees the session that waits after 5 minutes, with no call to prompt it", async () => {
    const { project, ada, bo } = await team("ada", "bo");
    await ada.edit("a.ts");
    await bo.edit("a.ts");
    await passMinutes(4, ada, bo);
    expect(bo.stream.events).toEqual([]);
    while (bo.stream.events.length === 0 && (await project.alarmAt())) await nextAlarm(project);
    expect((await bo.news("waking")).notices).toEqual([
      expect.stringContaining("ada has uncommitted"),
    ]);
    expect(await bo.edit("a.ts")).toBeUndefined();
  });

  it("is its agent's again after a restart, and is forgotten after a week", async () => {
    const { project, ada } = await team("ada");
    await ada.edit("a.ts");
    await ada.end();
    const back = await openSession(project, { agent_name: "ada" });
    expect(back.briefing.editing).toEqual(["a.ts"]);
    await back.end();
    advanceSeconds(8 * 86_400);
    await refused(back.edit("a.ts"), "NOT_FOUND");
    expect(await (await openSession(project)).edit("a.ts")).toBeUndefined();
  });

  it("is shared between a parent and its sub-agents, who are kept from each other's", async () => {
    const { ada, bo } = await team("ada", "bo");
    const [one, two] = [await ada.child(), await ada.child()];
    await ada.edit("parent.ts");
    await one.edit("one.ts");
    await one.tool("file_reservation_paths", { agent_name: one.name, paths: ["held.ts"] });
    expect(await two.edit("parent.ts")).toBeUndefined();
    for (const path of ["one.ts", "held.ts"])
      expect(await two.edit(path)).toMatchObject({ agent: one.name });

    await one.end();
    expect(await bo.edit("one.ts")).toMatchObject({ agent: "ada", at_work: true });
    expect(await two.edit("held.ts")).toMatchObject({ agent: one.name });
    expect(await two.edit("one.ts")).toBeUndefined();
    expect(await ada.edit("held.ts")).toBeUndefined();
  });
});
