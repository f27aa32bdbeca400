import { delimiter, dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { fakeAccount } from "../support/fake-account.ts";
import { sharedServer } from "../support/shared-server.ts";

const REAL_TOOLS = [join(ROOT, "node_modules/.bin"), dirname(process.execPath)].join(delimiter);

const server = await sharedServer();

describe("the real wrangler", () => {
  it("accepts the Worker and its bindings in a dry run", async () => {
    const { deploy } = await fakeAccount(server);
    const { ok, output } = await deploy(["--dry-run"], { PATH: REAL_TOOLS });

    expect(ok, output).toBe(true);
    for (const binding of ["PROJECT", "DIRECTORY", "HISTORY", "ARCHIVE", "OAUTH_KV"]) {
      expect(output).toContain(`env.${binding}`);
    }
  });

  it("has every command and flag that a deploy uses", async () => {
    const { account, deploy, node } = await fakeAccount(server);
    await deploy();
    const calls = account().calls.map((call) => call.split(" "));
    const flagsOf = new Map(
      calls.map((words) => [
        words.filter((word) => /^[a-z]\w+$/.test(word) && word !== "json").join(" "),
        words.filter((word) => word.startsWith("--")),
      ]),
    );

    for (const [command, flags] of flagsOf) {
      const args = ["node_modules/wrangler/wrangler-dist/cli.js", ...command.split(" "), "--help"];
      const offline = { WRANGLER_HIDE_BANNER: "true", WRANGLER_SEND_METRICS: "false" };
      const { output } = await node(args, offline);
      expect(output).toMatch(new RegExp(`^wrangler ${command}\\b`, "m"));
      for (const flag of flags) expect(output, command).toContain(`${flag} `);
    }
  });
});
