import * as fc from "fast-check";
import { expect, it } from "vitest";
import { microsToTimestamp, timestampToMicros } from "../../contract/time.ts";

it("writes a time as Date does, and reads it back to the microsecond", () => {
  const edges = fc.constantFrom(0, -1, 59_999_999, 60_000_000, 3_599_999_999, 3_600_000_000);
  const times = fc.oneof(edges, fc.integer({ min: -1e15, max: 8e15 }));
  const property = fc.property(times, (micros) => {
    const text = microsToTimestamp(micros);
    expect(`${text.slice(0, 23)}Z`).toBe(new Date(Math.floor(micros / 1000)).toISOString());
    expect(timestampToMicros(text)).toBe(micros);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
