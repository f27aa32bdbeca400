import * as fc from "fast-check";
import { expect, it } from "vitest";
import { deleteProject } from "../../contract/erasure.ts";
import { operations } from "../../contract/operations.ts";
import { projectWith } from "../support/api.ts";
import { changesTo } from "../support/arbitraries.ts";
import {
  expectFollowersToCatchUp,
  furnishedProject,
  succeedsOrStoresNothing,
} from "../support/fuzz.ts";
import { restRequest } from "../support/requests.ts";
import { entriesOf, restore } from "../support/restore.ts";
import { seeded } from "../support/seed.ts";

function callOf(operation) {
  return fc.record({
    name: fc.constant(operation.name),
    via: fc.constantFrom("rest", operation.listed === "never" ? "rest" : "mcp"),
    changes: changesTo(operation),
  });
}

/** Every operation once, in any order, so that each meets what the others have stored. */
const tour = fc
  .tuple(...operations.filter((operation) => operation !== deleteProject).map(callOf))
  .chain((calls) => fc.shuffledSubarray(calls, { minLength: calls.length }));

async function expectToRestore(source): Promise<void> {
  const target = await projectWith();
  const entries = await entriesOf(source);
  for (const { sha256 } of entries.flatMap((entry) => entry.front_matter?.attachments ?? [])) {
    const body = await source.call("download_attachment", { sha256 });
    await target.admin.rest("upload_attachment", { project_key: target.slug }, { body });
  }
  expect(await restore(target, entries, true)).toMatchObject({ done: true });
}

it("answers any arguments with a result or a refusal that stores nothing, and can restore what it took", async () => {
  const succeeded = new Set();
  const property = fc.asyncProperty(tour, callOf(deleteProject), async (calls, deletion) => {
    const { project, samples } = await furnishedProject();
    async function attempt({ name, via, changes }) {
      const args = { ...samples[name], ...changes };
      // An empty or dotted segment makes the address another operation's.
      if (via === "rest" && /\/\.{0,2}(\/|\?|$)/.test(restRequest(name, args).path)) return;
      const call = () => project.admin[via](name, args);
      if (await succeedsOrStoresNothing(project, { name, via, changes }, call)) succeeded.add(name);
    }

    for (const call of calls) await attempt(call);
    await expectFollowersToCatchUp(project);
    await expectToRestore(project);
    await attempt(deletion);
  });

  // A failure names its call, so there is no need to shrink the tour.
  await fc.assert(property, { ...seeded(12), endOnFailure: true });

  // Arguments that never got past validation would prove little.
  expect(succeeded.size).toBeGreaterThan(0.8 * operations.length);
}, 300_000);
