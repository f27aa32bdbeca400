/** A browser can't set headers, so it offers this subprotocol and `bearer.<base64url of its key>`. */
export const SOCKET_PROTOCOL = "agent-mail";
export const SOCKET_KEY_PREFIX = "bearer.";

export const socketCloseCodes = {
  /** The key was revoked, or may no longer act as the agent. Do not reconnect. */
  notAllowed: 1008,
  /** The reader is too slow, or the server could not check its key. Resume by cursor. */
  tryAgain: 1013,
} as const;

/** A client sends "ping" this often, and the server's runtime answers "pong". */
export const PING_SECONDS = 25;

/** Names the session that a call comes from, as URL-encoded JSON. */
export const SESSION_HEADER = "x-agent-mail-session";

/**
 * What the page shows and the event log does not have. A rule says that one has changed with
 * `showChange`, and the socket of `list_sessions` then sends a frame with those kinds, as `a,b`.
 */
export const passingKinds = [
  /** A session came, went or changed its state. */
  "session",
  /** That, or its files changed. */
  "work",
  "line",
  "conflict",
  "landing",
  "webhook",
  /** An agent with no session made a call. */
  "activity",
  /** A queue has its first worker. */
  "worker",
] as const;
export type PassingKind = (typeof passingKinds)[number];
