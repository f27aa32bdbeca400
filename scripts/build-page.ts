import { mkdir } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import * as esbuild from "esbuild";
import { ASSETS_DIR } from "../cli/serve/worker-build.ts";
import { readIfPresent, replaceFile } from "../cli/system/files.ts";
import { openApiDocument } from "./openapi.ts";
import { ROOT } from "./wrangler-config.ts";

/** Writes the overseer page and openapi.json to dist/web, and gives their paths there. */
export async function buildPage(): Promise<string[]> {
  const { outputFiles } = await esbuild.build({
    absWorkingDir: join(ROOT, "web"),
    entryPoints: {
      index: "index.html",
      "assets/icon": "icon.svg",
      "assets/page": "main.tsx",
      "assets/style": "styles/index.css",
    },
    loader: { ".html": "copy", ".svg": "copy" },
    outdir: ASSETS_DIR,
    bundle: true,
    minify: true,
    write: false,
    format: "esm",
    target: "es2023",
  });
  const openApi = {
    path: join(ASSETS_DIR, "openapi.json"),
    text: JSON.stringify(openApiDocument()),
  };
  const files = [...outputFiles, openApi];
  for (const { path, text } of files) {
    // Wrangler watches this folder and uploads all of it, a half-written draft included.
    if ((await readIfPresent(path)) === text) continue;
    await mkdir(dirname(path), { recursive: true });
    await replaceFile(path, text);
  }
  return files.map(({ path }) => relative(ASSETS_DIR, path));
}
