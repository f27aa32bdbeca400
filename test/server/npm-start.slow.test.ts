import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { findProcess, modeOf, processesIn, temporaryFolder } from "../support/machine.ts";
import { type LaunchOptions, launch, serving } from "../support/server.ts";

describe("npm start", () => {
  const PROCESSES = { npm: /^npm/, bootstrap: /bootstrap\.mjs/, server: /cli\/main\.ts/ };

  it.each([
    ["SIGINT", "group"],
    ["SIGTERM", "npm"],
    ["SIGHUP", "npm"],
    ["SIGTERM", "bootstrap"],
    ["SIGKILL", "bootstrap"],
    ["SIGHUP", "server"],
    ["SIGKILL", "server"],
  ] as const)("leaves no process behind after %s to the %s process", async (signal, target) => {
    const cwd = await temporaryFolder();
    const command: LaunchOptions["command"] = ["npm", "--prefix", ROOT, "start", "--"];
    const launched = await launch(["--port", "0", "--data", "relative"], { command, cwd });
    onTestFinished(() => void launched.child.kill());
    await serving(launched);
    expect(await modeOf(join(cwd, "relative"))).toBe(0o700);

    const group = Number(launched.child.pid);
    process.kill(target === "group" ? -group : await findProcess(group, PROCESSES[target]), signal);

    await expect.poll(() => processesIn(group)).toEqual([]);
  });
});
