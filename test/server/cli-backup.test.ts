import { cp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { EXIT } from "../../cli/system/exit.ts";
import { AgentMail } from "../../client/index.ts";
import { busyProject, everythingIn } from "../support/busy-project.ts";
import { startProxy } from "../support/proxy.ts";
import type { TestServer } from "../support/server.ts";
import { ownServer, sharedServer } from "../support/shared-server.ts";
import { team } from "../support/team.ts";

// The source is a server of its own, because `export --all` takes every project on it.
const [source, target] = await Promise.all([ownServer(), sharedServer()]);

function adminOf({ url, rootToken }: TestServer) {
  const mail = new AgentMail({ url, token: rootToken });
  return {
    mail,
    rest: mail.call.bind(mail),
    env: { AGENT_MAIL_URL: url, AGENT_MAIL_TOKEN: rootToken },
  };
}

it("restores a project onto a second server as it was", async () => {
  const { json, user } = await team(source);
  const [from, to] = [adminOf(source), adminOf(target)];
  await from.rest("ensure_project", { human_key: "busy" });
  await from.rest("macro_start_session", {
    human_key: "other",
    agent_name: "zed",
    program: "test",
    model: "none",
  });
  const rest = async (name, args) => {
    // Mail to another project arrives a moment after it is sent.
    if (args.project_key === "other")
      await from.rest("wait_for_mail", { project_key: "other", agent_name: "zed" });
    return from.rest(name, args);
  };
  const { file } = await busyProject({ rest }, "busy", (seconds) => sleep(seconds * 1000));
  await expect
    .poll(
      async () =>
        (await from.rest("search_messages", { project_key: "busy", query: "afar" })).result,
    )
    .toHaveLength(1);

  await user.run(["export", "all", "--all"], { env: from.env });
  await json(["restore", join(user.home, "all/busy")], { env: to.env });

  expect(await everythingIn(to, "busy")).toEqual(await everythingIn(from, "busy"));
  const [sha256 = ""] = await readdir(join(user.home, "all/busy/attachments"));
  expect(await (await to.mail.inProject("busy").download(sha256)).text()).toBe(file);
  expect(await readFile(join(user.home, "all/busy/archive/.git/config"), "utf8")).not.toContain(
    source.rootToken,
  );
});

it("resumes a restore that was killed, and the checkout finds its project again", async () => {
  const { json, start, run, mail, cwd, remote } = await team(source);
  const [from, to] = [adminOf(source), adminOf(target)];
  const messages = Array(100).fill({ to: ["Ada"], subject: "Many", body_md: "Text" });
  for (let batch = 0; batch < 11; batch++)
    await mail.call("send_message_batch", { sender_name: "Bo", messages });
  await json(["export", "../backup"], { env: from.env });

  const proxy = await startProxy(target.url, ({ sent }) =>
    sent.length > 10_000 ? () => cut.child.kill("SIGKILL") : undefined,
  );
  const cut = start(["restore", "../backup"], { env: { ...to.env, AGENT_MAIL_URL: proxy.url } });
  await cut.ended;
  expect(await to.rest("project_status", { project_key: remote })).toMatchObject({
    restoring: true,
    last_seq: 500,
  });

  expect(await run(["restore", "../backup"], { env: to.env })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("Resuming"),
  });
  const inboxAt = async ({ env }) =>
    (await json(["inbox", "--all", "--project", cwd], { env })).result.map(
      ({ project_id: _, ...message }) => message,
    );
  expect(await inboxAt(to)).toHaveLength(1100);
  expect(await inboxAt(to)).toEqual(await inboxAt(from));
  expect((await run(["restore", "../backup"], { env: to.env })).code).toBe(EXIT.conflict);
});

it.each([
  ["/srv/first", "https://example.com/team/later.git"],
  ["named-first", "git@nas:team/later.git"],
  ["/srv/second", "/srv/git/later"],
])("keeps the remote that %s gained later", async (human_key, git_remote) => {
  const { json, user } = await team(source);
  const [from, to] = [adminOf(source), adminOf(target)];
  const profile = { agent_name: "Ada", program: "test", model: "none" };
  await from.rest("macro_start_session", { human_key, ...profile });
  const { slug } = await from.rest("ensure_project", { human_key, git_remote });

  await json(["export", "../backup", "--project", slug], { env: from.env });
  await json(["restore", join(user.home, "backup")], { env: to.env });

  const clone = { human_key: `/elsewhere/${slug}`, git_remote };
  expect(await to.rest("ensure_project", clone)).toMatchObject({ slug });
});

