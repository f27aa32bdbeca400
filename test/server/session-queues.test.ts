import { expect, it } from "vitest";
import { working } from "../support/fake-client.ts";
import { sharedServer } from "../support/shared-server.ts";
import { PATIENTLY } from "../support/team.ts";
import { newWorkplace } from "../support/workplace.ts";

const server = await sharedServer();

it("wakes one of two idle coding agents for a task, and tells it of a cancel", async () => {
  const place = await newWorkplace(server);
  const { mail } = place;
  const options = { relayed: true, env: { AGENT_MAIL_QUEUES: "review, fix" } };
  const sessions = [await working(place, "Cy", options), await working(place, "Di", options)];
  for (const session of sessions) await session.hook("stop");
  const wakers = sessions.map((session) => session.run("idle").then((ran) => ({ ran, session })));
  const send = () =>
    mail.call("send_message", { sender_name: "Bo", to: ["queue:fix"], payload: {} });

  const { id } = await send();
  const { ran, session } = await Promise.race(wakers);
  expect(ran).toMatchObject({ code: 2, stderr: expect.stringContaining("Queue fix has 1 task") });
  await session.hook("prompt", { prompt: ran.stderr });
  expect(await session.mcp("claim_task", { queue: "fix" })).toContain(`t${id}-1`);
  await mail.call("cancel_task", { agent_name: "Bo", task_id: id });
  await expect.poll(() => session.hook("after-tool"), PATIENTLY).toContain("was cancelled");

  // The other still sleeps, so the next two tasks give one turn to each.
  await send();
  await send();
  const other = (await Promise.all(wakers)).find((woken) => woken.session !== session);
  expect(other?.ran.stderr).toMatch(/Queue fix has [12] tasks? waiting/);
  expect(await session.hook("stop")).toContain("Queue fix has 2 tasks waiting");
});

it("tells a coding agent that has claimed before at its next prompt", async () => {
  const place = await newWorkplace(server);
  const session = await working(place, "Cy", { relayed: true });
  await session.mcp("claim_task", { queue: "fix" });
  await place.mail.call("send_message", { sender_name: "Bo", to: ["queue:fix"], payload: {} });

  expect(await session.hook("stop")).toBe("");
  expect(await session.hook("prompt", { prompt: "Go on." })).toContain("Queue fix has 1 task");
});
