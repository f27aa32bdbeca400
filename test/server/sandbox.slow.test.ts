import { expect, it } from "vitest";
import { working } from "../support/fake-client.ts";
import { sharedServer } from "../support/shared-server.ts";
import { newWorkplace, silentServer } from "../support/workplace.ts";

const server = await sharedServer();

/** Ada's session, whose shell can't reach the server although its hooks can. */
async function sandboxed(variable = "SANDBOX_RUNTIME") {
  const place = await newWorkplace(server);
  await place.user.run(["guard", "install"], { cwd: place.repo });
  const ada = await working(place, "Ada", { relayed: true });
  const blocked = await silentServer();
  blocked.close();
  const exports = `export ${variable}=1 AGENT_MAIL_URL=${blocked.env.AGENT_MAIL_URL}`;
  return { ...place, ada, inSandbox: (command: string) => ada.exec(`${exports}; ${command}`) };
}

it("passes a commit that the session's hook has just checked, and no other", async () => {
  const { ada, inSandbox, stage, reserve } = await sandboxed();
  const commit = "git commit --quiet --message Work";
  await stage(["free.ts"]);

  const unchecked = await inSandbox(commit);
  expect(unchecked.stderr).toMatchInlineSnapshot(`
    "Agent Mail could not check this commit from inside the sandbox. Run git commit as a command of its own, outside any script, and the session's hook will check it first. If that fails too, tell your user that the server is down.
    "
  `);
  expect(await ada.mayRun(commit)).toBe("");
  expect(await inSandbox(commit)).toMatchObject({ code: 0, stderr: "" });

  await reserve("Bo", ["held.ts"]);
  await stage(["held.ts"]);
  expect(await ada.mayRun(commit)).toContain("Bo holds held.ts");
  expect(await inSandbox(commit)).toMatchObject({ code: 1, stderr: unchecked.stderr });
});

it("passes a checked commit that names its agent, as the guard's refusal advises", async () => {
  const { ada, inSandbox, stage, reserve } = await sandboxed();
  const commit = "AGENT_NAME=Bo git commit --quiet --message Work";
  await reserve("Bo", ["held.ts"]);
  await stage(["held.ts"]);

  expect(await ada.mayRun(commit)).toBe("");
  expect(await inSandbox(commit)).toMatchObject({ code: 0, stderr: "" });
});

it.each([
  ["SANDBOX_RUNTIME", /Claude Code's sandbox.*MCP tools.*sandbox\.excludedCommands/],
  ["CODEX_SANDBOX_NETWORK_DISABLED", /Codex's sandbox.*MCP tools.*outside the sandbox/],
])("names the sandbox that sets %s, and the way on", async (variable, advice) => {
  const { inSandbox } = await sandboxed(variable);
  expect(await inSandbox("agent-mail inbox")).toMatchObject({
    code: 6,
    stderr: expect.stringMatching(advice),
  });
});
