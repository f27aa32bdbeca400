import { evictDurableObject } from "cloudflare:test";
import { expect, it } from "vitest";
import { advanceSeconds, projectWith, stopClock, untilIdle, usageOf } from "../support/api.ts";
import { eventually, recorderOf } from "../support/sockets.ts";

/** The socket of `work` or `watch`. */
async function listener(project, path, key = project.shared) {
  const headers = { upgrade: "websocket" };
  const { webSocket, status } = await key.http(`/v1/projects/${project.slug}/${path}`, { headers });
  if (!webSocket) throw new Error(`Status ${status}`);
  const recorder = recorderOf(webSocket);
  webSocket.accept();
  return {
    recorder,
    ask: () => webSocket.send("next"),
    heard: (...frames) => eventually(() => expect(recorder.others).toEqual(frames)),
  };
}

const worker = (project, name) => listener(project, `queues/jobs/claims?agent_name=${name}`);

it("tells a watcher once of mail, also of mail that came while it was busy", async () => {
  const project = await projectWith("ada", "bo");
  const bo = await listener(project, "agents/bo/inbox/wait");
  bo.ask();
  await bo.heard("1");
  await project.ada.send(["bo"]);
  await project.ada.send(["bo"]);
  await evictDurableObject(project.stub());
  bo.ask();

  await bo.heard("1", "1");
});

it("costs nothing while a worker waits, and wakes it from a sleeping object", async () => {
  stopClock();
  const project = await projectWith("ada", "bo");
  await untilIdle(project);
  const bo = await worker(project, "bo");
  bo.ask();
  const idle = await usageOf(project, async () => {
    bo.recorder.socket.send("ping");
    await bo.heard("pong");
  });
  await evictDurableObject(project.stub());
  await project.ada.send(["queue:jobs"]);

  expect(idle).toMatchObject({ objectRequests: 0, objectRowsWritten: 0 });
  await bo.heard("pong", "1");
});

it("tells the next worker of a task that the first did not take", async () => {
  const project = await projectWith("ada", "bo");
  const workers = [await worker(project, "ada"), await worker(project, "bo")];
  await project.ada.send(["queue:jobs"]);
  await project.ada.call("claim_task", { queue: "jobs" });
  for (const each of workers) each.ask();
  await project.ada.inbox();
  await project.ada.send(["queue:jobs"]);

  for (const each of workers) await each.heard("1");
});

it("shows a waiting worker as active, for each of its queues", async () => {
  stopClock();
  const project = await projectWith("ada", "bo");
  advanceSeconds(600);
  await worker(project, "bo");
  await listener(project, "queues/other/claims?agent_name=bo");
  const { result } = await project.call("list_queues");
  const { last_active_ts } = await project.call("whois", { agent_name: "bo" });

  expect(result.map(({ last_worker_ts }) => last_worker_ts)).toEqual([
    last_active_ts,
    last_active_ts,
  ]);
  expect(Date.parse(last_active_ts)).toBe(Date.now());
});

it("is open only to a key that may make the call, for as long as it may", async () => {
  const project = await projectWith("ada", "bo");
  const [reader, ada] = [await project.key({ role: "read" }), await project.key({ agent: "ada" })];
  await expect(listener(project, "queues/jobs/claims?agent_name=bo", reader)).rejects.toThrow(
    "403",
  );
  await expect(listener(project, "agents/bo/inbox/wait", ada)).rejects.toThrow("403");
  const own = await listener(project, "agents/ada/inbox/wait", ada);
  await project.admin.rest("revoke_key", { id: ada.id });
  own.ask();

  await eventually(() => expect(own.recorder.closed).toBeDefined());
  expect(own.recorder.others).toEqual([]);
});
