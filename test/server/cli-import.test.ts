import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, it, onTestFinished } from "vitest";
import { EXIT } from "../../cli/system/exit.ts";
import { AgentMail } from "../../client/index.ts";
import { newUser } from "../support/cli.ts";
import { newClient } from "../support/fake-client.ts";
import { temporaryFolder } from "../support/machine.ts";
import { dropped, startProxy } from "../support/proxy.ts";
import { after, referenceDatabase, storedTime } from "../support/reference-database.ts";
import { sharedServer } from "../support/shared-server.ts";
import { team } from "../support/team.ts";

const server = await sharedServer();
const env = { AGENT_MAIL_URL: server.url, AGENT_MAIL_TOKEN: server.rootToken };
const root = new AgentMail({ url: server.url, token: server.rootToken });
const shown = (stored: string) => `${stored.replace(" ", "T")}+00:00`;

/** A repository that has no project yet. */
async function newCheckout() {
  const user = await newUser(server);
  onTestFinished(user.dispose);
  return { user, repo: await user.repository("app", `git@example.com:t/${randomUUID()}.git`) };
}

async function newSource() {
  const folder = await temporaryFolder();
  const file = join(folder, "storage.sqlite3");
  return { folder, file, key: `/old/${randomUUID()}`, ...referenceDatabase(file) };
}

it("brings mail, state, contacts, files and reservations, and says what it changed", async () => {
  const { run } = await team(server);
  const { folder, file, key, database, add, project, agent, message } = await newSource();
  const [shop, billing] = [project(key), project(`${key}-billing`)];
  const [ada, bo] = [agent(shop, "Ada"), agent(shop, "Bo")];
  const cy = agent(shop, "Cy", { contact_policy: "block_all" });
  agent(shop, "overseer", { task_description: `[DEREGISTERED at ${shown(after(50))}] Old` });
  const zed = agent(billing, "Zed");
  const first = message(
    shop,
    ada,
    [
      { agent_id: bo, read_ts: after(20), ack_ts: after(30) },
      { agent_id: cy, kind: "bcc" },
    ],
    { subject: "Décision", body_md: "a\r\nb 🚀", importance: "high", ack_required: 1 },
  );
  message(billing, ada, [{ agent_id: zed }]);
  const archive = join(folder, "archive");
  mkdirSync(join(archive, "projects/p/attachments"), { recursive: true });
  writeFileSync(join(archive, "projects/p/attachments/a.webp"), "picture");
  writeFileSync(join(folder, "secret"), "outside");
  const attachments = JSON.stringify([
    { type: "file", media_type: "image/webp", path: "projects/p/attachments/a.webp" },
    { type: "inline", media_type: "image/webp", data_base64: btoa("small") },
    { type: "file", path: "projects/p/attachments/gone.webp" },
    { type: "file", path: "../secret" },
  ]);
  const odd = { thread_id: "1", importance: "blocker", created_ts: after(0), attachments };
  const reply = message(shop, bo, [{ agent_id: ada }], odd);
  const long = message(shop, 99, [{ agent_id: ada }], { body_md: "é".repeat(200_000) });
  const link = { a_project_id: shop, a_agent_id: ada, b_project_id: billing, b_agent_id: zed };
  add("agent_links", { ...link, status: "approved", updated_ts: after(5) });
  const live = { project_id: shop, exclusive: 1, expires_ts: storedTime(Date.now() + 3_600_000) };
  for (const row of [
    { agent_id: ada, path_pattern: "src/**" },
    { agent_id: bo, path_pattern: "src/a.ts" },
    { agent_id: bo, path_pattern: "!" },
    { agent_id: bo, path_pattern: "old.ts", expires_ts: after(60) },
    { agent_id: bo, path_pattern: "done.ts", released_ts: after(60) },
  ]) {
    add("file_reservations", { ...live, ...row });
  }
  const command = ["import", file, "--archive", archive];

  const dry = await run([...command, "--dry-run"], { env });
  await expect(root.call("project_status", { project_key: key })).rejects.toThrow("not found");
  const { stdout, stderr } = await run(command, { env });
  expect(stderr).toBe("");
  database.close();

  expect(stdout).toBe(dry.stdout.replaceAll("Would import", "Imported"));
  for (const said of [
    "4 agents, 3 messages, 3 attachments, 1 contact, 1 reservation",
    "'blocker' in message 3",
    "'gone.webp' of message 3, 'secret'",
    "conflicts with Ada's earlier 'src/**' was left out: 'src/a.ts' of Bo",
    "'!' of Bo",
    "'overseer' is overseer-4",
    "times must rise with ids: message 3",
    "attached whole as body.md",
  ]) {
    expect(stdout).toContain(said);
  }
  const mail = root.inProject(key);
  expect(await mail.call("get_message", { message_id: first })).toMatchObject({
    ...{ from: "Ada", subject: "Décision", body_md: "a\r\nb 🚀", importance: "high" },
    created_ts: shown(after(1)),
    recipients: [
      { name: "Bo", state: "acknowledged", read_at: expect.stringContaining("10:00:20") },
      { name: "Cy", kind: "bcc", state: "delivered" },
    ],
  });
  const thread = (await mail.call("get_thread", { thread_id: "1" })).result;
  expect(thread.map(({ id }) => id)).toEqual([first, reply]);
  const textsOf = async (message_id: number) =>
    Promise.all(
      (await mail.call("get_message", { message_id })).attachments.map(async ({ sha256 }) =>
        (await mail.download(sha256)).text(),
      ),
    );
  expect(await textsOf(reply)).toEqual(["picture", "small"]);
  expect(await textsOf(long)).toEqual(["é".repeat(200_000)]);
  expect((await mail.call("list_file_reservations", {})).result).toMatchObject([{ agent: "Ada" }]);
  expect((await mail.call("list_contacts", { agent_name: "Ada" })).result).toHaveLength(1);
  expect((await mail.call("search_messages", { query: "decisions" })).result).toHaveLength(1);
  const toCy = { sender_name: "Ada", to: ["Cy"], subject: "S", body_md: "B" };
  await expect(mail.call("send_message", toCy)).rejects.toThrow("block_all");
  const answer = { sender_name: "Zed", message_id: 2, body_md: "Thanks" };
  await root.inProject(`${key}-billing`).call("reply_message", answer);
  const [arrived] = (await mail.call("fetch_inbox", { agent_name: "Ada" })).result;
  expect(arrived).toMatchObject({ id: long + 1, from: expect.stringMatching(/^Zed@/) });

  const before = [await mail.call("list_events", {}), readdirSync(folder), readFileSync(file)];
  const again = await run(command, { env });
  expect([again.stdout, again.stderr]).toEqual([expect.stringContaining("Nothing changed"), ""]);
  expect([await mail.call("list_events", {}), readdirSync(folder), readFileSync(file)]).toEqual(
    before,
  );
  await run(["export", join(folder, "copy"), "--project", key], { env });
  expect(
    (await run(["restore", join(folder, "copy"), "--project", randomUUID()], { env })).stdout,
  ).toContain("4 messages");
});

