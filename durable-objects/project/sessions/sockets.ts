import type { NewsFrame } from "../../../contract/news.ts";
import {
  inChargeOf,
  rootIdOf,
  saveSession,
  sessionsOf,
  sessionsOfAgent,
} from "../agents/presence.ts";
import type { SessionRow } from "../agents/schema.ts";
import type { Store } from "../core/store.ts";
import { type BackgroundJob, scheduleAt, type Tx } from "../core/tx.ts";
import { SILENT_MS, type Subscriptions } from "../sockets/subscriptions.ts";
import { end } from "./lifecycle.ts";

/** A session whose socket has gone has this long to come back, as after a deploy. */
const GRACE_MS = 5000;
const LOOK_EVERY_MS = 1000;

const SESSIONS = "sessions";
const PAGES = "frames:pages";

/**
 * A session is online while it is subscribed to its news. The runtime answers pings, so open
 * sessions leave the object asleep, and a silent one is noticed when someone next calls.
 */
export class SessionSockets implements BackgroundJob {
  readonly #subscriptions: Subscriptions;
  readonly #store: () => Store;
  #lookAtMs = 0;

  constructor(subscriptions: Subscriptions, store: () => Store) {
    this.#subscriptions = subscriptions;
    this.#store = store;
  }

  /** With no session, the socket is for a page, which hears what kind of thing has changed. */
  accept(socket: WebSocket, sessionId: string | null): void {
    const key = sessionId === null ? PAGES : (`frames:session ${sessionId}` as const);
    if (sessionId !== null) this.#close(sessionId, "A newer socket took over.");
    const terms = { keys: [key], state: "always", about: sessionId } as const;
    this.#subscriptions.open(socket, [SESSIONS, key], terms);
    this.#store().write((tx) => {
      if (sessionId === null) return;
      const session = sessionsOf(tx).get(sessionId);
      if (!session) socket.close(1000, "The session has ended.");
      else if (session.endsAtMs !== null) saveSession(tx, { ...session, endsAtMs: null });
    });
  }

  closed(socket: WebSocket): void {
    if (!this.#subscriptions.about(socket, SESSIONS)) return;
    this.#lookAtMs = 0;
    this.look();
  }

  /** An open page makes no calls, so for its sake the alarm looks for silent sessions. */
  get dueAtMs(): number {
    const isShown = this.#subscriptions.has(PAGES) && sessionsOf(this.#store().begin()).size > 0;
    return isShown ? this.#lookAtMs + SILENT_MS : Number.POSITIVE_INFINITY;
  }

  async catchUp(): Promise<void> {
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
      const [socket] = this.#subscriptions.tagged(`frames:session ${session.id}`);
      if (!socket) store.write((tx) => startGrace(tx, session));
      else if (this.#subscriptions.isSilent(socket)) store.write((tx) => end(tx, session));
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
      else if (kind === "session" || kind === "edited") shown.add("work");
      const named = sessions.get(id);
      if (kind === "mail") for (const each of sessionsOfAgent(tx, Number(id))) told.add(each);
      else if (kind === "news" && named) told.add(named);
      else if (kind === "session" && !named) this.#close(id, "The session has ended.");
    }
    for (const session of told) {
      const frame: NewsFrame = { session_id: inChargeOf(tx, session).id };
      this.#subscriptions.publish(`frames:session ${rootIdOf(session)}`, JSON.stringify(frame));
    }
    if (shown.size > 0) this.#subscriptions.publish(PAGES, [...shown].join());
  }

  #close(sessionId: string, reason: string): void {
    for (const socket of this.#subscriptions.tagged(`frames:session ${sessionId}`)) {
      socket.close(1000, reason);
    }
  }
}

function startGrace(tx: Tx, session: SessionRow): void {
  const endsAtMs = tx.nowMs + GRACE_MS;
  saveSession(tx, { ...session, endsAtMs });
  scheduleAt(tx, endsAtMs);
}
