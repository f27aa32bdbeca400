import { mkdir } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import * as esbuild from "esbuild";
import { DIST_DIR } from "../cli/serve/worker-build.ts";
import { readIfPresent, replaceFile } from "../cli/system/files.ts";
import { ROOT } from "./wrangler-config.ts";

export const COMMAND_DIR = join(DIST_DIR, "cli");
export const COMMAND_PATH = join(COMMAND_DIR, "agent-mail.js");

// An `import` of a built-in module runs the getter of each of its exports, and so loads parts of
// Node that nothing uses: for node:http, the whole of `fetch`. This loads only what is read.
const lazyBuiltins: esbuild.Plugin = {
  name: "lazy-builtins",
  setup(build) {
    build.onResolve({ filter: /^[a-z]/ }, ({ path }) =>
      isBuiltin(path) ? { path, namespace: "builtin" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule(${JSON.stringify(path)});`,
    }));
  },
};

/** Wrangler watches dist/web and uploads all of it, drafts too, so an unchanged file is left alone. */
export async function writeChanged(files: { path: string; text: string }[]): Promise<void> {
  for (const { path, text } of files) {
    if ((await readIfPresent(path)) === text) continue;
    await mkdir(dirname(path), { recursive: true });
    await replaceFile(path, text, path === COMMAND_PATH ? 0o755 : undefined);
  }
}

/** Writes the `agent-mail` command to dist/cli, with a chunk for each of its commands. */
export async function buildCommand(): Promise<void> {
  const { outputFiles } = await esbuild.build({
    absWorkingDir: ROOT,
    entryPoints: { "agent-mail": "cli/main.ts" },
    outdir: COMMAND_DIR,
    bundle: true,
    splitting: true,
    write: false,
    format: "esm",
    platform: "node",
    target: "node22",
    mainFields: ["module", "main"],
    external: ["miniflare"],
    plugins: [lazyBuiltins],
  });
  // The entry goes last, so that a command started meanwhile finds every chunk that it names.
  outputFiles.sort((a, b) => Number(a.path === COMMAND_PATH) - Number(b.path === COMMAND_PATH));
  await writeChanged(outputFiles);
}
