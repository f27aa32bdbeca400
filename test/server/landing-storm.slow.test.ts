import { expect, it } from "vitest";
import { type Asked, type Evidence, landingStorm, violationsIn } from "../faults/landing-storm.ts";
import { seeded } from "../support/seed.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();
const { seed, numRuns: waves } = seeded(1);

it(`keeps its promises in a storm (seed ${seed})`, { timeout: waves * 600_000 }, async () => {
  const evidence = await landingStorm(server, seed, waves);
  console.log(
    evidence.asked.map((each) => `${each.agent}: ${each.recorded} ${each.printed}`).join("\n"),
  );
  expect(violationsIn(evidence)).toEqual([]);

  expect(evidence.pushedTrees).not.toEqual([]);

  // Each checker must also notice a planted fault.
  const landed = evidence.asked.find(({ recorded }) => recorded[0] === "landed") as Asked;
  const inRequest: Partial<Asked>[] = [
    { checkout: ["before", "after"] },
    { recorded: ["landed", "landed"] },
    { printed: ["landed"], mailed: ["It has landed."] },
    { printed: ["queued"], mailed: [] },
    { times: 0 },
    { times: 2 },
    { merges: 2 },
    { kind: "good", recorded: ["failed"], times: 0 },
  ];
  const planted: Partial<Evidence>[] = [
    { passedTrees: [] },
    { lostTips: ["an outside push"] },
    { files: ["unasked"] },
    { files: ["left", "right"] },
    { leftovers: [1] },
    ...inRequest.map((fault) => ({ asked: [{ ...landed, ...fault }] })),
  ];
  for (const fault of planted) expect(violationsIn({ ...evidence, ...fault })).not.toEqual([]);
});
