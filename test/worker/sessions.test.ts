import { countTokens } from "gpt-tokenizer";
import { describe, expect, it } from "vitest";
import { briefingText } from "../../contract/briefing-text.ts";
import {
  advanceSeconds,
  profile,
  projectWith,
  range,
  refused,
  rowsUsed,
  stopClock,
  untilIdle,
} from "../support/api.ts";
import { entriesOf, restore } from "../support/restore.ts";
import { openSession } from "../support/sessions.ts";
import { eventually } from "../support/sockets.ts";

async function roster(project, args) {
  const { result } = await project.call("list_agents", args);
  return Object.fromEntries(result.map(({ name, presence }) => [name, presence]));
}

describe("a session's name", () => {
  it("leaves no trace if it was never used", async () => {
    const project = await projectWith();
    const { last_seq } = await project.call("project_status");
    const session = await openSession(project);
    expect(await roster(project)).toEqual({ [session.name]: "working" });
    await session.end();

    expect(await roster(project, { include_gone: true })).toEqual({});
    expect(await project.call("project_status")).toMatchObject({ last_seq });
  });

  it("lasts once anything refers to it, and is restored with its mail and files", async () => {
    const project = await projectWith("ada");
    const [idle, mailed, handed, editor] = [
      await openSession(project),
      await openSession(project),
      await openSession(project),
      await openSession(project),
    ];
    await editor.edit("a.ts");
    await project.ada.reserve(["b.ts"]);
    await project.ada.call("transfer_file_reservations", { to_agent: handed.name });
    await project.ada.send([mailed.name]);
    for (const session of [idle, mailed, handed, editor]) await session.end();
    const names = ["ada", mailed.name, handed.name, editor.name];
    expect(Object.keys(await roster(project))).toEqual(names);

    const target = await projectWith();
    const squatter = await openSession(target);
    await restore(target, await entriesOf(project), true);
    expect(Object.keys(await roster(target))).toEqual(names);
    expect(await target.as(mailed.name).inbox()).toHaveLength(1);
    await refused(squatter.news(), "NOT_FOUND", "has ended");
  });

  it("is the one left here only while no live session has it", async () => {
    const project = await projectWith();
    const first = await openSession(project, { agent_name: "Ada", name_is: "chosen" });
    const left = { agent_name: "Ada", name_is: "left here" };
    expect((await openSession(project, left)).name).not.toBe("Ada");
    expect((await openSession(project, { ...left, replaces: first.id })).name).toBe("Ada");
  });

  it("is the key's agent, and never one that has a key of its own", async () => {
    const project = await projectWith();
    const bound = await project.key({ agent: "Ada" });
    expect((await openSession(project, { agent_name: "Old" }, bound)).name).toBe("Ada");
    const other = await openSession(project, { agent_name: "Ada", name_is: "chosen" });
    expect(other.name).not.toBe("Ada");
    expect(other.warnings).toEqual([expect.stringContaining("key of its own")]);
    await refused(
      bound.rest("take_news", { project_key: project.slug, session_id: other.id }),
      "NOT_FOUND",
    );
  });

  it("is supplied by the connection, and starting again gives the same agent", async () => {
    const project = await projectWith("bo");
    const session = await openSession(project);
    const call = async (tool, args) => (await session.bridge().tool(tool, args)).structuredContent;
    expect((await call("macro_start_session", {})).agent).toMatchObject({
      name: session.name,
      program: "test",
    });
    expect(await call("register_agent", {})).not.toHaveProperty("warnings");
    await call("send_message", { to: ["bo"], subject: "Hi", body_md: "Hi" });
    expect(await project.bo.inbox()).toMatchObject([{ from: session.name }]);
    expect((await call("create_agent_identity", {})).name).not.toBe(session.name);
  });

  it("changes with macro_start_session, and gains agents that it acts as", async () => {
    const project = await projectWith("bo", "cy");
    const [session, rival] = [await openSession(project), await openSession(project)];
    const names = () => session.call("watch_news");
    await session.tool("register_agent", { ...profile, name: "Helper" });
    await session.tool("fetch_inbox", { agent_name: "bo" });
    await session.tool("file_reservation_paths", { agent_name: rival.name, paths: ["r.ts"] });
    await session.tool("file_reservation_paths", { agent_name: "cy", paths: ["r.ts"] });
    await refused(
      session.tool("send_message", {
        sender_name: "bo",
        to: ["nobody"],
        subject: "s",
        body_md: "b",
      }),
      "RECIPIENT_NOT_FOUND",
    );
    expect(await names()).toEqual({ agent: session.name, also: [] });

    await session.tool("file_reservation_paths", { agent_name: "Helper", paths: ["h.ts"] });
    expect(await names()).toEqual({ agent: session.name, also: ["Helper"] });
    expect(await session.edit("h.ts")).toBeUndefined();
    await project.bo.send(["Helper"]);
    expect((await session.news()).mail).toMatchObject([{ to: "Helper" }]);

    const { briefing } = await session.tool("macro_start_session", { agent_name: "Backend" });
    expect(briefing).toMatchObject({
      agent: "Backend",
      also: [session.name, "Helper"],
      reservations: ["h.ts"],
      editing: ["h.ts"],
    });
  });
});

