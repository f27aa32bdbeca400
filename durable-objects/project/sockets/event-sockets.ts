import { logFailure } from "../../../common/log.ts";
import type { Caller } from "../../../contract/access.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import { socketCloseCodes } from "../../../contract/sockets.ts";
import { isStillAllowed } from "../../../directory/keys.ts";
import { lastSeqOf } from "../core/log.ts";
import type { Tx } from "../core/tx.ts";
import { EVENTS_PER_SCAN, eventsFor, eventView, type Viewer } from "../events/events.ts";

/** The most that waits in memory for one reader, give or take an event. The rest stays in the log. */
const BUFFER_BYTES = 64 * 1024;
/** A reader that takes nothing for this long is closed, so that the object can sleep again. */
const STALL_MS = 30_000;
const LONGEST_PAUSE_MS = 500;

/** Kept in the socket's attachment, so that it survives hibernation. */
interface Reader {
  caller: Caller;
  viewer: Viewer;
  /** Everything up to here has been sent or was not for this reader. */
  seq: number;
  /** It had been sent all there was, so the log holds nothing for it before its next wake-up. */
  caughtUp: boolean;
}

const READERS = "readers";
const EVERYTHING = "events";

function tagOf(agentId: number | undefined): string {
  return `events:${agentId}`;
}

/**
 * Streams the log over hibernating WebSockets. Replay and live delivery are one loop that reads
 * the log from the socket's cursor, so there is no hand-over at which to miss or repeat an event.
 */
export class EventSockets {
  readonly #ctx: DurableObjectState;
  readonly #env: Env;
  readonly #project: ProjectRecord;
  readonly #pumping = new WeakSet<WebSocket>();
  /** False once it is known that there are none, which spares every write the lookups. */
  #anyOpen: boolean;

  constructor(ctx: DurableObjectState, env: Env, project: ProjectRecord) {
    this.#ctx = ctx;
    this.#env = env;
    this.#project = project;
    this.#anyOpen = ctx.getWebSockets(READERS).length > 0;
  }

  accept(
    socket: WebSocket,
    viewer: Viewer,
    { caller, after }: { caller: Caller; after: number },
  ): void {
    this.#ctx.acceptWebSocket(socket, [
      READERS,
      viewer.filtered ? tagOf(viewer.agentId) : EVERYTHING,
    ]);
    this.#anyOpen = true;
    const seq = Math.min(after, lastSeqOf(this.#ctx.storage));
    socket.serializeAttachment({ caller, viewer, seq, caughtUp: false } satisfies Reader);
    this.#wake(socket, seq);
  }

  committed({ logged, rewroteLog }: Tx): void {
    if (rewroteLog) {
      // Their cursors and their agents' ids belong to the log that is being replaced.
      for (const socket of this.#ctx.getWebSockets(READERS)) {
        socket.close(socketCloseCodes.tryAgain, "The project is being restored.");
      }
      return;
    }
    const first = logged[0];
    if (!first || !this.#anyOpen) return;
    const tags = new Set([EVERYTHING]);
    for (const { agents } of logged) for (const id of agents) tags.add(tagOf(id));
    for (const tag of tags) {
      for (const socket of this.#ctx.getWebSockets(tag)) this.#wake(socket, first.seq - 1);
    }
  }

  #wake(socket: WebSocket, quietUntilSeq: number): void {
    if (this.#pumping.has(socket)) return;
    const reader: Reader = socket.deserializeAttachment();
    if (reader.caughtUp) reader.seq = quietUntilSeq;
    this.#pumping.add(socket);
    this.#ctx.waitUntil(this.#pump(socket, reader));
  }

  async #pump(socket: WebSocket, reader: Reader): Promise<void> {
    const access = { caller: reader.caller, project: this.#project, actor: reader.viewer.name };
    try {
      do {
        if (socket.bufferedAmount >= BUFFER_BYTES && !(await drained(socket))) {
          socket.close(socketCloseCodes.tryAgain, "Too slow. Resume with ?after=<last seq>.");
        } else if (!(await isStillAllowed(this.#env, access))) {
          socket.close(socketCloseCodes.notAllowed, "This key is no longer allowed.");
        }
        if (socket.readyState !== WebSocket.OPEN) return;
        this.#sendSome(socket, reader);
        // Lets other calls in between the slices of a long replay.
        if (!reader.caughtUp) await scheduler.wait(0);
      } while (!reader.caughtUp);
    } catch (error) {
      logFailure("socket.failed", error);
      socket.close(socketCloseCodes.tryAgain, "Interrupted. Resume with ?after=<last seq>.");
    } finally {
      this.#pumping.delete(socket);
    }
  }

  #sendSome(socket: WebSocket, reader: Reader): void {
    const { storage } = this.#ctx;
    const endSeq = lastSeqOf(storage);
    let reached = Math.min(endSeq, reader.seq + EVENTS_PER_SCAN);
    for (const event of eventsFor(storage, reader.viewer, reader.seq, reached)) {
      socket.send(JSON.stringify(eventView(event, reader.viewer)));
      if (socket.bufferedAmount >= BUFFER_BYTES) {
        reached = event.seq;
        break;
      }
    }
    reader.seq = reached;
    reader.caughtUp = reached === endSeq;
    socket.serializeAttachment(reader);
  }
}

/** A WebSocket has no event for having drained, so this looks, less and less often. */
async function drained(socket: WebSocket): Promise<boolean> {
  const untilMs = Date.now() + STALL_MS;
  for (let pauseMs = 1; Date.now() < untilMs; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    await scheduler.wait(pauseMs);
    if (socket.readyState !== WebSocket.OPEN || socket.bufferedAmount < BUFFER_BYTES) return true;
  }
  return false;
}