it("refuses a project in use before it writes anything, and takes the name that it offers", async () => {
  const { run, cwd, mail } = await team(server);
  const { file, key, project, agent, message } = await newSource();
  project(key);
  const used = project(cwd);
  message(used, agent(used, "Old"), []);
  const before = await mail.call("list_events", {});

  const refused = await run(["import", file], { env });
  expect(refused.code).toBe(EXIT.conflict);
  await expect(root.call("project_status", { project_key: key })).rejects.toThrow("not found");
  const offered = /--project (\S+=(\S+))/.exec(refused.stderr) ?? [];
  await run(["import", file, "--project", offered[1] ?? ""], { env });

  expect(await mail.call("list_events", {})).toEqual(before);
  expect((await root.call("list_messages", { project_key: offered[2] })).result).toHaveLength(1);
});

it("goes on after a cut though the source has grown, and a checkout then finds it", async () => {
  const { user, repo } = await newCheckout();
  const { file, project, agent, message } = await newSource();
  const id = project(repo);
  const ada = agent(id, "Ada");
  for (let at = 0; at < 700; at++) message(id, ada, [{ agent_id: ada }]);
  const proxy = await startProxy(server.url, ({ sent }) =>
    sent.length > 10_000 ? () => cut.child.kill("SIGKILL") : undefined,
  );
  const cut = user.start("agent-mail", ["import", file], {
    env: { ...env, AGENT_MAIL_URL: proxy.url },
  });
  await cut.ended;
  message(id, agent(id, "Late"), [{ agent_id: ada }]);

  expect((await user.run(["import", file], { env })).stderr).toContain("Resuming");
  const inbox = await user.run(["inbox", "--all", "--json", "--as", "Ada"], { cwd: repo });
  expect(JSON.parse(inbox.stdout).result).toHaveLength(701);
});

