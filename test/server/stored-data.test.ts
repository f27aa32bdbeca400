import { readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import {
  answersOf,
  connect,
  filesOf,
  KEYED_KEY,
  KEYED_SEND,
  openCopy,
  PROJECT,
} from "../stored-data/fixture.ts";
import { Clone } from "../support/git.ts";
import type { TestServer } from "../support/server.ts";

const formats = readdirSync(dirname(filesOf("1").data)).flatMap(
  (name) => /^format-(\d+)\.tar\.gz$/.exec(name)?.[1] ?? [],
);

// The tests share one server, and those that write come last.
describe.each(formats)("a data folder of format %s", (format) => {
  const { given, shown } = JSON.parse(readFileSync(filesOf(format).answers, "utf8"));
  let server: TestServer;
  const call = (name, args, token?) =>
    connect(server, token).rest(name, { project_key: PROJECT, ...args });

  beforeAll(async () => {
    server = await openCopy(format);
  });
  afterAll(() => server.dispose());

  it("gives a whole workspace search before any project has woken", async () => {
    const { result } = await connect(server).rest("search_workspace", { query: "needles" });

    expect(result).toMatchObject([{ project: PROJECT }]);
  });

  it("shows all that it did when written, in the API, in search and in a git clone", async () => {
    expect(shown.project.search.length).toBeGreaterThan(0);
    expect(shown.status).toMatchObject({ history: { lag_events: 0 }, archive: { lag_events: 0 } });

    // A later version may add fields.
    expect(await answersOf(server)).toMatchObject(shown);
  });

  it("has its attachments and its checkouts' aliases", async () => {
    const [{ sha256 }] = shown.project.thread[0].attachments;

    expect(Buffer.from(await call("download_attachment", { sha256 })).toString()).toBe(given.file);
    expect(await call("project_status", { project_key: "/srv/checkout" })).toMatchObject({
      id: shown.projects.at(-1).id,
    });
  });

  it("honours its keys", async () => {
    const inbox = (token) => call("fetch_inbox", { agent_name: "cy" }, token);

    expect(server.agentKey).toBe(given.agentKey);
    expect((await inbox(given.bound.token)).result).toHaveLength(shown.project["cy inbox"].length);
    await expect(inbox(given.agentKey)).rejects.toMatchObject({ code: "FORBIDDEN" });
    await expect(inbox(given.revoked.token)).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  });

  it("answers a retry from its receipts", async () => {
    expect(await call("send_message", KEYED_SEND)).toMatchObject(given.sent);
    expect(await connect(server).rest("create_key", KEYED_KEY)).toMatchObject(given.bound);
  });

  it("still enforces its reservations, types and claims, and delivers its held mail", async () => {
    const finish = (payload) =>
      call("finish_task", { agent_name: "bo", claim_id: given.claimId, payload });

    expect(
      await call("file_reservation_paths", { agent_name: "bo", paths: ["src/new.ts"] }),
    ).toMatchObject({ conflicts: [{ holders: [{ agent: "ada", path_pattern: "src/**" }] }] });
    await expect(finish({})).rejects.toMatchObject({ code: "INVALID_PAYLOAD" });
    await finish({ ok: true });
    await call("register_agent", { name: "late", program: "test", model: "none" });
    expect((await call("fetch_inbox", { agent_name: "late" })).result).toHaveLength(1);
  });

  it("takes new mail into the same index and the same git history", async () => {
    const mail = { sender_name: "ada", to: ["bo", "zed@other"], subject: "New", body_md: "needle" };
    const { id } = await call("send_message", mail);

    expect(id).toBeGreaterThan(given.sent.id);
    expect((await call("search_messages", { query: "needle" })).result).toHaveLength(2);
    const { result } = await call("fetch_inbox", { project_key: "other", agent_name: "zed" });
    expect(result[0]).toMatchObject({ subject: "New" });
    const clone = new Clone(connect(server), PROJECT);
    await clone.fetch();
    expect(clone.commits.slice(1).map((commit) => commit.id)).toContain(shown.head);
  });
});
