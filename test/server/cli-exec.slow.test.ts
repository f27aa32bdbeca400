import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { sharedServer } from "../support/shared-server.ts";
import { team } from "../support/team.ts";

const server = await sharedServer();

it("finishes a task whose command has left a process running", async () => {
  const { run, send, inbox, cwd } = await team(server);
  await send({ to: ["queue:jobs"] });
  onTestFinished(() => void process.kill(Number(readFileSync(join(cwd, "pid"), "utf8"))));

  const ended = await run(["work", "jobs", "--drain", "-x", "sleep 600 & echo $! > pid; echo Up"]);

  expect(ended).toMatchObject({ code: 0, stderr: expect.stringContaining("left running") });
  expect(await inbox("Bo")).toMatchObject([{ body_md: "Up" }]);
});
