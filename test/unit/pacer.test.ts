import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { Pacer } from "../../cli/exec/pacer.ts";
import { MOST_POSTPONEMENTS } from "../../contract/task-record.ts";

beforeEach(() => vi.useFakeTimers({ toFake: ["Date"] }));
afterEach(() => vi.useRealTimers());

it("pauses for longer each time, up to half an hour, and starts over after a success", () => {
  const pacer = new Pacer();
  const pauses = Array.from({ length: 8 }, () => {
    // Jobs that are told together count as one.
    pacer.askedForLater();
    const seconds = pacer.askedForLater();
    vi.setSystemTime(Date.now() + seconds * 1000);
    return seconds;
  });
  pacer.succeeded(1);

  expect(pauses).toEqual([5, 10, 30, 90, 270, 810, 1800, 1800]);
  expect(pacer.askedForLater()).toBe(5);
});

it("blames the worker only when three different tasks fail with no success since", () => {
  const pacer = new Pacer();
  const fail = (id: number) => pacer.failed({ id, attempt: 1, max_attempts: 3 }, 0);
  for (const id of [1, 1, 1, 2]) expect(fail(id)).toBeUndefined();
  pacer.succeeded(3);
  for (const id of [4, 1, 2, 5]) expect(fail(id)).toBeUndefined();
  expect(pacer.secondsLeft).toBe(0);

  expect(fail(6)).toBe(15);
  expect(pacer.secondsLeft).toBe(15);
});

/** Runs one worker on a queue that keeps the server's rules, until every task is done or dead. */
function serve(count: number, runSeconds: number, works: (id: number, at: number) => boolean) {
  vi.setSystemTime(0);
  const now = () => Date.now() / 1000;
  const pass = (seconds: number) => vi.setSystemTime(Date.now() + Math.max(0, seconds) * 1000);
  const pacer = new Pacer();
  const fresh = { attempt: 0, max_attempts: 3, postponed: 0, due: 0, state: "open", endedAt: 0 };
  const tasks = Array.from({ length: count }, (_, at) => ({ ...fresh, id: at + 1 }));
  for (let open = tasks; open.length > 0; open = open.filter(({ state }) => state === "open")) {
    pass(Math.max(pacer.secondsLeft, Math.min(...open.map(({ due }) => due)) - now()));
    const task = open.find(({ due }) => due <= now());
    task.attempt += 1;
    pass(runSeconds);
    task.endedAt = now();
    if (works(task.id, now())) {
      pacer.succeeded(task.id);
      task.state = "done";
      continue;
    }
    const seconds = pacer.failed(task, runSeconds * 1000);
    task.due = now() + (seconds ?? 15 * 4 ** task.attempt);
    if (seconds !== undefined && task.postponed++ < MOST_POSTPONEMENTS) task.attempt -= 1;
    else if (task.attempt >= task.max_attempts) task.state = "dead";
  }
  return tasks;
}

it.each([0, 1, 5, 60, 600])("loses no task in an outage of 12 hours, with runs of %i s", (run) => {
  for (const count of [3, 20, 200]) {
    const tasks = serve(count, run, (_, at) => at > 12 * 3600);
    expect(tasks.filter(({ state }) => state !== "done")).toEqual([]);
  }
});

it.each([0, 1, 5, 60])("gets past three bad tasks, which then die, with runs of %i s", (run) => {
  const tasks = serve(6, run, (id) => id > 3);

  expect(tasks.map(({ state }) => state).join()).toBe("dead,dead,dead,done,done,done");
  expect(tasks[5].endedAt).toBeLessThan(30 + 20 * run);
});

it("lets bad tasks die with no other to compare them with: one or two after minutes, and more in the end", () => {
  const lastEnd = (count: number) => serve(count, 1, () => false).at(-1).endedAt;

  expect(lastEnd(1)).toBe(303);
  expect(lastEnd(2)).toBeLessThan(1800);
  expect(lastEnd(20)).toBeLessThan(48 * 3600);
});
