import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { replaced, startProxy } from "../support/proxy.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();

async function linesFrom(program: string, example: string, ...args: string[]): Promise<string[]> {
  return linesAt(server.url, program, example, ...args);
}

async function linesAt(url: string, program: string, example: string, ...args: string[]) {
  const env = {
    PATH: process.env.PATH,
    AGENT_MAIL_URL: url,
    AGENT_MAIL_TOKEN: server.agentKey,
  };
  const { stdout } = await promisify(execFile)(program, [`examples/${example}`, ...args], {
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

  it("the Python worker works through a plan", async () => {
    const mail = new AgentMail({
      url: server.url,
      token: server.agentKey,
      project: "example-python",
    });
    await mail.call("macro_start_session", { agent_name: "lead", program: "test", model: "none" });
    const task = { to: ["queue:words"], subject: "Count" };
    const { result } = await mail.call("send_message_batch", {
      sender_name: "lead",
      messages: [
        { ...task, body_md: "one two", ref: "first" },
        { ...task, body_md: "three", depends_on: ["first"] },
      ],
    });
    const message_ids = result.map(({ id }) => id);

    expect(await linesFrom("python3", "worker.py", "words", "--drain")).toEqual(
      message_ids.map((id) => `Task ${id}: done.`),
    );
    expect(await mail.call("collect_replies", { agent_name: "lead", message_ids })).toMatchObject({
      replies: [{ payload: { words: 2 } }, { payload: { words: 3 } }],
    });
  });

  it("the pipeline returns each job through all three stages", async () => {
    expect(await linesFrom(process.execPath, "pipeline.ts")).toEqual([
      "hyphenate-worker: release-notes",
      "hyphenate-worker: getting-started",
    ]);
  });
});

it("the Python worker outlasts a proxy's error page", async () => {
  const faults = [replaced(522, "text/html", "<h1>Connection timed out</h1>")];
  const { url } = await startProxy(server.url, () => faults.shift());

  expect(await linesAt(url, "python3", "worker.py", "idle", "--drain")).toEqual([
    "The server is not answering. Still trying.",
  ]);
});
