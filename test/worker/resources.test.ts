import { describe, expect, it } from "vitest";
import {
  advanceSeconds,
  client,
  ids,
  keyFor,
  projectWith,
  range,
  refused,
  root,
  unique,
} from "../support/api.ts";
import { rpc } from "../support/requests.ts";
import { blocksOf, read } from "../support/resources.ts";

const BOXES = `inbox outbox mailbox mailbox-with-commits views/urgent-unread views/ack-required
  views/acks-stale views/ack-overdue`.split(/\s+/);

const idsAt = async (connection, path) => ids((await read(connection, path)).messages);

describe("resources", () => {
  it("has a template for each, and each can be read with a read key", async () => {
    const { ada, slug, key } = await projectWith("ada");
    await ada.send(["ada"]);
    const reader = await key({ role: "read" });
    const body = rpc("resources/templates/list");
    const { result } = await (await reader.http("/mcp", { method: "POST", body })).json();
    const values = { agent: "ada", id: "1" };

    expect(result.resourceTemplates).toHaveLength(15);
    for (const { uriTemplate } of result.resourceTemplates) {
      const uri = uriTemplate
        .replace(/\{\?.*/, "")
        .replace(/\{(\w+)\}/, (_, name) => values[name] ?? slug);
      expect(await blocksOf(reader, `${uri}?format=json&unknown=1`)).toHaveLength(1);
    }
  });

  it("shows one inbox by tool, resource, REST and unread count", async () => {
    const { ada, bo, shared, slug, path } = await projectWith("ada", "bo");
    for (const _ of range(3)) await ada.send(["bo"]);
    const box = await read(shared, `inbox/BO?project=${path}&include_bodies=1`);
    const { agents } = await read(shared, `agents/${encodeURIComponent(path)}`);

    expect(box).toMatchObject({ project: path, agent: "bo", count: 3 });
    expect(box.messages).toMatchObject(await bo.inbox({ include_bodies: true }));
    expect(ids((await bo.tool("fetch_inbox")).structuredContent.result)).toEqual(ids(box.messages));
    expect(await idsAt(shared, `mailbox/bo?project=${slug}`)).toEqual([3, 2, 1]);
    expect(agents.find(({ name }) => name === "bo").unread_count).toBe(3);
  });

  it("names the URI of the next page", async () => {
    const { ada, shared } = await projectWith("ada");
    for (const _ of range(3)) await ada.send(["ada"]);
    const [{ next_uri, ...first }, ...others] = await blocksOf(shared, "outbox/ada?limit=2");

    expect(others).toEqual([]);
    expect(ids(first.messages)).toEqual([3, 2]);
    expect(await blocksOf(shared, next_uri)).toMatchObject([
      { messages: [{ id: 1, to: ["ada"] }] },
    ]);
  });

  it("filters by urgency, acknowledgement and age", async () => {
    const { ada, bo, shared } = await projectWith("ada", "bo");
    for (const _ of range(3)) await ada.send(["bo"], { ack_required: true, importance: "high" });
    await bo.call("acknowledge_message", { message_id: 1 });
    await bo.call("mark_message_read", { message_id: 2 });
    advanceSeconds(2000);
    await ada.send(["bo"], { ack_required: true });

    expect(await idsAt(shared, "views/urgent-unread/bo")).toEqual([3]);
    expect(await idsAt(shared, "views/ack-required/bo")).toEqual([4, 3, 2]);
    expect(await blocksOf(shared, "views/acks-stale/bo")).toMatchObject([
      {
        ttl_seconds: 1800,
        messages: [
          { id: 2, age_seconds: 2000 },
          { id: 3, read_at: null },
        ],
      },
    ]);
    expect(await idsAt(shared, "views/ack-overdue/bo")).toEqual([]);
    expect(await idsAt(shared, "views/ack-overdue/bo?ttl_minutes=0")).toEqual([2, 3]);
    await refused(read(shared, "views/acks-stale/bo?ttl_seconds=soon"), "INVALID_ARGUMENT");
  });

  it("lists ended reservations too, and marks those of an idle holder", async () => {
    const { ada, bo, shared, slug } = await projectWith("ada", "bo");
    await ada.reserve(["a.ts", "b.ts"]);
    await ada.release({ paths: ["a.ts"] });
    advanceSeconds(1900);
    await bo.reserve(["c.ts"]);

    expect(await read(shared, `file_reservations/${slug}`)).toMatchObject([
      { id: 1, stale: false, released_ts: expect.any(String) },
      { id: 2, stale: true, stale_reasons: ["agent_inactive>1800s"] },
      { id: 3, stale: false, stale_reasons: ["agent_recently_active"] },
    ]);
    expect(ids(await read(shared, `file_reservations/${slug}?active_only=true`))).toEqual([2, 3]);
    expect((await read(shared, `agents/${slug}`)).agents[0].name).toBe("bo");
  });

  it.each([
    ["config/environment", "health_check"],
    ["tooling/directory", "tools/list"],
    ["tooling/schemas", "tools/list"],
    ["tooling/metrics", "project_status"],
    ["tooling/locks", "list_file_reservations"],
    ["tooling/capabilities/ada", "health_check"],
    ["tooling/recent/60", "list_events"],
    ["product/shop", "search_workspace"],
    ["inbox/", "resources/templates/list"],
    ["test://other", "resources/templates/list"],
  ])("says what to use in place of %s", async (path, fragment) => {
    await refused(read(root, path), "NOT_FOUND", fragment);
  });

  it("refuses bad input as the caller's fault", async () => {
    const { shared } = await projectWith("ada");
    const paths = `inbox/ada?limit=0 inbox/ada?since_ts=soon inbox/ada?format=toon inbox/%ff%
      message/x thread/a%20b project/YOUR_PROJECT project/%20 project/${"a".repeat(600)}`;

    for (const path of paths.split(/\s+/)) {
      await expect(read(shared, path), path).rejects.toMatchObject({
        code: expect.stringMatching(/INVALID_ARGUMENT|LIMIT_EXCEEDED/),
        rpcCode: -32602,
      });
    }
  });
});

describe("a URI without a project", () => {
  it("means the one project that has the agent, message or thread", async () => {
    const project = await projectWith("ada", "bo");
    const { shared, path } = project;
    const other = await project.sibling("other", "ada");
    await project.ada.send(["bo"], { thread_id: "both" });
    await other.ada.send(["ada"], { thread_id: "both" });
    await other.ada.send(["ada"], { thread_id: "there" });

    expect((await read(shared, "inbox/bo")).project).toBe(path);
    expect((await read(shared, "thread/there")).project).toBe("other");
    expect((await read(shared, "message/2")).thread_id).toBe("there");
    for (const uri of ["inbox/ada", "thread/both", "message/1"]) {
      await refused(read(shared, uri), "AMBIGUOUS_PROJECT", "'srv-app' and 'other'");
    }
    await refused(read(shared, "inbox/cy"), "NOT_FOUND", "Agent 'cy' not found");
    await refused(read(shared, "message/9"), "NOT_FOUND", "Message '9' not found");
    const pinned = client(shared.token, { "x-agent-mail-project": "other" });
    expect((await read(pinned, "inbox/ada")).project).toBe("other");
    expect((await read(await project.key({}), "inbox/ada")).project).toBe(path);
  });

  it("is refused when there are too many projects to look in", async () => {
    const project = await projectWith("ada");
    for (const index of range(20)) await project.sibling(`p${index}`);

    await refused(read(project.shared, "inbox/ada"), "AMBIGUOUS_PROJECT", "?project=");
  });
});

describe("access", () => {
  it("opens a box only to a key that may act as its agent", async () => {
    const { shared, admin, key } = await projectWith("ada", "bo");
    const [adas, bos] = [await key({ agent: "ada" }), await key({ agent: "bo" })];

    for (const box of BOXES) {
      for (const other of [shared, bos]) await refused(read(other, `${box}/ada`), "FORBIDDEN");
      await refused(read(shared, `${box}/overseer`), "FORBIDDEN");
      for (const own of [adas, admin]) expect((await read(own, `${box}/ada`)).agent).toBe("ada");
    }
  });

  it("keeps a key to its project and its workspace", async () => {
    const project = await projectWith("ada");
    await (await project.sibling("other", "cy")).cy.send(["cy"]);
    const scoped = await project.key({ role: "admin" });
    const stranger = await keyFor({ workspace: unique("ws"), role: "admin" });
    const paths = [
      ...["project", "agents", "file_reservations", "identity"].map((name) => `${name}/other`),
      ...[...BOXES.map((box) => `${box}/cy`), "message/1", "thread/1"].map(
        (uri) => `${uri}?project=other`,
      ),
    ];

    for (const path of paths) {
      await refused(read(scoped, path), "FORBIDDEN");
      await refused(read(stranger, path), "NOT_FOUND");
    }
    for (const key of [scoped, stranger]) await refused(read(key, "inbox/cy"), "NOT_FOUND");
    expect(await read(scoped, "projects")).toMatchObject([{ slug: project.slug }]);
  });

  it("shows a bcc name only to the sender", async () => {
    const { ada, shared } = await projectWith("ada", "bo", "hidden");
    await ada.send(["bo"], { bcc: ["hidden"], ack_required: true, importance: "urgent" });

    for (const path of [...BOXES.map((box) => `${box}/bo`), "message/1", "thread/1"]) {
      expect(JSON.stringify(await read(shared, path))).not.toContain("hidden");
    }
    expect((await read(shared, "outbox/ada")).messages[0].bcc).toEqual(["hidden"]);
  });
});