it("restores a project beside one whose remote is spelled alike, or whose checkout holds it", async () => {
  const { json, user } = await team(source);
  const [from, to] = [adminOf(source), adminOf(target)];
  await to.rest("ensure_project", { human_key: "/srv/pair", git_remote: "example.com/team/pair" });

  for (const human_key of ["git@work:team/pair", "/srv/pair/part"]) {
    const { slug } = await from.rest("ensure_project", { human_key });
    await json(["export", `../${slug}`, "--project", slug], { env: from.env });
    await json(["restore", join(user.home, slug)], { env: to.env });
    expect(await to.rest("project_status", { project_key: human_key })).toMatchObject({ slug });
  }
});

it("restores a repository that has no remote as a repository, whose sub-folders it keeps", async () => {
  const { json, user } = await team(source);
  const [from, to] = [adminOf(source), adminOf(target)];
  const path = "/srv/alone";
  const { slug } = await from.rest("ensure_project", { human_key: path, git_remote: path });

  await json(["export", `../${slug}`, "--project", slug], { env: from.env });
  await json(["restore", join(user.home, slug)], { env: to.env });

  expect(await to.rest("ensure_project", { human_key: `${path}/pkg` })).toMatchObject({ slug });
});

it("drops what was erased when it exports again, and overwrites nothing else", async () => {
  const { json, run, send, user, remote } = await team(source);
  const { env, rest } = adminOf(source);
  await send({ body_md: "hunter2", attachments: [{ name: "a.txt", text: "hunter2" }] });
  await json(["export", "../backup"], { env });
  await rest("redact_message", { project_key: remote, message_id: 1 });

  await json(["export", "../backup"], { env });

  expect(await readdir(join(user.home, "backup/attachments"))).toEqual([]);
  expect(
    await user.git(join(user.home, "backup/archive"), "log", "--patch", "--all"),
  ).not.toContain("hunter2");
  await rest("ensure_project", { human_key: "stranger" });
  expect((await run(["export", "../backup", "--project", "stranger"], { env })).code).toBe(
    EXIT.conflict,
  );
  expect((await run(["export", "."], { env })).code).toBe(EXIT.conflict);
});

it("refuses a damaged export before it makes a project", async () => {
  const { json, run, send, user, remote } = await team(source);
  await send({ attachments: [{ name: "a.txt", text: "a" }] });
  await json(["export", "../backup"], { env: adminOf(source).env });
  const [sha256] = await readdir(join(user.home, "backup/attachments"));
  const { env, rest } = adminOf(target);

  for (const [path, text, cause] of [
    [`attachments/${sha256}`, "b", "has changed"],
    ["archive/messages/00/00/00/01-hi.md", undefined, "01-hi.md is missing"],
    ["archive/log/00/00/00.jsonl", "", "its log ends at event 0"],
  ] as const) {
    const copy = join(user.home, "copy");
    await cp(join(user.home, "backup"), copy, { recursive: true });
    await (text === undefined ? rm(join(copy, path)) : writeFile(join(copy, path), text));
    expect(await run(["restore", copy], { env })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(cause),
    });
    await rm(copy, { recursive: true });
  }
  await expect(rest("project_status", { project_key: remote })).rejects.toMatchObject({
    code: "NOT_FOUND",
  });
});

it("exports the other projects when one that was listed has been deleted", async () => {
  const { user } = await team(source);
  const { rest } = adminOf(source);
  const { token } = await rest("create_key", { name: "b", role: "admin", workspace: "doomed" });
  const mail = new AgentMail({ url: source.url, token });
  for (const human_key of ["first", "second", "third"])
    await mail.call("ensure_project", { human_key });
  const { url } = await startProxy(source.url, ({ path }) => {
    if (!/^\/v1\/projects(\?|$)/.test(path)) return undefined;
    return async (response, { answer }) => {
      await mail.call("delete_project", { project_key: "second" });
      response.writeHead(answer.status, answer.headers).end(answer.body);
    };
  });
  const env = { AGENT_MAIL_URL: url, AGENT_MAIL_TOKEN: token };

  expect(await user.run(["export", "all", "--all"], { env })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("second has been deleted"),
  });
  expect(await readdir(join(user.home, "all"))).toEqual(["first", "third"]);
});
