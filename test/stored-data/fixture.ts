import { execFileSync } from "node:child_process";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { cloneOf } from "../faults/evidence.ts";
import { everythingIn } from "../support/busy-project.ts";
import { Clone } from "../support/git.ts";
import { clientFor } from "../support/requests.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

export const PROJECT = "main";

/** Writes that the fixture has receipts for: one in the project, and one in the directory. */
export const KEYED_SEND = {
  project_key: PROJECT,
  sender_name: "ada",
  to: ["bo"],
  subject: "Once",
  body_md: "Sent with a key",
  idempotency_key: "send-1",
};
export const KEYED_KEY = { name: "bound", project: PROJECT, agent: "cy", idempotency_key: "key-1" };

export const CHECKOUT = { remote: "git@host.test:team/other.git", first_commit: "1".repeat(40) };

/** What the version that had this format wrote. */
export function filesOf(format: string) {
  const stem = join(import.meta.dirname, `format-${format}`);
  return {
    data: `${stem}.tar.gz`,
    /** What its server showed of that data folder. */
    answers: `${stem}.json`,
    /** Its `export --all` of that data folder, which holds a clone of each archive. */
    export: `${stem}-export.tar.gz`,
    surface: `${stem}-api.json`,
  };
}

export function connect(server: TestServer, token = server.rootToken) {
  return clientFor((path, init) => fetch(server.url + path, init), token);
}

/** Starts a server on a copy of a format's data folder. */
export async function openCopy(format: string): Promise<TestServer> {
  const server = await startTestServer();
  await server.stop();
  await rm(server.dataDir, { recursive: true });
  await mkdir(server.dataDir);
  execFileSync("tar", ["-xzf", filesOf(format).data, "-C", server.dataDir]);
  await server.restart();
  return server;
}

/** Everything that the server shows of the fixture, through the API and a git clone. */
export async function answersOf(server: TestServer) {
  const root = connect(server);
  const { last_seq, paths, history, archive } = await root.rest("project_status", {
    project_key: PROJECT,
  });
  const keys = (await root.rest("list_keys")).result;
  const filtered = { query: "from:ada to:bo topic:API" };
  return {
    status: { last_seq, paths, history, archive },
    projects: (await root.rest("list_projects")).result,
    keys: keys.map(({ last_used_ts: _, ...key }) => key),
    aliases: await root.rest("list_project_aliases", { project_key: "/srv/checkout" }),
    webhooks: (await root.rest("list_webhooks", { project_key: PROJECT })).result,
    history: (await root.rest("search_workspace", filtered)).result,
    project: await everythingIn(root, PROJECT),
    neighbour: await everythingIn(root, "other"),
    head: await new Clone(root, PROJECT).advertised(),
    clone: await sortedCloneOf(server),
  };
}

export async function sortedCloneOf(server: TestServer) {
  const clone = await cloneOf(server, PROJECT);
  clone.messages.sort((a, b) => Number(a.frontMatter.id) - Number(b.frontMatter.id));
  return clone;
}
