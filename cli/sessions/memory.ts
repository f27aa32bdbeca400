import {
  existsSync,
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
import { CLIENT_NAMES, type ClientName, DIALECTS } from "../clients/index.ts";
import { userFolder, variable } from "../system/environment.ts";
import { ancestors, processName } from "../system/processes.ts";

const KEPT_MS = 30 * 86_400_000;

/** How a conversation began. With this, a new sidecar can take it up from one that was killed. */
export interface Beginning {
  id: string;
  /** Undefined for a client that runs no hooks. */
  client: ClientName | undefined;
  folder: string;
  canBeWoken: boolean;
}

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
  pidSpace: string;
  headless: boolean;
  state: "working" | "idle";
  began: Beginning;
}

function folderOf(kind: string): string {
  return join(userFolder("state"), "sessions", kind);
}

/** Ids and names come from outside, and must stay one name inside the folder. */
function pathOf(kind: string, id: string): string {
  return join(folderOf(kind), `${encodeURIComponent(id.toWellFormed()).slice(0, 200)}.json`);
}

type Saved = Memory & { savedAtMs: number };

function read(path: string): Saved | undefined {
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
  if (!existsSync(folderOf(kind))) return [];
  return readdirSync(folderOf(kind)).map((name) => join(folderOf(kind), name));
}

/** Everything remembered under `kind`, most recent first. */
export function recallAll(kind: string): Saved[] {
  return filesIn(kind)
    .flatMap((path) => read(path) ?? [])
    .sort((a, b) => b.savedAtMs - a.savedAtMs);
}

export function forget(kind: string, id: string): void {
  rmSync(pathOf(kind, id), { force: true });
}

/** Clears away what nobody has resumed for a month. */
export function forgetOld(): void {
  const isOld = (path: string): boolean =>
    Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > KEPT_MS;
  for (const folder of filesIn("")) {
    // Saving a file makes its folder new too.
    const paths = isOld(folder) ? [folder] : readdirSync(folder).map((name) => join(folder, name));
    for (const path of paths.filter(isOld)) rmSync(path, { recursive: true, force: true });
  }
}

/** The kind under which a client's process has its open conversations. */
export function openIn(pid: number): string {
  return `process-${processName(pid)}`;
}

/** The coding agent's session that runs this command, unless the command names another agent. */
export function currentSession(): Memory | undefined {
  const sessions = CLIENT_NAMES.flatMap((client) => {
    const { sessionVariable, shellVariable } = DIALECTS[client];
    const id = variable(sessionVariable);
    if (id) return read(pathOf(client, id)) ?? [];
    if (!shellVariable || !variable(shellVariable)) return [];
    const open = ancestors().map(({ pid }) => recallAll(openIn(pid)));
    return open.find((all) => all.length === 1) ?? [];
  });
  // A client that another one started has both ids, and the inner one began last.
  const session = sessions.sort((a, b) => a.savedAtMs - b.savedAtMs).at(-1);
  const named = variable("AGENT_NAME");
  return named === undefined || named === session?.chosen ? session : undefined;
}
