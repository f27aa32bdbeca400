import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();

async function linesFrom(program: string, example: string): Promise<string[]> {
  const env = {
    PATH: process.env.PATH,
    AGENT_MAIL_URL: server.url,
    AGENT_MAIL_TOKEN: server.agentKey,
  };
  const { stdout } = await promisify(execFile)(program, [`examples/${example}`], {
    cwd: ROOT,
    env,
  });
  return stdout.trimEnd().split("\n");
}

function jsonIn(line = ""): unknown {
  return JSON.parse(line.slice(line.indexOf("{")));
}

describe.each(["first", "second"])("run for the %s time", () => {
  it("the supervisor hears from all three specialists", async () => {
    expect(await linesFrom(process.execPath, "supervisor.ts")).toEqual([
      "performance: approved",
      "security: rejected",
      "style: approved",
    ]);
  });

  it("the writer finds what the researcher left", async () => {
    const [, found, left] = await linesFrom("sh", "handoff.sh");

    expect(jsonIn(found)).toMatchObject({
      result: [{ from: "researcher", payload: { cause: "a missing index" } }],
      has_more: false,
    });
    expect(jsonIn(left)).toMatchObject({ result: [] });
  });

  it("the pipeline returns each job through all three stages", async () => {
    expect(await linesFrom(process.execPath, "pipeline.ts")).toEqual([
      "hyphenate-worker: release-notes",
      "hyphenate-worker: getting-started",
    ]);
  });
});
