// Installs the real clients, and the terminal that the tests run them in. They are large, and only
// `npm run test:full` needs them, so they are not dependencies of the package.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/wrangler-config.ts";

const PACKAGES = [
  "@anthropic-ai/claude-code@2.1.358",
  "@openai/codex@0.177.4",
  "@google/gemini-cli@0.72.0",
  "opencode-ai@1.19.5",
  "@github/copilot@1.0.102",
  "@lydell/node-pty@1.1.0",
  "@xterm/headless@6.0.0",
];

const FOLDER = join(ROOT, ".toolchain", "clients");
export const MODULES = join(FOLDER, "node_modules");

/** Written last, so that an interrupted install is started again instead of used. */
const RECORD = join(FOLDER, ".complete");

/** Vitest runs this before the first test of a client. */
export function setup(): void {
  const wanted = PACKAGES.join("\n");
  if (existsSync(RECORD) && readFileSync(RECORD, "utf8") === wanted) return;
  mkdirSync(FOLDER, { recursive: true });
  const flags = [
    "--prefix",
    FOLDER,
    "--save-exact",
    "--no-package-lock",
    "--no-audit",
    "--no-fund",
  ];
  execFileSync("npm", ["install", ...flags, ...PACKAGES], { stdio: "inherit" });
  writeFileSync(RECORD, wanted);
}
