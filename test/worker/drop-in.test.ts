import { describe, expect, it } from "vitest";
import { ids, profile, projectWith, range, refused, rowsUsed } from "../support/api.ts";

const PLAN = `Notes for @bo and @Cy. Not for ops@example.com.
- Use \`src/auth.ts\`, not \`null\` or \`a / b\`
  * [ ] write the tests, @BO
+ [x] agree on names
1. Ship on Friday
TODO: tell the overseer
The next actionable thing is prose.`;

describe("summarize_thread", () => {
  it("quotes bullets, actions, mentions and paths", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    const { id } = await bo.send(["ada"], { body_md: PLAN });
    for (const _ of range(3)) await ada.reply(id, { body_md: "1. Ship on Friday" });
    const { summary, examples } = await ada.call("summarize_thread", {
      thread_id: id,
      include_examples: true,
    });

    expect(summary).toEqual({
      participants: ["ada", "bo"],
      key_points: [
        "Use `src/auth.ts`, not `null` or `a / b`",
        "write the tests, @BO",
        "agree on names",
        "1. Ship on Friday",
      ],
      action_items: [
        "* [ ] write the tests, @BO",
        "+ [x] agree on names",
        "TODO: tell the overseer",
      ],
      total_messages: 4,
      open_actions: 1,
      done_actions: 1,
      mentions: [
        { name: "bo", count: 2 },
        { name: "Cy", count: 1 },
      ],
      code_references: ["src/auth.ts"],
    });
    expect(ids(examples)).toEqual([1, 2, 3]);
  });

  it("takes several threads, and says which it cut short", async () => {
    const { ada } = await projectWith("ada");
    for (const [index, thread_id] of ["a", "a", "b"].entries()) {
      await ada.send(["ada"], { thread_id, body_md: `- point ${index} @ada` });
    }
    const { threads, aggregate } = await ada.call("summarize_thread", {
      thread_id: "a, b,a,unknown",
      per_thread_limit: 1,
    });

    expect(threads.map(({ summary }) => [summary.total_messages, summary.truncated])).toEqual([
      [1, true],
      [1, undefined],
      [0, undefined],
    ]);
    expect(aggregate).toEqual({
      top_mentions: [{ name: "ada", count: 2 }],
      action_items: [],
      key_points: ["point 0 @ada", "point 2 @ada"],
    });
    for (const thread_id of [",", "a,b c"]) {
      await refused(ada.call("summarize_thread", { thread_id }), "INVALID_ARGUMENT", "thread_id");
    }
  });

  it("reads a page's worth at most and stays short, whatever the bodies hold", async () => {
    const { ada } = await projectWith("ada");
    const fills = ["` ", "@a.", " ", "- [ ] x\n", "- x", "a.", "1", "@"];
    for (const index of range(20)) {
      const fill = fills[index % fills.length];
      await ada.send(["ada"], {
        thread_id: "big",
        body_md: `\`${fill.repeat(250_000 / fill.length)}\``,
      });
    }
    const result = await ada.call("summarize_thread", { thread_id: "big" });

    expect(result.summary.truncated).toBe(true);
    expect(result.summary.total_messages).toBeLessThan(20);
    expect(JSON.stringify(result).length).toBeLessThan(10_000);
  });
});

describe("fetch_topic", () => {
  it("lists anyone's mail on a topic, newest first, and a poller's oldest first", async () => {
    const { ada, call } = await projectWith("ada", "bo");
    for (const topic of ["News", "other", "news", "NEWS"]) await ada.send(["bo"], { topic });
    const topic = (args) => call("fetch_topic", { topic_name: "news", ...args });
    const { result } = await topic();

    expect(ids(result)).toEqual([4, 3, 1]);
    expect(result[0].body_md).toBe("Body");
    expect(await topic({ limit: 0 })).toMatchObject({ has_more: true, next: { before_id: 4 } });
    expect(ids((await topic({ since_ts: result[2].created_ts, limit: 1 })).result)).toEqual([3]);
    await refused(topic({ topic_name: "a b" }), "INVALID_ARGUMENT", "Topic");
  });
});

describe("fetch_outbox", () => {
  it("scans a bounded stretch per page, and pages to the end both ways", async () => {
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const batch = range(100).map(() => ({ to: ["bo"], subject: "s", body_md: "" }));
    await ada.send(["bo"]);
    for (const _ of range(100)) await bo.sendBatch(batch);
    await ada.sendBatch(batch.slice(0, 2));
    await bo.sendBatch(batch);
    const pages = async (args) => {
      const { result, has_more, next } = await ada.call("fetch_outbox", args);
      return [ids(result), ...(has_more ? await pages(next) : [])];
    };

    expect(await pages({})).toEqual([[10_003, 10_002], [1]]);
    expect(await pages({ after_id: 0 })).toEqual([[1], [10_002, 10_003]]);
    expect((await rowsUsed(project, () => ada.call("fetch_outbox"))).read).toBeLessThan(10_050);
  });
});

