import { DatabaseSync } from "node:sqlite";
import { expect, it } from "vitest";
import { timesToLower } from "../../cli/import/order.ts";
import { microsIn, microsOf } from "../../cli/import/source.ts";

it.each([
  ["2027-01-04 04:33:07.000085", false],
  ["2028-02-29 23:59:59.999999", false],
  ["2027-02-30 04:33:07.032085", true],
  ["2027-01-04 24:33:07.032085", true],
  ["2027-01-04T04:33:07.032085", true],
  ["2027-01-04 04:33:07.032085+02:00", true],
  ["2027-01-04 04:33:07", true],
  ["1969-01-04 04:33:07.032085", true],
  [null, true],
])("reads %s alike in SQL and in JavaScript", (time, isUnusual) => {
  const database = new DatabaseSync(":memory:");
  let askedJavaScript = false;
  database.function("micros", (value) => {
    askedJavaScript = true;
    return microsOf(value);
  });

  const row = database.prepare(`select ${microsIn("?1")} as micros`).get(time);

  expect([row?.micros, askedJavaScript]).toEqual([microsOf(time), isUnusual]);
});

it.each([
  [[10, 20, 20, 30], []],
  [[10, 20, 1, 30], []],
  [[10, 0, 30], []],
  [[900, 20, 30], [[0, 19]]],
  [[10, 20, 900, 30], [[2, 29]]],
  [
    [10, 900, 901, 20, 30, 40],
    [
      [2, 19],
      [1, 18],
    ],
  ],
])("lowers the fewest of the times %j", (times, lowered) => {
  expect(timesToLower(times)).toEqual(lowered);
});
