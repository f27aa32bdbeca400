import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { Webhook } from "standardwebhooks";
import { expect, it, onTestFinished } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { startReceiver } from "../support/receiver.ts";
import { sharedServer } from "../support/shared-server.ts";
import { team } from "../support/team.ts";

const server = await sharedServer();

async function teamWithAdmin() {
  const people = await team(server);
  const admin = new AgentMail({ url: server.url, token: server.rootToken, project: people.remote });
  async function receiver() {
    const started = await startReceiver();
    onTestFinished(started.stop);
    return started;
  }
  // The server outlives the test, and must not go on calling a port that another may be given.
  onTestFinished(async () => {
    for (const { id } of (await admin.call("list_webhooks", {})).result) {
      await admin.call("delete_webhook", { id });
    }
  });
  return {
    ...people,
    admin,
    receiver,
    asAdmin: (args: string[], input?: string) =>
      people.run(args, { env: { AGENT_MAIL_TOKEN: server.rootToken }, input }),
    async add() {
      const started = await receiver();
      const { id } = await admin.call("create_webhook", { url: started.url, agent: "Ada" });
      const state = async () =>
        (await admin.call("list_webhooks", {})).result.find((hook) => hook.id === id);
      return Object.assign(started, { id, state });
    },
  };
}

it("adds, tests, lists and removes a webhook with the command, and exports none of it", async () => {
  const { asAdmin, run, receiver, send, cwd } = await teamWithAdmin();
  const mine = await receiver();
  expect((await run(["webhooks"])).stderr).toContain("admin");

  const added = await asAdmin(["webhooks", "add", "-", "--agent", "Ada"], `\ufeff${mine.url}\r\n`);
  const [id = ""] = /wh_\w+/.exec(added.stderr) ?? [];
  const secret = added.stdout.trim();
  const sent = await send();
  await expect.poll(() => mine.requests.length).toBe(1);
  const [{ body, headers }] = mine.requests;
  expect(new Webhook(secret).verify(body, headers as never)).toMatchObject({
    data: { from: "Bo", url: expect.stringMatching(`^${server.url}/#/p/.+/messages/${sent.id}$`) },
  });

  mine.answer = (response) => response.writeHead(404).end();
  expect(await asAdmin(["webhooks", "test", id])).toMatchObject({
    code: 1,
    stdout: "Not delivered. It answered 404.\n",
  });
  await send();
  await expect
    .poll(async () => (await asAdmin(["webhooks"])).stdout)
    .toMatch(/standard +127\.0\.0\.1:\d+ +Ada .*failing.*It answered 404/);
  expect((await run(["status"])).stdout).toContain(`${id} is failing. It answered 404.`);

  const folder = join(cwd, "..", "backup");
  expect((await asAdmin(["export", folder])).code).toBe(0);
  const exported = execFileSync("grep", ["-rhI", "", folder], { encoding: "utf8" });
  expect(exported).toContain("message.sent");
  for (const word of ["s3cret", secret]) expect(exported + server.output).not.toContain(word);

  expect((await asAdmin(["webhooks", "remove", id])).stdout).toBe(`Removed ${id}.\n`);
  expect((await asAdmin(["webhooks"])).stdout).toBe("No webhooks.\n");
});

it("follows no redirect, and reports a dropped connection", async () => {
  const { add, receiver, send } = await teamWithAdmin();
  const [moved, dropping, elsewhere] = [await add(), await add(), await receiver()];
  moved.answer = (response) => response.writeHead(307, { location: elsewhere.url }).end();
  dropping.answer = (response) => response.destroy();
  await send();

  const failureOf = async (hook: typeof moved) => (await hook.state())?.last_failure?.error;
  await expect.poll(() => failureOf(moved)).toContain("Redirects are not followed");
  await expect.poll(() => failureOf(dropping)).toContain("could not be reached");
  expect(elsewhere.requests).toEqual([]);
  expect(server.output).not.toContain("s3cret");
});

it("goes on beside a receiver that hangs, and sends that one its event again after a restart", async () => {
  const { add, send, admin } = await teamWithAdmin();
  const [hanging, endless] = [await add(), await add()];
  hanging.answer = () => {};
  endless.answer = (response) => response.write("An answer that never ends");
  for (const count of [1, 2, 3]) {
    await send({ subject: `Number ${count}` });
    await expect.poll(() => endless.requests.length).toBe(count);
  }
  expect(hanging.requests).toHaveLength(1);

  await server.stop();
  hanging.answer = (response) => response.end();
  await server.restart();
  // The alarm would do this by itself within 30 seconds.
  await admin.call("project_status", {});

  await expect.poll(() => hanging.requests.length).toBe(4);
  const subjects = hanging.requests.map(({ body }) => JSON.parse(body).data.subject);
  expect(subjects).toEqual(["Number 1", "Number 1", "Number 2", "Number 3"]);
});
