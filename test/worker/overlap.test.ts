import * as fc from "fast-check";
import { expect, it } from "vitest";
import { overlaps } from "../../glob/overlap.ts";
import { parsePattern } from "../../glob/pattern.ts";
import { projectWith, range, refused } from "../support/api.ts";
import { disjoint, overlapping } from "../support/overlap-pairs.ts";

it.each([
  ["refuses", overlapping, 0],
  ["grants", disjoint, 1],
])("%s the second of each pair, in both orders", async (_, pairs, granted) => {
  const { ada, bo } = await projectWith("ada", "bo");
  for (const [first, second] of pairs.flatMap(([a, b]) => [
    [a, b],
    [b, a],
  ])) {
    await ada.reserve([first]);
    expect((await bo.reserve([second])).granted, `${first} then ${second}`).toHaveLength(granted);
    await Promise.all([ada.release(), bo.release()]);
  }
});

it("ignores the root of any known checkout", async () => {
  const { ada, bo, shared, path } = await projectWith("ada", "bo");
  const git_remote = "git@example.com:team/app.git";
  await shared.rest("ensure_project", { human_key: path, git_remote });
  await shared.rest("ensure_project", { human_key: "C:\\Users\\me\\app", git_remote });

  expect((await ada.reserve([`${path}/src/a.ts`])).granted[0].path_pattern).toBe("src/a.ts");
  expect((await bo.reserve(["c:\\users\\me\\app\\src\\a.ts"])).granted).toEqual([]);
  await refused(bo.reserve(["D:\\app\\src\\a.ts"]), "INVALID_ARGUMENT", "relative");
});

it("finds through its indexes exactly what comparing every pair finds", async () => {
  const segment = fc.constantFrom(
    "a",
    "ab",
    "b.x",
    "é",
    "😀.y",
    "*",
    "a*",
    "*.x",
    "?.y",
    "**",
    "[ab]",
    "{a,b.x}",
  );
  const pattern = fc.array(segment, { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));
  const { ada, bo } = await projectWith("ada", "bo");
  // Enough unrelated entries that lookups take the tail index as well as the head index.
  const { granted: filler } = await ada.reserve(
    range(40).flatMap((index) => [`a/zz${index}.q`, `**/zz${index}.r`]),
  );
  const meet = (a, b) => overlaps(parsePattern(a), parsePattern(b), { steps: 1e9 });

  const property = fc.asyncProperty(
    fc.array(pattern, { minLength: 1, maxLength: 3 }),
    fc.uniqueArray(pattern, { minLength: 1, maxLength: 20 }),
    async (held, asked) => {
      await ada.reserve(held);
      const { conflicts } = await bo.call("check_file_reservations", { paths: asked });
      await ada.release({ paths: held });
      const all = [...held, ...filler.map(({ path_pattern }) => path_pattern)];
      const expected = asked.filter((path) => all.some((other) => meet(path, other)));
      expect(conflicts.map(({ path }) => path)).toEqual(expected);
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 60 });
});

it("refuses a request that would cost too much to compare, and stores nothing", async () => {
  const { ada, bo } = await projectWith("ada", "bo");
  await ada.reserve(range(1000).map((index) => `*/x${index}/*.t?`));

  await refused(
    bo.reserve(range(1000).map((index) => `*/y${index}/*.t?`)),
    "LIMIT_EXCEEDED",
    "overlap_steps",
  );
  expect((await bo.release()).released).toBe(0);
});
