// What we must know about a coding agent's client. Each client's file gives one `Dialect`.
import type { ToolEdit } from "./edits.ts";
import type { Moment } from "./moments.ts";
import type { Settings } from "./settings.ts";

/** A JSON object from a client, in which any field may be missing or of another type. */
export type Input = Record<string, unknown>;

/** What a client's input to a hook says. */
export interface Reading {
  conversationId: string | undefined;
  /** Set when a sub-agent of the conversation made the call. */
  subagentId: string | undefined;
  cwd: string | undefined;
  /** Where the session began, if `cwd` may have moved since. */
  startDir?: string | undefined;
  model: string | undefined;
  /** Why the conversation starts or ends, such as "resume", "compact" or "clear". */
  cause: string | undefined;
  prompt: string | undefined;
  tool: string | undefined;
  toolId: string | undefined;
  toolInput: Input;
  /** The turn that is stopping was interrupted, or failed. */
  interrupted?: boolean;
}

/** The ids that a client adds to a call of an MCP tool. */
export interface CallIds {
  /** The conversation, or its sub-agent. */
  threadId?: string | undefined;
  /** The same id that the call's hooks were given. */
  toolId?: string | undefined;
}

export interface Waking {
  /** Whether this run of the client can be woken. */
  works(env: NodeJS.ProcessEnv, headless: boolean): boolean;
  /** Starts a turn. Without this, the `idle` hook waits, and starts one by exiting with 2. */
  wake?(conversationId: string, text: string): Promise<void>;
}

export interface Dialect {
  title: string;
  /** The agent's `program`. */
  program: string;
  settings: Settings;

  /** The client's events for each moment that it has. A matcher follows a colon. */
  events: Partial<Record<Moment, readonly string[]>>;
  /** Gives nothing if another client sent this input, as some run each other's hooks. */
  read(input: Input, env: NodeJS.ProcessEnv): Reading | undefined;
  /** The moments at which nothing that a hook says reaches the model. */
  unheard: readonly Moment[];
  /** The answer that adds to what the model reads next. */
  inform(text: string, event: string): object;
  /** The answer that holds a tool call back, and tells the model why. */
  refuse(text: string): object;
  /** The answer that gives the model another turn. */
  resume(text: string): object;
  /** The answer that shows the person a line. */
  alert(text: string): object;
  /** What a hook prints for an answer, if that is not just the answer. */
  linesOf?(answer: Input): object[];

  /** Its tools that change files, and how to read the input of each. Undefined is a call that only reads. */
  editTools: Record<string, (input: Input) => ToolEdit[] | undefined>;
  /** Its tool that runs a command, and the field of its input that names another folder. */
  shell: { tool: string; folderField?: string };
  /** What it puts before the names of our tools. */
  ownPrefix: RegExp;
  /** Tools that a model calls around its mail, and that are no work in themselves. */
  bookkeeping: readonly string[];

  /**
   * How many conversations one process has. With "one", a new id carries on the conversation
   * before it, if that is idle. With "several", a call to the bridge may be from any of them.
   */
  conversations: "one" | "one at a time" | "several";
  /** Its sub-agents look like conversations, but have no `start` and no `prompt`. */
  hidesSubagents: boolean;
  /** It has many processes, so its hooks and its bridge find one sidecar by their folder. */
  meetsByFolder: boolean;
  /** Reads the `_meta` of a call to the bridge. */
  idsOf(meta: Input): CallIds;
  /** Gives the session's id to the commands that it runs. */
  sessionVariable: string;
  /** Marks the commands that it runs, if only some of them get the session's id. */
  shellVariable?: string;
  /** If it confines commands: the variable that it sets for them, and how to let ours out. */
  sandbox?: { variable: string; setting: string };

  /** Whether this run has no person. */
  isHeadless(commandLine: string, env: NodeJS.ProcessEnv): boolean;
  /** Undefined if nothing can start a turn of an idle session. */
  waking: Waking | undefined;
}
