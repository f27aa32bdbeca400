import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { Pacer } from "../../cli/exec/pacer.ts";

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
  for (const id of [1, 1, 1, 2]) pacer.failed(id);
  pacer.succeeded(3);
  for (const id of [4, 1, 2, 5]) pacer.failed(id);
  expect(pacer.secondsLeft).toBe(0);

  pacer.failed(6);
  expect(pacer.secondsLeft).toBe(15);
});
