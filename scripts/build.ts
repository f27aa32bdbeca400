import { mkdir, readdir, readFile } from "node:fs/promises";
import { join, relative } from "node:path";
import * as esbuild from "esbuild";
import {
  ASSETS_DIR,
  DIST_DIR,
  MANIFEST_PATH,
  type Migration,
  SCRIPT_PATH,
  type WorkerManifest,
} from "../cli/serve/worker-build.ts";
import { replaceFile } from "../cli/system/files.ts";
import { buildCommand, writeChanged } from "./build-command.ts";
import { openApiDocument } from "./openapi.ts";
import { ROOT, readWranglerConfig, type WranglerConfig } from "./wrangler-config.ts";

/** Bundles a Worker into one module. A relative `entryPoint` starts at the repository's root. */
export async function bundleWorker(entryPoint: string): Promise<string> {
  const { outputFiles } = await esbuild.build({
    absWorkingDir: ROOT,
    entryPoints: [entryPoint],
    bundle: true,
    write: false,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    loader: { ".sql": "text" },
    external: ["cloudflare:*", "node:*"],
  });
  return outputFiles.map((file) => file.text).join("");
}

/** Writes the overseer page and openapi.json to dist/web, and gives their paths there. */
async function buildPage(): Promise<string[]> {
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
  const text = JSON.stringify(openApiDocument());
  const files = [...outputFiles, { path: join(ASSETS_DIR, "openapi.json"), text }];
  await writeChanged(files);
  return files.map(({ path }) => relative(ASSETS_DIR, path));
}

/** Writes what `import "agent-mail"` loads. Neutral, so that a use of Node in it fails the build. */
async function buildClient(): Promise<void> {
  const { outputFiles } = await esbuild.build({
    absWorkingDir: ROOT,
    entryPoints: ["client/index.ts"],
    outfile: join(DIST_DIR, "client.js"),
    bundle: true,
    write: false,
    platform: "neutral",
    target: "es2023",
  });
  await writeChanged(outputFiles);
}

async function readMigrations(folder: string): Promise<Migration[]> {
  const names = (await readdir(join(ROOT, folder))).filter((name) => name.endsWith(".sql"));
  return Promise.all(
    names.sort().map(async (name) => {
      const sql = await readFile(join(ROOT, folder, name), "utf8");
      const statements = sql.split("--> statement-breakpoint").map((part) => part.trim());
      return { name, statements: statements.filter(Boolean) };
    }),
  );
}

async function toManifest(wrangler: WranglerConfig): Promise<WorkerManifest> {
  const env: WorkerManifest["config"]["env"] = {};
  const databaseMigrations: WorkerManifest["databaseMigrations"] = {};
  for (const [name, value] of Object.entries(wrangler.vars)) {
    env[name] = { type: "text", value };
  }
  for (const { name, class_name } of wrangler.durable_objects.bindings) {
    env[name] = { type: "durable-object", worker: wrangler.name, exportName: class_name };
  }
  for (const { binding, bucket_name } of wrangler.r2_buckets) {
    env[binding] = { type: "r2", name: bucket_name };
  }
  for (const { binding } of wrangler.kv_namespaces) {
    env[binding] = { type: "kv", id: binding };
  }
  for (const { binding, database_name, migrations_dir } of wrangler.d1_databases) {
    env[binding] = { type: "d1", id: database_name };
    databaseMigrations[binding] = await readMigrations(migrations_dir);
  }
  return {
    config: {
      name: wrangler.name,
      compatibilityDate: wrangler.compatibility_date,
      compatibilityFlags: wrangler.compatibility_flags,
      exports: wrangler.exports,
      env,
    },
    databaseMigrations,
    objectMigrations: (await readMigrations("migrations/project")).map(({ name }) => name),
  };
}

/** Writes dist/, which is all that the command and its server need besides Miniflare. */
export async function build(): Promise<void> {
  const wrangler = await readWranglerConfig();
  await mkdir(DIST_DIR, { recursive: true });
  const [script, manifest, paths] = await Promise.all([
    bundleWorker(wrangler.main),
    toManifest(wrangler),
    buildPage(),
    buildCommand(),
    buildClient(),
  ]);
  manifest.assets = { binding: wrangler.assets.binding, paths };
  await replaceFile(SCRIPT_PATH, script);
  await replaceFile(MANIFEST_PATH, `${JSON.stringify(manifest, null, 2)}\n`);
}

// Only Node 23 lacks `import.meta.main`, but the bootstrap accepts it.
if (process.argv[1] === import.meta.filename) await build();
