// Where a client keeps its settings, and how it spells ours. This is data: cli/setup writes it.
import { homedir } from "node:os";
import { resolve } from "node:path";
import { PROXY_VARIABLES, variable } from "../system/environment.ts";
import type { Moment } from "./moments.ts";

/** Our MCP server's name, from which each client makes the names of the tools. */
export const SERVER = "agent-mail";
/** Our second server, which has no tools for the model. See cli/bridge/relay.ts. */
export const RELAY = "agent-mail-hooks";
/** The tool that some clients call on the relay, to run a hook with no new process. */
export const HOOK_TOOL = "hook";
/** The gate sets this, so that its hooks can be told from those that an earlier `init` committed. */
export const GATE_VARIABLE = "AGENT_MAIL_GATE";
/** A hook gives up sooner by itself. This leaves it time to say that it could not check. */
export const HOOK_SECONDS = 30;

/** For clients that pass their children only the variables that are named. */
export const VARIABLES = [
  "AGENT_MAIL_URL",
  "AGENT_MAIL_TOKEN",
  "AGENT_MAIL_PROJECT",
  "AGENT_MAIL_BYPASS",
  "AGENT_MAIL_GUARD_MODE",
  "AGENT_MAIL_QUEUES",
  "AGENT_NAME",
  "XDG_CONFIG_HOME",
  "XDG_STATE_HOME",
  "NODE_EXTRA_CA_CERTS",
  ...PROXY_VARIABLES,
];

export type KeyPath = readonly (string | number)[];

/** Reads one value of a settings file. */
export type ValueIn = (file: string, ...path: string[]) => unknown;

export interface ServerLayout {
  file: string;
  /** The key under which the file lists its MCP servers. */
  key: string;
  /** What our entry has besides its command. */
  entry?: Record<string, unknown>;
  /** What the client replaces with the session's folder, if it starts servers somewhere else. */
  folder?: string;
}

export interface HooksLayout {
  file: string;
  /** Each hook is in a group, which has the matcher. */
  grouped: boolean;
  /** A hook's fields besides its command. */
  fields?(moment: Moment): object;
  /** Keys that the file must have. */
  required?: Record<string, unknown>;
  /** Tools that only read, and so need no process before they run. */
  readTools?: readonly string[];
  /** The shell's word for the session's folder, if hooks may run somewhere else. */
  folder?: string;
  /** Adds to a hook's shell line. */
  wrap?(line: string): string;
  /** The moments whose hooks go through the relay, with the fields that each is given. */
  relayed?: Partial<Record<Moment, readonly string[]>>;
}

/** Items that a list must have, besides any that the person put there. */
export interface ListLayout {
  file: string;
  path: KeyPath;
  items: readonly string[];
}

export interface Layout {
  server?: ServerLayout;
  hooks?: HooksLayout;
  lists?: ListLayout[];
  /** Files that are wholly ours, with their text. */
  ownFiles?: Record<string, string>;
  /** Says what in the person's settings keeps our hooks from running. */
  obstacle?(valueIn: ValueIn): string | undefined;
}

export interface Wishes {
  /** The tools that may run without asking. */
  tools: readonly string[];
  /** The script that every hook goes through. See cli/setup/gate.ts. */
  gate: string;
  /** What follows the gate and the folder, to start the bridge. */
  bridgeArgs: readonly string[];
}

export interface Settings {
  /** Its program, which shows that it is installed. */
  command: string;
  /** Its own variable for where its settings are. */
  variable: string | undefined;
  /** The folder of the person's settings, given that variable's value. */
  folder(chosen: string | undefined): string;
  /** File names start at that folder. */
  layout(wishes: Wishes, chosen: string | undefined): Layout;
  /** What an earlier `init` committed. File names start at the top of the checkout. */
  committed: ((wishes: Wishes) => Layout & { instructions?: string }) | undefined;
  /** What the person must still do in the client. */
  approval: string | undefined;
}

/** The usual `folder`: the chosen one, or else this one in the home folder. */
export function inHome(name: string): Settings["folder"] {
  return (chosen) => resolve(chosen ?? resolve(homedir(), name));
}

/** The value of a client's own variable for its settings. */
export function chosenFor({ variable: name }: Settings): string | undefined {
  const chosen = name && variable(name);
  return chosen && resolve(chosen);
}