describe("macro_prepare_thread", () => {
  const prepare = ({ call }, args) =>
    call("macro_prepare_thread", { thread_id: "plan", ...profile, ...args });

  it("registers, summarizes and fetches the inbox", async () => {
    const project = await projectWith("ada");
    await project.ada.send(["bo"], { thread_id: "plan", body_md: "- go", hold_seconds: 60 });

    expect(await prepare(project, { agent_name: "bo", include_inbox_bodies: true })).toMatchObject({
      project: { slug: project.slug },
      agent: { name: "bo", resumed: false },
      thread: { total_messages: 1, summary: { key_points: ["go"] }, examples: [{ id: 1 }] },
      inbox: [{ id: 1, body_md: "- go" }],
    });
  });

  it("leaves the roster alone without register_if_missing", async () => {
    const project = await projectWith("ada");
    const existing = (agent_name) =>
      prepare(project, { agent_name, model: "other", register_if_missing: false });

    expect((await existing("ADA")).agent).toMatchObject({ name: "ada", model: profile.model });
    await refused(existing("bo"), "NOT_FOUND", "Agent 'bo' not found");
    await refused(existing(undefined), "INVALID_ARGUMENT", "agent_name");
  });

  it("does not give erased text to a retry", async () => {
    const project = await projectWith("ada");
    const said = { subject: "hunter2", body_md: "- [ ] hunter2 @hunter2 `a/hunter2`" };
    const { id } = await project.ada.send(["ada"], { thread_id: "plan", ...said });
    const first = await prepare(project, { idempotency_key: "k" });
    await project.admin.rest("redact_message", { project_key: project.slug, message_id: id });
    const again = await prepare(project, { idempotency_key: "k" });

    expect(again.agent).toEqual(first.agent);
    expect(JSON.stringify(again)).not.toContain("hunter2");
  });
});

describe("macro_start_session", () => {
  it("makes one agent when a call that met a conflict is retried", async () => {
    const { ada, shared, path } = await projectWith("ada");
    await ada.reserve(["a.ts"]);
    const args = { human_key: path, ...profile, file_reservation_paths: ["a.ts"] };
    const start = () => shared.rest("macro_start_session", { ...args, idempotency_key: "k" });

    expect(await start()).toEqual(await start());
  });
});

describe("macro_file_reservation_cycle", () => {
  it("releases only what it reserved, and nothing after a conflict", async () => {
    const { ada, bo, call } = await projectWith("ada", "bo");
    const cycle = (agent, paths, auto_release) =>
      agent.call("macro_file_reservation_cycle", { paths, auto_release });

    expect((await cycle(ada, ["a.ts"], false)).released).toBeNull();
    expect((await cycle(ada, ["b.ts"], true)).released.released).toBe(1);
    await cycle(bo, ["c.ts"], false);
    expect(await cycle(bo, ["a.ts", "c.ts"], true)).toMatchObject({
      file_reservations: { granted: [] },
      released: null,
      code: "FILE_RESERVATION_CONFLICT",
    });
    expect(ids((await call("list_file_reservations")).result)).toEqual([1, 3]);
  });
});

describe("the guard tools", () => {
  it.each([
    ["/srv/my app", "'/srv/my app'"],
    ["/srv/it's $(x)", "'/srv/it'\\''s $(x)'"],
    ["-", "'./-'"],
    ["~/my app", "~/'my app'"],
    ["C:\\app", "'C:\\app'"],
  ])("quote %s", async (code_repo_path, word) => {
    const { call, shared } = await projectWith();

    expect(await call("install_precommit_guard", { code_repo_path })).toMatchObject({
      hook: "",
      command: `cd ${word} && agent-mail guard install`,
    });
    expect(await shared.mcp("uninstall_precommit_guard", { code_repo_path })).toMatchObject({
      removed: false,
      command: `cd ${word} && agent-mail guard uninstall`,
    });
  });

  it("refuse a path with a line break", async () => {
    const { call } = await projectWith();

    await refused(call("install_precommit_guard", { code_repo_path: "/a\nb" }), "INVALID_ARGUMENT");
  });
});

describe("a recipient that is no agent's name", () => {
  it.each([
    ["claude-code", /program/],
    ["gpt-5", /model/],
    ["ubuntu", /username/],
    ["BackendWorker", /descriptive/],
    ["all", /broadcast/],
    ["bo@example.com", /email/],
  ])("%s is refused in the words that scripts look for", async (name, word) => {
    const { ada } = await projectWith("ada");
    const { message } = await ada.send([name]).catch((error) => error);

    expect(message).toMatch(/^Invalid recipient/);
    expect(message).toMatch(word);
  });

  it("is not held for if it is a placeholder, which could never register", async () => {
    const { ada, call } = await projectWith("ada");
    const request = { from_agent: "ada", to_agent: "<agent>" };

    await refused(
      ada.send(["YOUR_AGENT"], { hold_seconds: 60 }),
      "INVALID_ARGUMENT",
      "placeholder",
    );
    await refused(call("request_contact", request), "INVALID_ARGUMENT", "placeholder");
    await refused(ada.send(["ada"], { sender_name: " " }), "INVALID_ARGUMENT", "cannot be empty");
  });
});
