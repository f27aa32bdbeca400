import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { beforeEach, describe, expect, it } from "vitest";
import { ROOT } from "../../scripts/wrangler-config.ts";

const LOCKED = {
  "": {},
  "node_modules/hono": { version: "5.0.0" },
  "node_modules/vitest": { version: "5.0.0", dev: true },
  "node_modules/fsevents": { version: "2.0.0", optional: true },
};

let checkout: string;
/** What npm would tell a script. */
let fromNpm: Record<string, string>;

function write(path: string, text: string): void {
  mkdirSync(dirname(join(checkout, path)), { recursive: true });
  writeFileSync(join(checkout, path), text, { mode: 0o755 });
}

/** A program that prints how it was called, then runs `rest`. */
function fake(path: string, version: string, rest = ""): void {
  write(
    path,
    `#!/bin/sh
PATH=/bin:/usr/bin
[ "$1" = --version ] && echo ${version} && exit
echo "\${0##*/}@${version} $*"
${rest}`,
  );
}

function fakeMicromamba(exitCode: number): void {
  fake("package/node", "v24.1.0");
  const install = `while [ "$1" != --prefix ]; do shift; done
[ -e "$2" ] && exit 9
mkdir -p "$2/bin" && cp package/node "$2/bin" && exit ${exitCode}`;
  fake("bin/micromamba", "2", install);
}

function recordInstalled(packages: object): void {
  write("node_modules/.package-lock.json", JSON.stringify({ packages }));
}

function bootstrap(...args: string[]): { status: number | null; calls: string[]; stderr: string } {
  const script = join(checkout, "scripts/bootstrap.mjs");
  const { status, stdout, stderr } = spawnSync(process.execPath, [script, ...args], {
    env: { PATH: join(checkout, "bin"), NODE_ENV: "production", ...fromNpm },
    encoding: "utf8",
  });
  return { status, calls: stdout.split("\n").filter(Boolean), stderr };
}

beforeEach(() => {
  fromNpm = {};
  checkout = realpathSync(mkdtempSync(join(tmpdir(), "agent-mail-")));
  for (const script of ["scripts/bootstrap.mjs", "scripts/global-from-git.mjs"]) {
    cpSync(join(ROOT, script), join(checkout, script));
  }
  write("package-lock.json", JSON.stringify({ packages: LOCKED }));
  recordInstalled({ ...LOCKED, "node_modules/fsevents": undefined });
  fake("bin/node", "v24.0.0");
  fake("bin/npm", "11");
  return () => rmSync(checkout, { recursive: true });
});

describe("choosing a Node", () => {
  it.each(["v22.19.0", "v23.6.0", "v24.0.0", "v26.1.0"])("uses %s from the PATH", (version) => {
    fake("bin/node", version);
    fakeMicromamba(0);
    expect(bootstrap("generate").calls).toEqual([`node@${version} scripts/generate.ts`]);
  });

  it.each(["v20.20.2", "v22.18.0", "v23.5.0"])("says what to install in place of %s", (version) => {
    fake("bin/node", version);
    const { status, calls, stderr } = bootstrap("start");
    expect({ status, calls }).toEqual({ status: 1, calls: [] });
    expect(stderr).toMatch(/^.*install Node 24.*\n$/);
  });

  it("takes Node 24 from conda-forge alone, and only once", () => {
    fake("bin/node", "v20.20.2");
    fakeMicromamba(0);
    expect(bootstrap("generate").calls).toEqual([
      expect.stringMatching(/\.toolchain.* --override-channels --channel conda-forge nodejs=24$/),
      "node@v24.1.0 scripts/generate.ts",
    ]);
    expect(bootstrap("generate").calls).toEqual(["node@v24.1.0 scripts/generate.ts"]);
  });

  it("starts an interrupted install again from nothing", () => {
    fake("bin/node", "v20.20.2");
    fakeMicromamba(130);
    expect(bootstrap("generate").status).toBe(130);

    fakeMicromamba(0);
    expect(bootstrap("generate")).toMatchObject({
      status: 0,
      calls: [expect.stringContaining("micromamba"), "node@v24.1.0 scripts/generate.ts"],
    });
  });
});

describe("dependencies", () => {
  it.each([
    ["missing", () => rmSync(join(checkout, "node_modules"), { recursive: true })],
    ["older", () => recordInstalled({ ...LOCKED, "node_modules/hono": { version: "4.0.0" } })],
    ["production only", () => recordInstalled({ ...LOCKED, "node_modules/vitest": undefined })],
  ])("are installed first when they are %s", (_, arrange) => {
    arrange();
    expect(bootstrap("generate").calls).toEqual([
      expect.stringMatching(/^npm@11 ci --include=dev/),
      "node@v24.0.0 scripts/generate.ts",
    ]);
  });
});

describe("tasks", () => {
  beforeEach(() => {
    for (const tool of ["biome", "tsc", "vitest"]) fake(`node_modules/.bin/${tool}`, "1");
  });

  it("builds, then passes its arguments to the server", () => {
    expect(bootstrap("start", "--port", "1").calls).toEqual([
      "node@v24.0.0 scripts/build.ts",
      expect.stringMatching(/cli\/main\.ts serve --data \S+\.agent-mail --port 1$/),
    ]);
  });

  it.each([
    ["demo", /scripts\/demo\.ts --flag$/],
    ["faults", /test\/faults\/run\.ts --flag$/],
  ])("builds, then runs %s with its arguments", (task, call) => {
    expect(bootstrap(task, "--flag").calls).toEqual([
      "node@v24.0.0 scripts/build.ts",
      expect.stringMatching(call),
    ]);
  });

  it.each([
    ["test", "run --exclude **/*.slow.test.ts --exclude test/clients/**"],
    ["test:full", "run"],
  ])("%s runs every check, and passes its arguments to vitest", (task, vitest) => {
    expect(bootstrap(task, "--project", "unit").calls).toEqual([
      "biome@1 ci --error-on-warnings .",
      "tsc@1 -p .",
      "tsc@1 -p tsconfig.node.json",
      "tsc@1 -p web",
      "node@v24.0.0 scripts/check-imports.ts",
      "node@v24.0.0 scripts/generate.ts --check",
      `vitest@1 ${vitest} --project unit`,
    ]);
  });

  it("prepares the package for another project's npm ci, but not for the checkout's own", () => {
    fromNpm = { npm_command: "ci", npm_config_local_prefix: checkout };
    expect(bootstrap("prepare")).toMatchObject({ status: 0, calls: [] });

    fromNpm.npm_config_local_prefix = join(checkout, "elsewhere");
    expect(bootstrap("prepare").calls).toEqual([
      "node@v24.0.0 scripts/build.ts",
      "tsc@1 -p tsconfig.package.json",
    ]);
  });

  it("ends with the status of the first step that fails", () => {
    fake("node_modules/.bin/tsc", "1", "exit 2");
    const { status, calls } = bootstrap("test");
    expect({ status, last: calls.at(-1) }).toEqual({ status: 2, last: "tsc@1 -p ." });
  });
});
