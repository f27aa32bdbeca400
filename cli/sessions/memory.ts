import {
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import type { SessionHeader } from "../../contract/call.ts";
import { CLIENT_NAMES, DIALECTS } from "../clients/index.ts";
import { userFolder, variable } from "../system/environment.ts";
import { ancestors } from "../system/processes.ts";

const KEPT_MS = 30 * 86_400_000;

/** What this machine remembers of a session, to resume it and to name the commands that it runs. */
export interface Memory extends SessionHeader {
  /** The other agents whose files and mail are its own. */
  also: string[];
  /** Every agent whose files it may commit. */
  owners: string[];
  /** The AGENT_NAME that it was started with. */
  chosen: string | undefined;
  /** By agent, the time of the last message that it was told of. */
  told: Record<string, string>;
  /** The process of its client, until it ends. */
  pid: number | undefined;
  headless: boolean;
}

function folderOf(kind: string): string {
  return join(userFolder("state"), "sessions", kind);
}

/** Ids and names come from outside, and must stay one name inside the folder. */
function pathOf(kind: string, id: string): string {
  return join(folderOf(kind), `${encodeURIComponent(id.toWellFormed()).slice(0, 200)}.json`);
}

function read(path: string): (Memory & { savedAtMs: number }) | undefined {
  try {
    return { ...JSON.parse(readFileSync(path, "utf8")), savedAtMs: statSync(path).mtimeMs };
  } catch {
    // It was never written, has just been cleared away, or was cut short by a power cut.
    return undefined;
  }
}

export function recall(client: string, conversationId: string): Memory | undefined {
  return read(pathOf(client, conversationId));
}

export function remember(kind: string, id: string, memory: Memory): void {
  mkdirSync(folderOf(kind), { recursive: true, mode: 0o700 });
  const path = pathOf(kind, id);
  writeFileSync(`${path}.${process.pid}`, JSON.stringify(memory), { mode: 0o600 });
  renameSync(`${path}.${process.pid}`, path);
}

function filesIn(kind: string): string[] {
  mkdirSync(folderOf(kind), { recursive: true, mode: 0o700 });
  return readdirSync(folderOf(kind)).map((name) => join(folderOf(kind), name));
}

/** Everything remembered under `kind`, most recent first. */
export function recallAll(kind: string): Memory[] {
  return filesIn(kind)
    .flatMap((path) => read(path) ?? [])
    .sort((a, b) => b.savedAtMs - a.savedAtMs);
}

export function forget(kind: string, id: string): void {
  rmSync(pathOf(kind, id), { force: true });
}

/** Clears away what nobody has resumed for a month. */
export function forgetOld(): void {
  for (const folder of filesIn("")) {
    for (const name of readdirSync(folder)) {
      const path = join(folder, name);
      const savedAtMs = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - savedAtMs > KEPT_MS) rmSync(path, { recursive: true, force: true });
    }
  }
}

/** Gemini CLI's shell is not told its session's id, so that is also kept by the client's pid. */
export const BY_PID = "gemini-process";

/** The coding agent's session that runs this command, unless the command names another agent. */
export function currentSession(): Memory | undefined {
  const paths = CLIENT_NAMES.flatMap((client) => {
    const id = variable(DIALECTS[client].sessionVariable);
    return id ? [pathOf(client, id)] : [];
  });
  if (variable("GEMINI_CLI")) paths.push(...ancestors().map(({ pid }) => pathOf(BY_PID, `${pid}`)));
  // A client that another one started has both ids, and the inner one began last.
  const session = paths
    .flatMap((path) => read(path) ?? [])
    .sort((a, b) => a.savedAtMs - b.savedAtMs)
    .at(-1);
  const named = variable("AGENT_NAME");
  return named === undefined || named === session?.chosen ? session : undefined;
}
