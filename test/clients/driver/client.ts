import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Environment } from "../../support/cli.ts";
import type { Action } from "./steps.ts";

/** A model request, in the same words for every API. */
export interface Request {
  /** The conversation, oldest first. What the model itself said is null. */
  messages: (string | null)[];
  /** The client asks for its own ends, such as a summary or a title. It is no step of a turn. */
  aside: boolean;
}

/** How one client's model is spoken to. A call is a tool call as that API spells it. */
export interface Api {
  /** Gives nothing for a request that is not for the model. */
  parse(path: string, body: string): Request | undefined;
  call(action: Action, cwd: string): object;
  /** The reply that waits for sub-agents, if starting one does not. */
  wait?: string | object[];
  /** The call that ends a sub-agent's work, if words do not. */
  finish?(report: string): object;
  /** The events of a streamed answer. */
  answer(reply: string | object[]): object[];
}

/** Where and how a session's client runs. */
export interface Place {
  cwd: string;
  env: Environment;
  /** For the client's own settings and transcripts. No other session shares it. */
  folder: string;
  modelUrl: string;
  /** Approves no MCP tool, so only those that the project allows can run. */
  strict: boolean;
}

/** A client that is running. */
export interface Running {
  /** Whether it is at work on a turn, its hooks included. */
  readonly busy: boolean;
  /** What it has shown its person. */
  readonly screen: string;
  send(prompt: string): Promise<void>;
  interrupt(): Promise<void>;
  compact(): Promise<void>;
  clear(): Promise<void>;
  quit(): Promise<void>;
  kill(): Promise<void>;
}

export interface Client {
  api: Api;
  /** Its variable for the folder of its settings, and where in the home folder that is without one. */
  variable: string;
  usualFolder: string;
  /** How long it can look idle between two parts of its work, if that is longer than for others. */
  settleMs?: number;
  /** Writes the settings of a person who trusts the folder. Gives the variables that it needs. */
  prepare(place: Place): Promise<Environment>;
  /** Agrees to what it asks about new hooks. */
  trust?(place: Place): Promise<void>;
  /** Starts it as a person would, on a new conversation or on the last one. */
  open(place: Place, resume: boolean): Promise<Running>;
  /** The command that runs one prompt with no person there. */
  headless(prompt: string, resume: boolean): [string, ...string[]];
}

export function save(folder: string, name: string, content: string | object): void {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
}

const TIMEOUT_MS = 120_000;

/** Waits for a condition. If it never holds, the error has what the client showed. */
export async function until(
  what: string,
  holds: () => boolean,
  client: { screen: string },
): Promise<void> {
  const deadlineMs = Date.now() + TIMEOUT_MS;
  while (!holds()) {
    if (Date.now() > deadlineMs) throw new Error(`Gave up waiting for ${what}:\n${client.screen}`);
    await sleep(20);
  }
}
