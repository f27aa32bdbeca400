import { expect, it, onTestFinished } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { startReceiver } from "../support/receiver.ts";
import { ownServer } from "../support/shared-server.ts";
import { team } from "../support/team.ts";

const server = await ownServer();

it("gives up on a request that hangs, and tries again with no call to prompt it", async () => {
  const { remote, send } = await team(server);
  const admin = new AgentMail({ url: server.url, token: server.rootToken, project: remote });
  const receiver = await startReceiver();
  onTestFinished(receiver.stop);
  receiver.answer = () => {};
  const { id } = await admin.call("create_webhook", { url: receiver.url });
  await send();
  expect((await admin.call("test_webhook", { id })).error).toContain("within 8 seconds");
  receiver.answer = (response) => response.end();

  await expect.poll(() => receiver.requests.length).toBe(3);
  const [hook] = (await admin.call("list_webhooks", {})).result;
  expect(hook?.last_failure?.error).toContain("within 15 seconds");

  receiver.answer = () => {};
  await send();
  await expect.poll(() => receiver.requests.length).toBe(4);
  await server.restart();
  await expect.poll(() => receiver.requests.length, { timeout: 60_000 }).toBe(5);
  expect(receiver.requests[4]?.body).toBe(receiver.requests[3]?.body);
});

it("lists a skipped event and sends it again with the command, after a restart", async () => {
  const { remote, send, run } = await team(server);
  const admin = new AgentMail({ url: server.url, token: server.rootToken, project: remote });
  const webhooks = async (...args: string[]) =>
    (await run(["webhooks", ...args], { env: { AGENT_MAIL_TOKEN: server.rootToken } })).stdout;
  const receiver = await startReceiver();
  onTestFinished(receiver.stop);
  receiver.answer = (response) => response.writeHead(400).end();
  const { id } = await admin.call("create_webhook", { url: receiver.url, agent: "Ada" });
  await send();
  await expect
    .poll(async () => (await admin.call("list_webhooks", {})).result, { timeout: 30_000 })
    .toMatchObject([{ skipped: 1 }]);
  await server.restart();
  receiver.answer = (response) => response.end();

  expect(await webhooks("skipped", id)).toMatch(/^\d+ .*message\.sent .*It answered 400\.$/m);
  expect(await webhooks("resend", id)).toBe("Sending 1 skipped event again.\n");
  await expect.poll(() => receiver.requests.length).toBe(4);
  expect(await webhooks("skipped", id)).toBe("No skipped events.\n");
});
