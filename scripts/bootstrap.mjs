// Runs a task from package.json on a fresh clone. This file must work on Node 20 with nothing
// installed: it finds a Node that is new enough and installs the dependencies first.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
const [task = "", ...args] = process.argv.slice(2);
const startedByNpm = process.env.npm_lifecycle_event === task;

/** @type {Record<string, () => Promise<void>>} */
const TASKS = {
  start: () => serve("cli/main.ts", ["serve", "--data", join(ROOT, ".agent-mail"), ...args]),
  demo: () => serve("scripts/demo.ts", args),
  test: () => checkAndTest(["--exclude", "**/*.slow.test.ts", "--exclude", "test/clients/**"]),
  "test:full": () => checkAndTest([]),
  async bench() {
    await run("node", ["scripts/build.ts"]);
    await run("node", ["test/bench/run.ts", ...args]);
  },
  async faults() {
    await run("node", ["scripts/build.ts"]);
    await run("node", ["test/faults/run.ts", ...args]);
  },
  async dev() {
    await run("node", ["scripts/prepare-dev.ts"]);
    await run("wrangler", ["dev", ...args]);
  },
  // npm runs this before it packs, and when it installs from git.
  async prepare() {
    // Chunks of earlier builds would be packed too.
    rmSync(join(ROOT, "dist"), { recursive: true, force: true });
    await run("node", ["scripts/build.ts"]);
    await run("tsc", ["-p", "tsconfig.package.json"]);
  },
  deploy: () => run("node", ["scripts/deploy.ts", ...args]),
  format: () => run("biome", ["check", "--write", ".", ...args]),
  generate: () => run("node", ["scripts/generate.ts", ...args]),
};

/** @type {import("node:child_process").ChildProcess | undefined} */
let child;
let stopping = false;

/**
 * Runs one step. If it fails, or we were told to stop, this process ends with the step's status.
 * @param {string} command
 * @param {string[]} commandArgs
 * @param {import("node:child_process").SpawnOptions} [options]
 */
async function run(command, commandArgs, options) {
  child = spawn(command, commandArgs, { cwd: ROOT, stdio: "inherit", ...options });
  const [code, signal] = /** @type {[number | null, NodeJS.Signals]} */ (
    await once(child, "exit").catch((error) => fail(`Cannot run ${command}: ${error.message}`))
  );
  if (code !== 0) process.exit(code ?? 128 + constants.signals[signal]);
  // Only a server is meant to end this way; any other task was cut short.
  if (stopping) process.exit(["start", "demo", "dev"].includes(task) ? 0 : 1);
}

/**
 * Checks the source, then runs the tests. Vitest builds dist/ itself.
 * @param {string[]} vitestFlags
 */
async function checkAndTest(vitestFlags) {
  await run("biome", ["ci", "--error-on-warnings", "."]);
  await run("tsc", ["-p", "."]);
  await run("tsc", ["-p", "tsconfig.node.json"]);
  await run("tsc", ["-p", "web"]);
  await run("node", ["scripts/check-imports.ts"]);
  await run("node", ["scripts/generate.ts", "--check"]);
  await run("vitest", ["run", ...vitestFlags, ...args]);
}

/**
 * Builds, then runs a script that serves until it is stopped.
 * @param {string} script
 * @param {string[]} scriptArgs
 */
async function serve(script, scriptArgs) {
  await run("node", ["scripts/build.ts"]);
  await run("node", ["--disable-warning=ExperimentalWarning", join(ROOT, script), ...scriptArgs], {
    // npm has moved to the package's root, but a relative --data is meant from where the user is.
    cwd: (startedByNpm && process.env.INIT_CWD) || process.cwd(),
    // The server stops when this channel closes, so it can't outlive this process.
    stdio: ["inherit", "inherit", "inherit", "ipc"],
  });
}

function stop() {
  stopping = true;
  child?.kill("SIGTERM");
}

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/** @param {string} folder */
function putFirstOnPath(folder) {
  process.env.PATH = `${folder}${delimiter}${process.env.PATH}`;
}

/** @param {string} command */
function versionOf(command) {
  return spawnSync(command, ["--version"], { encoding: "utf8" }).stdout?.trim();
}

function nodeIsNewEnough() {
  const [major = 0, minor = 0] = versionOf("node")?.match(/\d+/g)?.map(Number) ?? [];
  // Node 23 before 23.6 can't run TypeScript.
  return major >= 24 || (major === 23 && minor >= 6) || (major === 22 && minor >= 19);
}

async function ensureNode() {
  if (nodeIsNewEnough()) return;
  const prefix = join(ROOT, ".toolchain", "node");
  // Written last, so that an interrupted install is started again instead of used.
  const complete = join(prefix, ".complete");
  if (!existsSync(complete)) {
    if (!versionOf("micromamba")) {
      fail("Agent Mail needs Node 22.19 or newer: install Node 24 from https://nodejs.org.");
    }
    console.error("This Node is too old. Installing Node 24 from conda-forge into .toolchain/");
    rmSync(prefix, { recursive: true, force: true });
    const source = ["--override-channels", "--channel", "conda-forge", "nodejs=24"];
    await run("micromamba", ["create", "--yes", "--quiet", "--prefix", prefix, ...source]);
    writeFileSync(complete, "");
  }
  putFirstOnPath(join(prefix, "bin"));
}

/**
 * @param {string} lockFile
 * @returns {Record<string, { version?: string, optional?: boolean }>}
 */
function packagesIn(lockFile) {
  const path = join(ROOT, lockFile);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).packages : {};
}

async function ensureDependencies() {
  // npm writes this record at the end of an install, whoever ran it.
  const installed = packagesIn("node_modules/.package-lock.json");
  const upToDate = Object.entries(packagesIn("package-lock.json")).every(
    ([path, { version, optional }]) =>
      installed[path] ? installed[path].version === version : path === "" || optional,
  );
  // Under `prepare`, this npm would inherit --global or --dry-run from the one that ran us.
  const flags = ["--include=dev", "--no-audit", "--no-fund", "--global=false", "--dry-run=false"];
  if (!upToDate) await run("npm", ["ci", ...flags]);
  putFirstOnPath(join(ROOT, "node_modules", ".bin"));
}

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop);
if (startedByNpm) {
  // npm forwards only SIGINT and SIGTERM; any other signal shows as a change of parent. Both rely
  // on the `exec` in package.json, without which a shell would sit between npm and this process.
  const npm = process.ppid;
  setInterval(() => process.ppid !== npm && stop(), 200).unref();
}

// `npm ci` in a checkout runs `prepare` too, but each task builds what it needs.
const { npm_command, npm_config_local_prefix } = process.env;
if (task === "prepare" && npm_command === "ci" && npm_config_local_prefix === ROOT) process.exit(0);

const runTask = TASKS[task] ?? fail(`Name a task: ${Object.keys(TASKS).join(", ")}.`);
if (task === "prepare") (await import("./global-from-git.mjs")).mendGlobalInstall(ROOT);
await ensureNode();
await ensureDependencies();
await runTask();
