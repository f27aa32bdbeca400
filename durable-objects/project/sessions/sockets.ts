import type { NewsFrame } from "../../../contract/news.ts";
import {
  inChargeOf,
  rootIdOf,
  saveSession,
  sessionsOf,
  sessionsOfAgent,
} from "../agents/presence.ts";
import type { SessionRow } from "../agents/schema.ts";
import { reconsider, refusalsTouchedBy } from "../arbitration/refusals.ts";
import type { Store } from "../core/store.ts";
import { scheduleAt, type Tx } from "../core/tx.ts";
import { isSilent, openSockets } from "../sockets/liveness.ts";
import { end } from "./lifecycle.ts";

/** A session whose socket has gone has this long to come back, as after a deploy. */
const GRACE_MS = 5000;
const LOOK_EVERY_MS = 1000;

const SESSIONS = "sessions";
const WATCHERS = "session-watchers";

/** Kept in the socket's attachment, so that it survives hibernation. */
interface Attached {
  sessionId: string;
  openedAtMs: number;
}

/**
 * A session is online while it holds a hibernating socket. A frame only says that there may be
 * news, which the session then takes with a call of its own, so that its key is checked again.
 * The runtime answers pings, so open sessions leave the object asleep, and a silent one is
 * noticed when someone next calls.
 */
export class SessionSockets {
  readonly #ctx: DurableObjectState;
  readonly #store: () => Store;
  #anyWatchers: boolean;
  #lookAtMs = 0;

  constructor(ctx: DurableObjectState, store: () => Store) {
    this.#ctx = ctx;
    this.#store = store;
    this.#anyWatchers = ctx.getWebSockets(WATCHERS).length > 0;
  }

  /** With no session, the socket is for someone who shows the sessions, and hears of each change. */
  accept(socket: WebSocket, sessionId: string | null): void {
    if (sessionId === null) {
      this.#ctx.acceptWebSocket(socket, [WATCHERS]);
      this.#anyWatchers = true;
      return;
    }
    for (const old of this.#socketsOf(sessionId)) old.close(1000, "A newer socket took over.");
    this.#ctx.acceptWebSocket(socket, [SESSIONS, `session:${sessionId}`]);
    socket.serializeAttachment({ sessionId, openedAtMs: Date.now() } satisfies Attached);
    this.#store().write((tx) => {
      const session = sessionsOf(tx).get(sessionId);
      if (!session) socket.close(1000, "The session has ended.");
      else if (session.endsAtMs !== null) saveSession(tx, { ...session, endsAtMs: null });
    });
  }

  closed(socket: WebSocket): void {
    if (!this.#ctx.getTags(socket).includes(SESSIONS)) return;
    this.#lookAtMs = 0;
    this.look();
  }

  /** Ends the sessions that have gone silent, and starts the grace of those with no socket. */
  look(): void {
    const nowMs = Date.now();
    if (nowMs < this.#lookAtMs) return;
    this.#lookAtMs = nowMs + LOOK_EVERY_MS;
    const store = this.#store();
    for (const session of [...sessionsOf(store.begin()).values()]) {
      if (session.parentId !== null || session.endsAtMs !== null) continue;
      const [socket] = this.#socketsOf(session.id);
      if (!socket) store.write((tx) => startGrace(tx, session));
      else if (isSilent(this.#ctx, socket)) store.write((tx) => end(tx, session));
    }
  }

  committed(tx: Tx): void {
    if (tx.changed.length === 0) return;
    const sessions = sessionsOf(tx);
    const told = new Set<SessionRow>();
    const shown = new Set<string>();
    for (const key of tx.changed) {
      const [kind, id = ""] = key.split(":");
      if (kind === "shown") shown.add(id);
      else if (kind === "session" || kind === "edited") shown.add("session");
      else if (kind === "refusal") shown.add("line");
      const named = sessions.get(id);
      if (kind === "mail") for (const each of sessionsOfAgent(tx, Number(id))) told.add(each);
      else if (kind === "news" && named) told.add(named);
      else if (kind === "session" && !named) {
        for (const socket of this.#socketsOf(id)) socket.close(1000, "The session has ended.");
      }
    }
    for (const session of told) {
      const frame: NewsFrame = { session_id: inChargeOf(tx, session).id };
      for (const socket of this.#socketsOf(rootIdOf(session))) socket.send(JSON.stringify(frame));
    }
    if (shown.size > 0 && this.#anyWatchers) {
      for (const socket of openSockets(this.#ctx, WATCHERS)) socket.send([...shown].join());
    }
    const touched = sessions.size > 0 ? refusalsTouchedBy(tx) : [];
    if (touched.length > 0) this.#store().write((next) => reconsider(next, touched));
  }

  #socketsOf(sessionId: string): WebSocket[] {
    return openSockets(this.#ctx, `session:${sessionId}`);
  }
}

function startGrace(tx: Tx, session: SessionRow): void {
  const endsAtMs = tx.nowMs + GRACE_MS;
  saveSession(tx, { ...session, endsAtMs });
  scheduleAt(tx, endsAtMs);
}
