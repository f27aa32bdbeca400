// Writes all the files of a stored-data format with today's code: node test/stored-data/make.ts FORMAT
import { execFileSync } from "node:child_process";
import { glob, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { operations } from "../../contract/operations.ts";
import { build } from "../../scripts/build.ts";
import { newUser } from "../support/cli.ts";
import { startTestServer, type TestServer } from "../support/server.ts";
import { answersOf, filesOf, openCopy } from "./fixture.ts";
import { populate } from "./populate.ts";
import { surfaceOf } from "./surface.ts";

const CENTURY_MS = 100 * 365 * 24 * 3600 * 1000;

/**
 * The only edit to what the server wrote. No reservation, claim, delay or receipt can be asked to
 * last for years, and the fixture has to show live ones for as long as its format is read.
 */
async function postponeDeadlines(dataDir: string): Promise<void> {
  for await (const file of glob("**/*.sqlite", { cwd: dataDir })) {
    const database = new DatabaseSync(join(dataDir, file));
    const deadlines = database.prepare(`select t.name as owner, c.name as deadline
      from sqlite_master t join pragma_table_info(t.name) c
      where t.type = 'table' and c.name in ('expiresAtMs', 'dueAtMs', 'notBeforeMs')`);
    for (const { owner, deadline } of deadlines.all()) {
      database.exec(`update ${owner} set ${deadline} = ${deadline} + ${CENTURY_MS}
        where ${deadline} > ${Date.now()}`);
    }
    database.close();
  }
}

async function writeExport({ url, rootToken }: TestServer, path: string): Promise<void> {
  const admin = await newUser({ url, agentKey: rootToken });
  try {
    const { code, stderr } = await admin.run(["export", "all", "--all"]);
    if (code !== 0) throw new Error(stderr);
    // The clones' sample hooks are git's, and their logs name this machine.
    const leftOut = ["--exclude=.git/hooks", "--exclude=.git/logs"];
    execFileSync("tar", ["-czf", path, ...leftOut, "-C", join(admin.home, "all"), "."]);
  } finally {
    await admin.dispose();
  }
}

const [format] = process.argv.slice(2);
if (!format || !/^\d+$/.test(format)) throw new Error("Give the format's number, such as 2.");
const files = filesOf(format);

await build();
const writer = await startTestServer();
let given: object;
try {
  given = await populate(writer);
  await writer.stop();
  await postponeDeadlines(writer.dataDir);
  execFileSync("tar", ["-czf", files.data, "-C", writer.dataDir, "."]);
} finally {
  await writer.dispose();
}

const reader = await openCopy(format);
try {
  await writeFile(files.answers, `${JSON.stringify({ given, shown: await answersOf(reader) })}\n`);
  await writeExport(reader, files.export);
} finally {
  await reader.dispose();
}
await writeFile(files.surface, `${JSON.stringify(surfaceOf(operations))}\n`);
console.log(`Wrote ${Object.values(files).join(", ")}.`);
