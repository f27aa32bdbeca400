import { execFile } from "node:child_process";
import { glob, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { AgentMail, ProjectEvent, Row } from "../../client/index.ts";
import { taskStates } from "../../contract/mail.ts";
import { MAIL_QUEUE } from "../../contract/task-record.ts";
import {
  type LogLine,
  logPathsAmong,
  type MessageFile,
  parseLogFile,
  parseMessageFile,
} from "../../git/archive-format.ts";
import type { TestServer } from "../support/server.ts";
import { type Journal, QUEUES, signatureOf, WRITERS } from "./writer.ts";

/** What each of a project's stores says, once the project is at rest. */
export interface Stores {
  mail: (Row<"fetch_inbox"> & { to: string })[];
  tasks: Row<"list_tasks">[];
  log: ProjectEvent[];
  hits: { word: string; id: number }[];
  clone: { messages: MessageFile[]; log: LogLine[] };
}

export interface Evidence extends Stores {
  project: string;
  journal: Journal;
  /** What a socket was sent as it happened, across all the crashes. */
  streamed: ProjectEvent[];
}

/** Clones a project's archive, and gives the folder. Throws if stock git finds anything wrong. */
export async function cloneArchive(server: TestServer, project: string): Promise<string> {
  const home = dirname(server.dataDir);
  const folder = join(home, project);
  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]) => promisify(execFile)("git", args, { env });
  const key = `http.extraHeader=Authorization: Bearer ${server.rootToken}`;
  await git("-c", key, "clone", "-q", `${server.url}/v1/projects/${project}/archive.git`, folder);
  await git("-C", folder, "fsck", "--strict");
  return folder;
}

export async function cloneOf(server: TestServer, project: string): Promise<Stores["clone"]> {
  const folder = await cloneArchive(server, project);
  const clone: Stores["clone"] = { messages: [], log: [] };
  const read = (path: string) => readFile(join(folder, path), "utf8");
  const paths = (pattern: string) => Array.fromAsync(glob(pattern, { cwd: folder }));
  for (const path of await paths("messages/**/*.md")) {
    clone.messages.push(parseMessageFile(await read(path)));
  }
  for (const path of logPathsAmong(await paths("log/**"))) {
    clone.log.push(...parseLogFile(await read(path)));
  }
  return clone;
}

export async function readStores(
  server: TestServer,
  api: AgentMail,
  project: string,
): Promise<Stores> {
  const limit = 1000;
  const log = (await Array.fromAsync(api.list("list_events", { limit }))) as ProjectEvent[];
  const stores: Stores = {
    mail: [],
    tasks: [],
    hits: [],
    log,
    clone: await cloneOf(server, project),
  };
  for (const { name, project: home } of WRITERS) {
    const word = signatureOf(name);
    for await (const { id } of api.list("search_messages", { query: word, limit })) {
      stores.hits.push({ word, id });
    }
    if (home !== project) continue;
    const inbox = { agent_name: name, after_id: 0, include_bodies: true, limit };
    for await (const row of api.list("fetch_inbox", inbox)) stores.mail.push({ ...row, to: name });
  }
  for (const queue of QUEUES) {
    for (const state of taskStates) {
      for await (const task of api.list("list_tasks", { queue, state, limit }))
        stores.tasks.push(task);
    }
  }
  return stores;
}

/** Delayed mail is acknowledged under its draft's id. This gives it the id that it went out under. */
export function withoutDrafts(own: Evidence): Evidence {
  const sentIds = new Map(
    own.log.flatMap((event) =>
      event.type === "task.forwarded" && event.queue === MAIL_QUEUE
        ? [[event.id, event.next_id]]
        : [],
    ),
  );
  for (const sent of own.journal.sent) sent.id = sentIds.get(sent.id) ?? sent.id;
  own.clone.messages = own.clone.messages.filter(
    (file) => !sentIds.has(Number(file.frontMatter.id)),
  );
  return own;
}