describe("presence", () => {
  it("follows the session, and warns whoever mails an agent that has gone", async () => {
    const project = await projectWith("bo");
    const ada = await openSession(project, { agent_name: "ada", name_is: "chosen" });
    await ada.rest();
    expect(await roster(project)).toEqual({ bo: undefined, ada: "idle" });
    expect(await project.bo.send(["ada", "bo"])).not.toHaveProperty("warnings");
    await ada.end();
    expect((await project.bo.send(["ada", "bo"])).warnings).toEqual([
      expect.stringMatching(/^Offline.*: ada\.$/),
    ]);
    expect(await project.as("ada").inbox()).toHaveLength(2);
    expect(await roster(project)).toMatchObject({ ada: "offline" });

    // A script that takes the name over has no session to go by.
    await project.as("ada").reserve(["a.ts"]);
    expect(await roster(project)).toMatchObject({ ada: undefined });
  });

  it("ends seconds after the socket closes, and within two minutes of its going silent", async () => {
    stopClock();
    const project = await projectWith();
    const chosen = (agent_name) => openSession(project, { agent_name, name_is: "chosen" });
    const [killed, blip] = [await chosen("killed"), await chosen("blip"), await chosen("lost")];
    killed.stream.socket.close(1001);
    blip.stream.socket.close(1001);
    await eventually(async () => expect(await project.alarmAt()).toBe(Date.now() + 5000));
    await blip.connect();
    advanceSeconds(6);
    expect(await roster(project)).toEqual({ killed: "offline", blip: "working", lost: "working" });
    advanceSeconds(110);
    expect(await roster(project)).toMatchObject({ lost: "offline" });
  });

  it("leaves the object with no alarm, however many sessions are open", async () => {
    const project = await projectWith();
    for (const _ of range(50)) await openSession(project);
    stopClock();
    await untilIdle(project);
    expect(await project.alarmAt()).toBeNull();
  });

  it("drops those long gone from the roster, unless they hold something or have mail", async () => {
    const project = await projectWith("ada", "bo", "cy");
    await project.ada.send(["bo"]);
    advanceSeconds(8 * 86_400);
    await project.cy.inbox();
    expect(Object.keys(await roster(project))).toEqual(["bo", "cy"]);
    expect(Object.keys(await roster(project, { include_gone: true }))).toEqual(["ada", "bo", "cy"]);
  });
});

describe("news", () => {
  it("comes as a frame, is told once, and leaves out what the session has seen", async () => {
    const project = await projectWith("bo");
    const [session, other] = [await openSession(project), await openSession(project)];
    await project.bo.send([session.name], { subject: "Seen" });
    await session.stream.event({ session_id: session.id });
    await session.tool("fetch_inbox", { agent_name: session.name });
    await project.bo.send([session.name], { subject: "Later", importance: "low" });

    expect(await session.news("waking")).toMatchObject({ mail: [], wakes: false, left: true });
    expect((await session.news()).mail).toMatchObject([{ subject: "Later" }]);
    expect((await session.news()).mail).toEqual([]);
    expect(other.stream.events).toEqual([]);
  });

  it("passes a finished sub-agent's mail to its parent", async () => {
    const project = await projectWith("bo");
    const parent = await openSession(project);
    const child = await parent.child();
    await project.bo.send([child.name]);
    expect((await parent.news()).mail).toEqual([]);
    await child.end();
    expect(await project.bo.send([child.name])).not.toHaveProperty("warnings");
    expect((await parent.news()).mail).toMatchObject([{ to: child.name }, { to: child.name }]);
  });

  it("tells the overseer once of a braked session, whose mail alone still starts a turn", async () => {
    const project = await projectWith("bo");
    const session = await openSession(project);
    const overseer = project.as("overseer", project.admin);
    for (const _ of range(2)) await session.call("update_session", { braked: true });
    expect(await overseer.inbox()).toMatchObject([
      { subject: expect.stringContaining("mail loop") },
    ]);
    await project.bo.send([session.name]);
    expect(await session.news("overseer")).toMatchObject({ mail: [], wakes: true });
    await overseer.send([session.name]);
    expect((await session.news("overseer")).mail).toMatchObject([
      { from: "overseer" },
      { from: "bo" },
    ]);
  });
});

