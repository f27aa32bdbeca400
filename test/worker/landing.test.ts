import { describe, expect, it } from "vitest";
import { advanceSeconds, projectWith } from "../support/api.ts";
import { openSession } from "../support/sessions.ts";

const idle = { queue: "queue-of-a-clone", target: "main", waiting: [], checking: [] };
const ada = { agent: "ada", branch: "tags" };
const bo = { agent: "bo", branch: "notes" };

describe("a landing queue's status", () => {
  it("shows who waits, what is being checked and the last result, for a week", async () => {
    const project = await projectWith("ada", "bo");
    const last = { ...bo, outcome: "landed", causes: [], finished_ts: "2027-01-04T10:00:00Z" };
    await project.call("report_landing", { ...idle, waiting: [bo], checking: [ada], last });
    expect((await project.call("list_landings")).result).toMatchObject([
      { target: "main", waiting: [bo], checking: [ada], last, runner_silent: false },
    ]);
    advanceSeconds(8 * 86_400);
    expect((await project.call("list_landings")).result).toEqual([]);
  });

  it("mails a result once, whoever repeats it, and a session is given it whole", async () => {
    const project = await projectWith("ada", "bo");
    const session = await openSession(project, { agent_name: "ada" });
    const mail = [{ ...ada, id: "request-1", outcome: "conflict", causes: ["a.ts", "b\nc"] }];
    expect(await project.bo.call("report_landing", { ...idle, mail })).toMatchObject({ mailed: 1 });
    expect(await project.call("report_landing", { ...idle, mail })).toMatchObject({ mailed: 0 });
    expect(JSON.stringify((await session.news()).notices)).toContain(
      "tags did not land: it conflicts with main in a.ts, ",
    );
  });

  it("tells those in the queue, once, when its runner has gone silent", async () => {
    const project = await projectWith("ada", "bo");
    const busy = { ...idle, checking: [ada], waiting: [{ branch: "a-person's" }] };
    for (const seconds of [100, 100]) {
      await project.call("report_landing", busy);
      advanceSeconds(seconds);
    }
    expect(await project.ada.inbox()).toEqual([]);
    advanceSeconds(600);
    expect((await project.call("list_landings")).result).toMatchObject([{ runner_silent: true }]);
    advanceSeconds(600);
    expect(await project.ada.inbox()).toMatchObject([{ subject: expect.stringMatching(/silent/) }]);
    expect(await project.bo.inbox()).toEqual([]);
  });
});

it("gives the turn to the next runner as soon as it is released", async () => {
  const project = await projectWith("ada", "bo");
  await project.bo.reserve(["land://main"]);
  let granted: unknown[] = [];
  const waiting = project.ada.reserve(["land://main"], { tied: true, wait_seconds: 50 });
  void waiting.then((grant) => ({ granted } = grant));
  await expect
    .poll(async () => (await project.call("list_reservation_waits")).result)
    .toHaveLength(1);
  await project.bo.release();
  await expect.poll(() => granted).toHaveLength(1);
});