it("says how to go on when the server goes away midway", async () => {
  const { run } = await team(server);
  const { file, key, project, agent, message } = await newSource();
  const id = project(key);
  const ada = agent(id, "Ada");
  for (let at = 0; at < 700; at++) message(id, ada, [{ agent_id: ada }]);
  const proxy = await startProxy(server.url, ({ sent }) =>
    sent.length > 10_000 ? dropped : undefined,
  );

  const cut = await run(["import", file], { env: { ...env, AGENT_MAIL_URL: proxy.url } });

  expect(cut.stderr).toContain("Run the same command again");
});

it("succeeds though the answer to its last chunk is lost", async () => {
  const { run } = await team(server);
  const { file, key, project } = await newSource();
  project(key);
  let toLose = 1;
  const proxy = await startProxy(server.url, ({ sent }) =>
    sent.includes('"done":true') && toLose-- > 0 ? dropped : undefined,
  );

  const ended = await run(["import", file], { env: { ...env, AGENT_MAIL_URL: proxy.url } });

  expect([ended.code, toLose]).toEqual([0, -1]);
});

it("counts a project whose session has only a generated name as empty", async () => {
  const place = await newCheckout();
  const session = newClient(place);
  await session.begin();
  expect((await root.call("list_sessions", { project_key: place.repo })).result).toHaveLength(1);
  const { file, project, agent, message } = await newSource();
  const id = project(place.repo);
  message(id, agent(id, "Old"), []);

  expect(await place.user.run(["import", file], { env })).toMatchObject({ code: 0 });
  expect((await place.user.run(["threads"], { cwd: place.repo })).stdout).toContain("Old");
});

it("names what is wrong with a file that is something else", async () => {
  const { run } = await team(server);
  const folder = await temporaryFolder();
  writeFileSync(join(folder, "text"), "Hello");
  new DatabaseSync(join(folder, "other")).exec("create table projects (id)");

  for (const [name, why] of [
    ["text", "it is not SQLite"],
    ["other", "has no column slug"],
    ["absent", "there is no such file"],
  ] as const) {
    expect(await run(["import", join(folder, name)], { env })).toMatchObject({
      code: EXIT.usage,
      stderr: expect.stringContaining(why),
    });
  }
});

it("moves only the messages that are dated years ahead", async () => {
  const { run } = await team(server);
  const { file, key, project, agent, message } = await newSource();
  const shop = project(key);
  const ada = agent(shop, "Ada");
  const ahead = storedTime(Date.now() + 3e11);
  const times = [after(1), ahead, after(3), after(4), ahead];
  for (const created_ts of times) message(shop, ada, [{ agent_id: ada }], { created_ts });

  const { stdout } = await run(["import", file], { env });
  const mail = root.inProject(key);
  await mail.call("send_message", { sender_name: "Ada", to: ["Ada"], subject: "s", body_md: "" });
  const { result } = await mail.call("fetch_inbox", { agent_name: "Ada", after_id: 0 });

  expect(stdout).toMatch(/time was moved.*message 2/);
  expect(stdout).toMatch(/time in the future.*message 5/);
  const [first, second, third, fourth, ...recent] = result.map(({ created_ts }) => created_ts);
  expect([first, third, fourth]).toEqual([1, 3, 4].map((seconds) => shown(after(seconds))));
  expect(second).toBe(third?.replace("123+", "122+"));
  expect(recent.map((ts) => Math.abs(Date.parse(ts) - Date.now()) < 120_000)).toEqual([true, true]);
});

it("imports nothing if attachments would be lost for want of --archive", async () => {
  const { run } = await team(server);
  const { folder, file, key, project, agent, message } = await newSource();
  const shop = project(key);
  const attachments = JSON.stringify([{ type: "file", path: "projects/p/attachments/a.webp" }]);
  message(shop, agent(shop, "Ada"), [], { attachments });

  expect(await run(["import", file], { env })).toMatchObject({
    code: EXIT.usage,
    stderr: expect.stringContaining("--archive DIR"),
  });
  await expect(root.inProject(key).call("project_status", {})).rejects.toThrow("not found");
  expect((await run(["import", file, "--archive", folder], { env })).stdout).toContain("1 message");
});
