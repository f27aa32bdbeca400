import type { Caller } from "./access.ts";
import type { ErrorBody } from "./errors.ts";

/** A project as the directory knows it. */
export interface ProjectRecord {
  id: number;
  /** Names the project's object. It is random, so that no later project can inherit the object. */
  uid: string;
  workspace: string;
  slug: string;
  humanKey: string;
  /** Canonical. A project can gain one later, so only a call's own record is up to date. */
  remote: string | null;
  /** The D1 binding that holds its search index. */
  historyBinding: string;
  createdAtMs: number;
}

/** The MCP tool through which a model reaches the tools that its list leaves out. */
export const CALL_TOOL = "call_tool";

export type Arguments = Record<string, unknown>;

/** The form in which a model will read an answer, which must then stay within `ANSWER_BYTES`. */
export type Fit = "brief" | "json";

/** A session's id, and the arguments that its calls may leave out. */
export interface SessionHeader {
  id: string;
  agent: string;
  program: string;
  model: string;
}

/** What the Worker hands a project's object: authenticated, authorised and validated. */
export interface Call {
  operation: string;
  /** Without the project's name and the idempotency key. */
  input: Arguments;
  idempotencyKey?: string | undefined;
  /** Set to ask only for the first answer of a retry, with the hashes of the call's attachments. */
  repeatWith?: string[];
  actor?: string | undefined;
  /** The call named no actor, and takes its session's. */
  actorIsImplied?: boolean;
  sessionId?: string | undefined;
  caller: Caller;
  project: ProjectRecord;
  /** The checkout path by which this call named the project, if it did. */
  root?: string | undefined;
  /** What the directory has to say about how the project was named. */
  warnings?: string[] | undefined;
  wait?: Wait;
  /** If this try finds too little, the Worker will drop its result and wait. */
  mayWait?: boolean;
  fit?: Fit | undefined;
  /** For the object's log lines. */
  requestId?: string | undefined;
}

/** Makes a call one try of a wait, which lasts for as long as its socket is open. */
export interface Wait {
  socketId: string;
  /** Names its place in line. A call that is repeated with its idempotency key has the same one. */
  ticket: string;
  untilMs: number;
  /** `peek` says whether it would succeed, and takes nothing. `last` gives up its place. */
  step: "first" | "try" | "peek" | "last";
}

/**
 * What a socket to a project's object is for. It travels in this header of the upgrade. A wait that
 * brings its `call` gets a socket only if it must wait, and otherwise the `Outcome` as JSON.
 */
export const SOCKET_HEADER = "x-socket";
export type SocketRequest = { project: ProjectRecord } & (
  | { socketId: string; ticket: string; call?: Omit<Call, "project"> }
  | { listener: Pick<Call, "caller" | "actor">; queue: string | undefined }
  | { sessionId: string | null }
  | { caller: Caller; actor: string | undefined; after: number; agent: string | undefined }
);

export interface Answer {
  /** The result, already serialised: a string crosses RPC faster than an object. */
  json: string;
  /** The result is a refused reservation, which REST reports as 409. */
  conflict?: boolean;
  /** What the call is after is not there yet, so waiting could change the result. */
  pending?: boolean;
  /** It is the first answer to an earlier call with the same idempotency key. */
  repeated?: boolean;
  /** A line about the actor's unread mail. */
  notice?: string | undefined;
}

/** Errors lose their class over RPC, so they travel as data. */
export type Outcome = Answer | { error: ErrorBody };
