import { expect, it } from "vitest";
import { operations, operationsByName } from "../../contract/operations.ts";
import { projectWith } from "../support/api.ts";
import { ask, BRIEF } from "../support/brief.ts";
import { furnish, sampleCalls } from "../support/samples.ts";

const tools = operations.filter(({ listed }) => listed !== "never");
const unlisted = tools.filter(({ listed }) => listed !== "core").map(({ name }) => name);

it("answers every tool in words, and an everyday tool names only everyday tools", async () => {
  const project = await projectWith("ada", "bo");
  const samples = sampleCalls(project, await furnish(project));
  for (const [name, args] of Object.entries(samples)) {
    const { listed } = operationsByName.get(name);
    if (listed === "never") continue;
    const result = await ask(project.admin, BRIEF, "tools/call", { name, arguments: args });
    const { text } = result.content[0];
    expect(text, name).toMatch(/\w/);
    expect(text, name).not.toMatch(/^INTERNAL|undefined|NaN|\[object|\bnull\b(?!["},])/);
    expect(result.structuredContent).toBeUndefined();
    if (listed === "core") expect(unlisted.filter((other) => text.includes(other))).toEqual([]);
  }
});
