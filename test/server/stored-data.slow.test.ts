import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { operations } from "../../contract/operations.ts";
import {
  answersOf,
  CHECKOUT,
  connect,
  filesOf,
  KEYED_KEY,
  KEYED_SEND,
  openCopy,
  PROJECT,
  sortedCloneOf,
} from "../stored-data/fixture.ts";
import { breaks, surfaceOf } from "../stored-data/surface.ts";
import { everythingIn } from "../support/busy-project.ts";
import { newUser } from "../support/cli.ts";
import { Clone } from "../support/git.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

const formats = readdirSync(dirname(filesOf("1").data)).flatMap(
  (name) => /^format-(\d+)\.tar\.gz$/.exec(name)?.[1] ?? [],
);

const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));

/** An admin of `server`, with a format's export in their home folder. */
async function adminWithExport({ url, rootToken }: TestServer, format: string) {
  const admin = await newUser({ url, agentKey: rootToken });
  onTestFinished(() => admin.dispose());
  execFileSync("tar", ["-xzf", filesOf(format).export, "-C", admin.home]);
  return admin;
}

it.each(formats)(
  "keeps the routes, arguments and results of the version with format %s",
  (format) => {
    expect(breaks(readJson(filesOf(format).surface), surfaceOf(operations))).toEqual([]);
  },
);

it.each(formats)("restores an export of format %s whole", async (format) => {
  const { given, shown } = readJson(filesOf(format).answers);
  const server = await startTestServer();
  onTestFinished(() => server.dispose());
  const admin = await adminWithExport(server, format);
  const call = (name, args) => connect(server).rest(name, { project_key: PROJECT, ...args });

  const ran = await admin.run(["restore", ...shown.projects.map(({ slug }) => slug)]);

  expect(ran).toMatchObject({ code: 0 });
  // The log has the real deadlines, so what has run out since adds events and notices at the end.
  const { messages, log } = await sortedCloneOf(server);
  expect(messages.slice(0, shown.clone.messages.length)).toEqual(shown.clone.messages);
  expect(log.slice(0, shown.clone.log.length)).toEqual(shown.clone.log);
  const { thread, search, "work dead": dead } = shown.project;
  expect(await everythingIn(connect(server), PROJECT)).toMatchObject({
    thread,
    search: expect.arrayContaining(search.map((hit) => expect.objectContaining(hit))),
    "work dead": expect.arrayContaining(dead.map(({ id }) => expect.objectContaining({ id }))),
  });
  const [{ sha256 }] = thread[0].attachments;
  expect(Buffer.from(await call("download_attachment", { sha256 })).toString()).toBe(given.file);
  expect(await call("project_status", { project_key: "/srv/checkout" })).toMatchObject({
    slug: shown.projects.at(-1).slug,
  });
});

// The tests share one server, and those that write come last.
describe.each(formats)("a data folder of format %s", (format) => {
  const { given, shown } = readJson(filesOf(format).answers);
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

    const answers = await answersOf(server);

    // A later version may add fields, and rank hits in another way.
    for (const { project } of [answers, shown]) project.search.sort((a, b) => a.id - b.id);
    expect(answers).toMatchObject(shown);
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
    const { last_used_ts: _, ...bound } = given.bound;
    expect(await connect(server).rest("create_key", KEYED_KEY)).toMatchObject(bound);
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

  it("brings a clone and an export from that version up to date", async () => {
    const admin = await adminWithExport(server, format);
    const git = (...args: string[]) => admin.git(join(admin.home, PROJECT, "archive"), ...args);
    const key = `http.extraHeader=Authorization: Bearer ${server.rootToken}`;
    const address = `${server.url}/v1/projects/${PROJECT}/archive.git`;
    expect(await git("rev-parse", "HEAD")).toBe(shown.head);

    await git("-c", key, "pull", "--ff-only", address);

    await git("fsck", "--strict");
    expect(await git("diff", "--name-only", shown.head)).toMatch(/^messages.*-new\.md$/m);
    expect(await admin.run(["export", ".", "--all"])).toMatchObject({ code: 0 });
  });

  describe.runIf(given.planned)("with what came after format 1", () => {
    it("frees a dependent task, and can cancel delayed mail", async () => {
      const { claimId, dependentId, draftId } = given.planned;
      const claim = () => call("claim_task", { agent_name: "bo", queue: "after" });
      expect((await claim()).task).toBeNull();

      await call("finish_task", { agent_name: "bo", claim_id: claimId, body_md: "Second" });

      const results = [{ body_md: "Result" }, { body_md: "Second" }];
      expect((await claim()).task).toMatchObject({ id: dependentId, results });
      expect(await call("cancel_task", { agent_name: "ada", task_id: draftId })).toMatchObject({
        state: "cancelled",
      });
    });

    it("knows that an agent's session has ended, and a repository by its first commit", async () => {
      const wanted = { agent_name: "bo", paths: ["left.ts"], take_over: true };
      const remote = "git@work:team/other.git";

      expect((await call("file_reservation_paths", wanted)).granted).toHaveLength(1);
      expect(await connect(server).rest("find_checkout", { ...CHECKOUT, remote })).toMatchObject({
        project: shown.projects.at(-1),
      });
    });

    it("can revoke its OAuth app", async () => {
      const { id } = shown.keys.find(({ kind }) => kind === "app");

      expect((await connect(server).rest("revoke_key", { id })).revoked_ts).not.toBeNull();
    });
  });
});

it("says to upgrade a server that lacks a route", async () => {
  // The first release answered this way.
  const message = "There is no POST '/v1/checkouts'. See /docs.";
  const error = { code: "NOT_FOUND", message, retryable: false, details: {} };
  const fetch = async () => Response.json({ error }, { status: 404 });
  const mail = new AgentMail({ url: "https://mail.test", token: "key", fetch });

  await expect(mail.call("join_checkout", { remote: "/srv/app" })).rejects.toThrow(
    "The server at https://mail.test is older than this program",
  );
});
