import { beforeAll, describe, expect, it } from "vitest";
import { CLAIMS, type Storm, storm } from "../faults/storm.ts";

let result: Storm;
beforeAll(async () => {
  result = await storm(3);
});

it("leaves calls unanswered when workerd is killed", () => {
  expect(result.retried).toBeGreaterThan(0);
});

describe.each(CLAIMS)("%s", (claim) => {
  it("holds after the crashes", () => {
    expect(result.verdicts.get(claim)?.problems).toEqual([]);
  });

  it("is seen to fail when a bug is planted", () => {
    expect(result.verdicts.get(claim)?.missedBugs).toEqual([]);
  });
});
