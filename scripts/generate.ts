// Writes the files that derive from the source: migrations, the tool reference and the client's routes.
// With --check it changes nothing, and fails if any of them is out of date.
import { execFileSync } from "node:child_process";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { clientRoutes } from "./client-routes.ts";
import { toolReference } from "./tool-reference.ts";

const DERIVED: Readonly<Record<string, () => string>> = {
  "docs/tools.md": toolReference,
  "client/routes.ts": clientRoutes,
};

const STORES = [
  {
    name: "project",
    schema: "durable-objects/project/**/schema.ts",
    driver: ["--driver=durable-sqlite"],
  },
  { name: "directory", schema: "directory/schema.ts", driver: [] },
  { name: "history", schema: "history/schema.ts", driver: [] },
] as const;

/**
 * Drizzle has no WITHOUT ROWID. A table whose key is not one integer would otherwise keep its
 * rows and its key apart, and every insert would be billed twice.
 */
function withoutRowid(sql: string): string {
  return sql.replace(/CREATE TABLE [^;]*\n\);/g, (table) =>
    table.includes("integer PRIMARY KEY") ? table : table.replace(/;$/, " WITHOUT ROWID;"),
  );
}

/** Returns the migrations that the schema needed. */
function generateMigrations(
  store: (typeof STORES)[number],
  folder: string,
  name: string,
): string[] {
  const before = readdirSync(folder);
  const flags = [
    "--dialect=sqlite",
    `--schema=${store.schema}`,
    `--out=${folder}`,
    `--name=${name}`,
  ];
  const kit = ["node_modules/drizzle-kit/bin.cjs", "generate", ...flags, ...store.driver];
  execFileSync(process.execPath, kit, { stdio: ["inherit", "ignore", "inherit"] });
  const added = readdirSync(folder).filter(
    (file) => file.endsWith(".sql") && !before.includes(file),
  );
  for (const file of added) {
    writeFileSync(join(folder, file), withoutRowid(readFileSync(join(folder, file), "utf8")));
  }
  return added;
}

function staleFiles(): string[] {
  mkdirSync("dist", { recursive: true });
  const scratch = mkdtempSync("dist/migrations-");
  try {
    cpSync("migrations", scratch, { recursive: true });
    const stale = STORES.filter(
      (store) => generateMigrations(store, join(scratch, store.name), "check").length > 0,
    ).map(({ name }) => `migrations/${name}`);
    const isStale = ([path, derive]: [string, () => string]): boolean =>
      readFileSync(path, "utf8").replaceAll("\r\n", "\n") !== derive();
    return [
      ...stale,
      ...Object.entries(DERIVED)
        .filter(isStale)
        .map(([path]) => path),
    ];
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

const { values } = parseArgs({
  options: { check: { type: "boolean" }, name: { type: "string", default: "change" } },
});

if (values.check) {
  const stale = staleFiles();
  if (stale.length > 0) {
    console.error(`Out of date: ${stale.join(", ")}. Run: npm run generate`);
    process.exitCode = 1;
  }
} else {
  for (const store of STORES) generateMigrations(store, `migrations/${store.name}`, values.name);
  for (const [path, derive] of Object.entries(DERIVED)) writeFileSync(path, derive());
}
