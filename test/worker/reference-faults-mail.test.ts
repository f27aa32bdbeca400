import { expect, it } from "vitest";
import { advanceSeconds, ids, profile, projectWith, range, refused } from "../support/api.ts";
import { Clone, cloneOf } from "../support/git.ts";
import { read } from "../support/resources.ts";

// Faults 18 to 27 of the 27 seen in mcp_agent_mail 0.3.0.

async function twoProjects(...theirs) {
  const project = await projectWith("ada");
  return { project, ada: project.ada, other: await project.sibling("other", ...theirs) };
}

it("18: brings replies from another project back to the real sender", async () => {
  const { project, ada, other } = await twoProjects("bo");
  await ada.send(["bo@other"]);
  await project.call("request_contact", { from_agent: "ada", to_agent: "bo", to_project: "other" });
  for (const { id } of await other.bo.inbox()) await other.bo.reply(id);

  expect(await ada.inbox()).toMatchObject([{ from: "bo@other" }, { from: "bo@other" }]);
});

it("19: neither makes nor changes an agent in the project that it mails", async () => {
  const { project, ada, other } = await twoProjects("ada", "bo");
  await project.call("register_agent", { name: "ada", program: "another", model: "another" });
  await ada.send(["bo@other"]);

  await refused(ada.send(["PinkCat@other"]), "RECIPIENT_NOT_FOUND", "not registered");
  expect((await other.bo.inbox())[0].from).toBe(`ada@${project.slug}`);
  expect((await read(project.shared, "project/other")).agents).toMatchObject([
    { name: "ada", ...profile },
    { name: "bo" },
  ]);
});

it("20: reports an error for a send that reaches nobody", async () => {
  const { ada, other } = await twoProjects("bo", "cy");
  await other.bo.call("set_contact_policy", { policy: "block_all" });
  const attachments = [{ name: "gone.png", sha256: "0".repeat(64) }];

  await refused(ada.send([]), "INVALID_ARGUMENT", "cannot be empty");
  await refused(ada.send(["bo@other"]), "CONTACT_BLOCKED");
  await refused(ada.send(["cy@other"], { attachments }), "NOT_FOUND");
  await refused(ada.send(["cy@other"], { attachment_paths: ["gone.png"] }), "INVALID_ARGUMENT");
  expect((await ada.call("fetch_outbox")).result).toEqual([]);
});

it("21: keeps bcc hidden across projects, in resources, and behind an admin key in the archive", async () => {
  const { project, ada, other } = await twoProjects("bo", "hidden");
  await ada.send(["bo@other"], { bcc: ["hidden@other"] });
  const seen = [
    await other.bo.call("get_message", { message_id: 1 }),
    await read(project.shared, "inbox/bo"),
    await read(project.shared, "message/1?project=other"),
  ];

  expect(await other.hidden.inbox()).toMatchObject([{ kind: "bcc" }]);
  expect(JSON.stringify(seen)).not.toContain("hidden");
  await expect(new Clone(project.shared, "other").fetch()).rejects.toMatchObject({ status: 403 });
});

it("22: takes a recipient named twice, and a query with punctuation", async () => {
  const { ada, bo } = await projectWith("ada", "bo");
  const { id } = await ada.send(["bo"], {
    cc: ["bo"],
    body_md: "what's in src/a.ts for build v1.2",
  });

  expect(await bo.inbox()).toMatchObject([{ id, kind: "to" }]);
  for (const query of ["src/a.ts", "v1.2", "what's", '"build']) {
    expect(ids(await bo.search(query)), query).toEqual([id]);
  }
});

it("23: refuses an unknown format before it does anything", async () => {
  const { ada, bo } = await projectWith("ada", "bo");

  await refused(ada.send(["bo"], { format: "xml" }), "INVALID_ARGUMENT", "format");
  await refused(bo.inbox({ format: "toon" }), "INVALID_ARGUMENT", "format must be 'json'");
  expect(await bo.inbox({ format: "json" })).toEqual([]);
});

it("24: gives a poller the oldest new mail, so that it skips none", async () => {
  const { ada, bo } = await projectWith("ada", "bo");
  for (const _ of range(3)) await ada.send(["bo"]);
  const first = await bo.inbox({ since_ts: "2020-01-01", limit: 2 });
  const second = await bo.inbox({ since_ts: first.at(-1).created_ts, limit: 2 });

  expect([ids(first), ids(second)]).toEqual([[1, 2], [3]]);
});

it("25: takes purged mail out of the archive, and never reuses its id", async () => {
  const project = await projectWith("ada");
  const archived = async () =>
    [...(await cloneOf(project)).objects.values()].map(({ content }) => content).join();
  const { id } = await project.ada.send(["ada"], { subject: "hunter2", body_md: "hunter2" });
  expect(await archived()).toContain("hunter2");
  advanceSeconds(2 * 86_400);
  const terms = { project_key: project.slug, max_age_days: 1, dry_run: false };
  await project.admin.rest("purge_old_messages", terms);

  expect((await project.ada.send(["ada"])).id).toBeGreaterThan(id);
  expect(await archived()).not.toContain("hunter2");
});

it("26: ends a notification cleanly, and answers the next request", async () => {
  const { shared } = await projectWith();
  const body = JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" });
  const response = await shared.http("/mcp", { method: "POST", body });

  expect([response.status, await response.text()]).toEqual([202, ""]);
  expect(response.headers.get("connection")).not.toBe("close");
  expect((await shared.mcp("health_check")).status).toBe("ok");
});

it("27: shows no commit that is not its own, and finds a long thread without a project", async () => {
  const { project, ada, other } = await twoProjects("ada");
  for (const _ of range(2)) await ada.send(["ada"], { thread_id: "plan" });
  await other.ada.send(["ada"]);
  await new Clone(project.admin, "other").fetch();
  const { commits } = await cloneOf(project);
  const { recent_commits } = await ada.call("whois");
  const { messages } = await read(project.shared, `mailbox/ada?project=${project.slug}`);

  expect(recent_commits).toMatchObject([{ hexsha: commits[0].id }]);
  expect(messages).toMatchObject([{ commit: null }, { commit: null }]);
  expect(ids((await read(project.shared, "thread/plan")).messages)).toEqual([1, 2]);
});
