import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { newRootToken } from "../cli/serve/credentials.ts";
import { readIfPresent, replaceFile } from "../cli/system/files.ts";
import { ROOT, readWranglerConfig } from "./wrangler-config.ts";

const varsPath = join(ROOT, ".dev.vars");
const vars = (await readIfPresent(varsPath)) ?? "";
if (!parseEnv(vars).AGENT_MAIL_TOKEN) {
  const withToken = `${vars.trimEnd()}\nAGENT_MAIL_TOKEN=${newRootToken()}\n`;
  await replaceFile(varsPath, withToken.trimStart(), 0o600);
}
console.log(`The root token is in ${varsPath}`);

const wrangler = join(ROOT, "node_modules/wrangler/bin/wrangler.js");
for (const { binding } of (await readWranglerConfig()).d1_databases) {
  // With no terminal to ask on, wrangler does not wait for a confirmation.
  execFileSync(process.execPath, [wrangler, "d1", "migrations", "apply", binding, "--local"], {
    cwd: ROOT,
    stdio: ["ignore", "inherit", "inherit"],
  });
}
