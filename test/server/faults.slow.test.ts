import { beforeAll, describe, expect, it } from "vitest";
import { type Claim, checkers, problemsWith } from "../faults/checkers.ts";
import { missedBugs } from "../faults/planted-bugs.ts";
import { type Storm, storm } from "../faults/storm.ts";

let result: Storm;
beforeAll(async () => {
  result = await storm(3);
});

it("leaves calls unanswered when workerd is killed", () => {
  expect(result.retried).toBeGreaterThan(0);
});

describe.each(Object.keys(checkers) as Claim[])("%s", (claim) => {
  it("holds after the crashes", () => {
    expect(problemsWith(claim, result.evidence)).toEqual([]);
  });

  it("is seen to fail when a bug is planted", () => {
    expect(missedBugs(claim, result.evidence)).toEqual([]);
  });
});