describe("automatic replies", () => {
  async function chain(project, rounds, reply) {
    let { id } = await project.ada.send(["bo"]);
    for (const round of range(rounds)) ({ id } = await reply(id, round));
    return id;
  }
  const automatic = (project, sender_name, message_id, rest = {}) =>
    project.call("reply_automatically", { sender_name, message_id, body_md: "Thanks", ...rest });

  it("stop after 20 in a chain, whoever writes between them, and the overseer hears once", async () => {
    const project = await projectWith("ada", "bo");
    const last = await chain(project, 40, (id, round) =>
      round % 2 ? project.ada.reply(id) : automatic(project, "bo", id),
    );
    await refused(automatic(project, "bo", last), "LOOP_STOPPED");
    expect(await project.as("overseer", project.admin).inbox()).toHaveLength(1);
    const fresh = await project.ada.send(["bo"]);
    expect(await automatic(project, "bo", fresh.id)).toMatchObject({ reply_to: fresh.id });
  });

  it("go on for as long as files change, on either side", async () => {
    const project = await projectWith("ada", "bo");
    await chain(project, 25, (id, round) =>
      automatic(project, round % 2 ? "ada" : "bo", id, { changed_files: round === 10 }),
    );
    const author = await openSession(project, { agent_name: "ada" });
    await chain(project, 44, async (id, round) => {
      if (round % 2 === 0) return automatic(project, "bo", id);
      await author.edit("a.ts");
      return author.tool("reply_message", { message_id: id, body_md: "Fixed" });
    });
    expect(await project.as("overseer", project.admin).inbox()).toEqual([]);
  });
});

describe("the briefing", () => {
  it("says what the agent holds and has claimed, and who is online with what", async () => {
    const project = await projectWith("ada", "bo");
    await project.ada.reserve(["src/api/**"]);
    await project.bo.send(["ada"]);
    const { id } = await project.bo.send(["queue:review"], { subject: "Check it" });
    await project.ada.call("claim_task", { queue: "review" });
    const bo = await openSession(project, { agent_name: "bo", model: "test-model" });
    await bo.tool("register_agent", { task_description: "The parser" });
    await bo.edit("src/parser.ts");

    const { briefing } = await openSession(project, { agent_name: "ada" });
    expect(briefingText(briefing)).toBe(`You are ada. You have 1 unread message.
You hold src/api/**.
You have claimed #${id} "Check it".
Online, with their own words in quotes:
- bo: working, test-model, "The parser", changing src/, has src/parser.ts`);
    expect(await project.ada.call("get_briefing")).toEqual(briefing);
  });

  it.each([
    ["plain", (n) => `src/components/feature${n}/index.ts`],
    ["random", () => crypto.randomUUID()],
    ["foreign", (n) => `𠜎𠜱龘鬱${n}`],
    ["long", (n) => `${"qzxj".repeat(12)}${n}`],
  ])("stays within 600 tokens in a large project with %s words", async (_, word) => {
    const project = await projectWith();
    const sessions = [];
    for (const n of range(14)) {
      const agent_name = `${word(n).replace(/[^\w-]/g, "")}x${n}`;
      const session = await openSession(project, {
        agent_name,
        name_is: "chosen",
        branch: word(n),
        model: word(n),
      });
      const paths = range(30).map((each) => word(100 * n + each));
      await session.tool("register_agent", { task_description: paths.join(" ").slice(0, 900) });
      await session.tool("file_reservation_paths", { agent_name, paths });
      await session.edit(...paths);
      sessions.push(session);
    }
    const [{ name }] = sessions;
    for (const n of range(12)) {
      await project.as(name).send([name, "queue:q"], { subject: word(n) });
      await project.as(name).send([name], { subject: word(n), pinned: true });
      await project.as(name).call("claim_task", { queue: "q" });
    }
    const { briefing } = await sessions[0].tool("macro_start_session");
    expect(briefing).toMatchObject({ online_count: 13, claimed_count: 12, editing_count: 30 });
    // The hooks add their instructions to it.
    expect(countTokens(briefingText(briefing))).toBeLessThan(520);
  });
});

it("writes three rows for a file's first edit, and two for each later one", async () => {
  stopClock();
  const project = await projectWith();
  const session = await openSession(project);
  await session.edit("first.ts");
  expect((await rowsUsed(project, () => session.edit("a.ts"))).written).toBe(3);
  expect((await rowsUsed(project, () => session.edit("a.ts"))).written).toBe(2);
});
