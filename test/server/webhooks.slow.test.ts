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
