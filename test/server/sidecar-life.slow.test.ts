import { spawnSync } from "node:child_process";
import { chmod, cp, readdir, readFile, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { COMMAND_DIR } from "../../scripts/build-command.ts";
import { newClient, working } from "../support/fake-client.ts";
import { sharedServer } from "../support/shared-server.ts";
import { newWorkplace, silentServer } from "../support/workplace.ts";

const server = await sharedServer();

const UNSHARE = ["unshare", "--map-current-user", "--keep-caps", "--mount"];
const CONTAINER = [...UNSHARE, "--pid", "--kill-child", "--mount-proc"];
const canUnshare = spawnSync("unshare", [...CONTAINER.slice(1), "true"]).status === 0;

const sessionsOf = async ({ mail }) => (await mail.call("list_sessions", {})).result;
const inboxOf = async ({ mail }, agent_name) =>
  (await mail.call("fetch_inbox", { agent_name })).result;

describe("an idle session whose sidecar is killed", () => {
  it("is still woken by its waiting hook", async () => {
    const place = await newWorkplace(server);
    const ada = await working(place, "Ada");
    await ada.hook("stop");
    // The newer of two hooks sends the other away, so one has surely reached the sidecar.
    const hooks = [ada.run("idle"), ada.run("idle")];
    await Promise.race(hooks);
    await ada.killSidecar();
    await place.mailAda("Wake up");
    expect((await Promise.all(hooks)).find(({ code }) => code === 2)?.stderr).toContain("Wake up");
  });

  it("is brought back by its bridge, and woken through Codex's queue", async () => {
    const place = await newWorkplace(server);
    const { home } = place.user;
    await place.write(
      { ".bin/codex": '#!/bin/sh\necho "$@" > "$HOME/queued"\n', queued: "" },
      home,
    );
    await chmod(join(home, ".bin/codex"), 0o755);
    const ada = await working(place, "Ada", { client: "codex", relayed: true });
    await ada.edit("a.ts");
    await ada.hook("stop");
    await ada.killSidecar();
    await place.mailAda("Wake up");
    await expect.poll(() => readFile(join(home, "queued"), "utf8")).toContain("Wake up");
    expect(await sessionsOf(place)).toMatchObject([{ agent: "Ada" }]);
  });
});

it("gives up on a tool call to a server that hangs, and logs it", async () => {
  const place = await newWorkplace(server);
  const env = { ...(await silentServer()).env, AGENT_MAIL_PROJECT: "app" };
  const answer = await newClient(place, { env }).mcp("list_agents");
  expect(answer).toContain("The server gave no answer");
  const log = join(place.user.home, ".local/state/agent-mail/agent-mail.log");
  expect(await readFile(log, "utf8")).toContain("Passing on tools/call");
}, 45_000);

it("gives a call through call_tool all the time that it asks to wait", async () => {
  const place = await newWorkplace(server);
  const { id } = await place.mailAda("Question");
  const bo = await working(place, "Bo");
  const call = { name: "collect_replies", arguments: { message_ids: [id], wait_seconds: 11 } };
  expect(await bo.mcp("call_tool", call)).toContain("1 still to come");
}, 45_000);

it("works on when the command is upgraded, or says to restart", async () => {
  const place = await newWorkplace(server);
  const [copy, link] = [join(place.user.home, "cli"), join(place.user.home, ".bin/agent-mail")];
  await cp(COMMAND_DIR, copy, { recursive: true });
  await place.write({ "package.json": '{"type":"module"}' }, place.user.home);
  await rm(link);
  await symlink(join(copy, "agent-mail.js"), link);
  const ada = await working(place, "Ada", { relayed: true });
  await ada.mcp("list_agents");

  for (const name of await readdir(copy)) await rm(join(copy, name));
  await rm(link);
  await symlink(join(COMMAND_DIR, "agent-mail.js"), link);
  await server.stop();
  expect(await ada.mcp("list_agents")).toContain("could not be asked");
  expect((await ada.rpc("tools/list", {})).error.message).toContain("was upgraded");
  await server.restart();
  expect(await ada.mcp("list_agents")).toContain("Bo");
});

it("tells the person once of an edit tool that it can't read, and checks one that it can", async () => {
  const place = await newWorkplace(server);
  await place.reserve("Bo", ["held.ts"]);
  const ada = await working(place, "Ada", { relayed: true });
  const call = (tool_name, tool_input) => ada.hook("before-tool", { tool_name, tool_input });
  expect(await call("mcp__fs__write_file", { path: "held.ts" })).toContain("Bo holds held.ts");
  for (const _ of [1, 2]) expect(await call("EditFile", { where: "held.ts" })).toBe("");
  expect(ada.alerts).toEqual([expect.stringContaining("Checking EditFile failed")]);
});

it("says so in a folder that is no git checkout, such as a jj workspace", async () => {
  const place = await newWorkplace(server);
  await place.write({ "workspace/.jj/repo": "" }, place.user.home);
  const session = newClient(place, { cwd: join(place.user.home, "workspace") });
  await session.begin();
  expect(session.alerts).toEqual([expect.stringContaining("workspace is not a git checkout")]);
});

describe.skipIf(!canUnshare)("in a sandbox", () => {
  it("a container that shares the home and checkout gets a session of its own", async () => {
    const place = await newWorkplace(server);
    const all = [[], CONTAINER, CONTAINER].map((inside) => newClient(place, { inside }));
    for (const [index, each] of all.entries()) {
      await each.begin();
      await each.edit(`${index}.ts`);
    }
    expect(await sessionsOf(place)).toHaveLength(3);
    expect(await all[1].mayEdit("0.ts")).toContain(all[0].name);
    expect(await all[2].mayEdit("1.ts")).toContain(all[1].name);
  });

  it("with no socket, the tools work, and the person is told once", async () => {
    const place = await newWorkplace(server);
    const readOnly =
      'f=/tmp/agent-mail-$(id -u); mkdir -p -m 700 $f; mount -t tmpfs -o ro,mode=700 none $f && exec "$@"';
    const inside = [...UNSHARE, "sh", "-c", readOnly, "sh"];
    const ada = await working(place, "Ada", { client: "gemini", inside });
    await ada.edit("a.ts");
    await ada.mcp("send_message", { to: ["Bo"], subject: "Hi", body_md: "Hi" });
    expect(await inboxOf(place, "Bo")).toMatchObject([{ from: "Ada" }]);
    expect(ada.alerts).toEqual([expect.stringContaining("edits go unchecked")]);
  });
});

describe("in Cursor", () => {
  it("each chat's mail goes out as itself, or else needs a name", async () => {
    const place = await newWorkplace(server);
    const cursor = newClient(place, { client: "cursor" });
    await cursor.begin();
    const first = { id: cursor.id, name: cursor.name };
    const tool_input = { to: ["Bo"], subject: "Hi", body_md: "Hi" };
    await cursor.hook("before-tool", { tool_name: "MCP:send_message", tool_input });
    cursor.id = crypto.randomUUID();
    await cursor.begin();

    await cursor.mcp("send_message", tool_input);
    expect(await inboxOf(place, "Bo")).toMatchObject([{ from: first.name }]);
    expect(await cursor.mcp("send_message", tool_input)).toContain("sender_name");
    await cursor.hook("end", { conversation_id: first.id });
  });

  it("a sub-agent may edit its parent's file, and ends with the parent's turn", async () => {
    const place = await newWorkplace(server);
    const cursor = await working(place, "Ada", { client: "cursor" });
    await cursor.edit("a.ts");
    expect(await cursor.edit("a.ts", "text", { conversation_id: "child" })).not.toContain(
      "refused this",
    );
    expect(await sessionsOf(place)).toHaveLength(2);
    await cursor.hook("stop");
    expect(await sessionsOf(place)).toHaveLength(1);
  });
});
