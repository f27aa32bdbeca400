import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/wrangler-config.ts";
import type { Account } from "./fake-wrangler.ts";
import { temporaryFolder } from "./machine.ts";
import type { TestServer } from "./server.ts";

/** For one test: an empty Cloudflare account behind a fake wrangler, whose address is `server`. */
export async function fakeAccount(server: TestServer) {
  const folder = await temporaryFolder();
  const path = join(folder, "account.json");
  const fake = join(ROOT, "test/support/fake-wrangler.ts");
  const script = `#!/bin/sh\nexec "${process.execPath}" "${fake}" "$@"\n`;
  writeFileSync(join(folder, "wrangler"), script, { mode: 0o755 });

  const account = (): Account => JSON.parse(readFileSync(path, "utf8"));
  const setAccount = (state: Account) => writeFileSync(path, JSON.stringify(state));
  setAccount({ targets: [server.url], calls: [], databases: [], migrated: [], namespaces: [] });

  /** The environment is made from nothing, so the developer's own Cloudflare login is out of reach. */
  function node(args: string[], env: object): Promise<{ ok: boolean; output: string }> {
    const { NODE_COMPILE_CACHE } = process.env;
    const base = { HOME: folder, PATH: folder, FAKE_ACCOUNT: path, NODE_COMPILE_CACHE };
    return new Promise((resolve) => {
      execFile(process.execPath, args, { cwd: ROOT, env: { ...base, ...env } }, (error, out, err) =>
        resolve({ ok: !error, output: out + err }),
      );
    });
  }

  return {
    account,
    setAccount,
    node,
    deploy: (flags: string[] = [], env: object = { AGENT_MAIL_TOKEN: server.rootToken }) =>
      node(["scripts/deploy.ts", "--wait", "0", ...flags], env),
    rootSecret: () => account().worker?.secrets.AGENT_MAIL_TOKEN,
  };
}
