// Writes a stored-data fixture with today's server: node test/stored-data/make.ts FORMAT
import { execFileSync } from "node:child_process";
import { glob, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "../../scripts/build.ts";
import { busyProject } from "../support/busy-project.ts";
import { Clone } from "../support/git.ts";
import { startTestServer, type TestServer } from "../support/server.ts";
import {
  answersOf,
  connect,
  filesOf,
  KEYED_KEY,
  KEYED_SEND,
  openCopy,
  PROJECT,
} from "./fixture.ts";

const CENTURY_MS = 100 * 365 * 24 * 3600 * 1000;

/** Gives what only the writer is told, which a later server must still honour. */
async function populate(server: TestServer) {
  const root = connect(server);
  const git_remote = "git@host.test:team/other.git";
  await root.rest("ensure_project", { human_key: PROJECT });
  await root.rest("macro_start_session", {
    human_key: "other",
    agent_name: "zed",
    program: "test",
    model: "none",
  });
  await root.rest("ensure_project", { human_key: "/srv/checkout", git_remote });
  const { file } = await busyProject(root, PROJECT, (seconds: number) => sleep(seconds * 1000));
  // A fetch makes a commit, so the archive has more than one pack.
  await new Clone(root, PROJECT).advertised();

  const sent = await root.rest("send_message", KEYED_SEND);
  const bound = await root.rest("create_key", KEYED_KEY);
  const revoked = await root.rest("create_key", { name: "revoked" });
  await root.rest("revoke_key", { id: revoked.id });
  const claim = { project_key: PROJECT, agent_name: "bo", queue: "work" };
  const { task } = await root.rest("claim_task", claim);

  await root.rest("search_workspace", { query: "body" });
  for (const { slug } of (await root.rest("list_projects")).result) {
    await new Clone(root, slug).advertised();
  }
  return { file, sent, bound, revoked, claimId: task.claim_id, agentKey: server.agentKey };
}

/**
 * The only edit to what the server wrote. No reservation, claim, hold or receipt can be asked to
 * last over a week, and the fixture has to show live ones for as long as its format is read.
 */
async function postponeDeadlines(dataDir: string): Promise<void> {
  for await (const file of glob("**/*.sqlite", { cwd: dataDir })) {
    const database = new DatabaseSync(join(dataDir, file));
    const deadlines = database.prepare(`select t.name as owner, c.name as deadline
      from sqlite_master t join pragma_table_info(t.name) c
      where t.type = 'table' and c.name in ('expiresAtMs', 'dueAtMs')`);
    for (const { owner, deadline } of deadlines.all()) {
      database.exec(`update ${owner} set ${deadline} = ${deadline} + ${CENTURY_MS}
        where ${deadline} > ${Date.now()}`);
    }
    database.close();
  }
}

const [format] = process.argv.slice(2);
if (!format || !/^\d+$/.test(format)) throw new Error("Give the format's number, such as 1.");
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
} finally {
  await reader.dispose();
}
console.log(`Wrote ${files.data} and ${files.answers}.`);
