import type { Call } from "../../../contract/call.ts";
import { socketCloseCodes } from "../../../contract/sockets.ts";
import { isStillAllowed } from "../../../directory/keys.ts";
import { ACTIVITY_STEP_MS, findAgent, noteActive } from "../agents/records.ts";
import type { Store } from "../core/store.ts";
import type { Tx } from "../core/tx.ts";
import { recordWorker } from "../queues/records.ts";
import { readyCountOf } from "../queues/serving.ts";
import { isSilent, openSockets } from "./liveness.ts";

const LISTENERS = "listeners";
/** A worker that was told of a task may have lost its network, so the next is told after this long. */
const HAND_ON_MS = 2000;
/** Under the five minutes after which the page stops showing an agent as active. */
const SEEN_STEP_MS = 3 * ACTIVITY_STEP_MS;

interface Opening {
  listener: Pick<Call, "caller" | "actor">;
  /** Without one, it listens for its agent's mail. */
  queue: string | undefined;
}

/** Kept in the socket's attachment, so that it survives hibernation. */
interface Attached extends Opening {
  openedAtMs: number;
  /** It has asked for a frame, and not had it yet. */
  asking: boolean;
  /** No mail has come since its last frame. */
  upToDate: boolean;
}

/**
 * Lets `work` and `watch` wait without a time limit, on a hibernating socket of their own. Each
 * message from a listener asks for one frame, as soon as there may be something to take. The frame
 * says how many, and the listener takes them with ordinary calls.
 */
export class ListenerSockets {
  readonly #ctx: DurableObjectState;
  readonly #env: Env;
  readonly #store: () => Store;
  readonly #handingOn = new Set<string>();
  #anyOpen: boolean;
  #lookAtMs = 0;

  constructor(ctx: DurableObjectState, env: Env, store: () => Store) {
    this.#ctx = ctx;
    this.#env = env;
    this.#store = store;
    this.#anyOpen = ctx.getWebSockets(LISTENERS).length > 0;
  }

  accept(socket: WebSocket, { listener, queue }: Opening): void {
    const agent = findAgent(this.#store().begin(), listener.actor ?? "");
    const wakeKey = queue === undefined ? `mail:${agent?.id}` : `queue:${queue}`;
    this.#ctx.acceptWebSocket(socket, [LISTENERS, wakeKey]);
    this.#anyOpen = true;
    const state = { openedAtMs: Date.now(), asking: false, upToDate: false };
    socket.serializeAttachment({ listener, queue, ...state } satisfies Attached);
  }

  async heard(socket: WebSocket): Promise<void> {
    if (!this.#ctx.getTags(socket).includes(LISTENERS)) return;
    const store = this.#store();
    const { listener }: Attached = socket.deserializeAttachment();
    // If it can't be checked either, the listener's next call will say what is wrong.
    const access = { ...listener, project: store.project };
    if (!(await isStillAllowed(this.#env, access).catch(() => false))) {
      socket.close(socketCloseCodes.tryAgain, "The key could not be confirmed.");
    }
    if (socket.readyState !== WebSocket.OPEN) return;
    const attached: Attached = socket.deserializeAttachment();
    const { queue, upToDate } = attached;
    const due = queue === undefined ? Number(!upToDate) : readyCountOf(store, queue);
    if (due > 0) tell(socket, due);
    else socket.serializeAttachment({ ...attached, asking: true } satisfies Attached);
  }

  committed({ changed, rewroteLog }: Tx): void {
    if (!this.#anyOpen) return;
    for (const socket of rewroteLog ? openSockets(this.#ctx, LISTENERS) : []) {
      socket.close(socketCloseCodes.tryAgain, "The project is being restored.");
    }
    for (const wakeKey of changed) {
      if (wakeKey.startsWith("queue:")) this.#offer(wakeKey.slice("queue:".length));
      if (!wakeKey.startsWith("mail:")) continue;
      for (const socket of openSockets(this.#ctx, wakeKey)) {
        const attached: Attached = socket.deserializeAttachment();
        if (attached.asking) tell(socket, 1);
        else socket.serializeAttachment({ ...attached, upToDate: false } satisfies Attached);
      }
    }
  }

  /** A listener makes no calls, so its activity is recorded when someone else does. */
  look(): void {
    if (!this.#anyOpen || Date.now() < this.#lookAtMs) return;
    this.#lookAtMs = Date.now() + ACTIVITY_STEP_MS;
    const store = this.#store();
    const tx = store.begin();
    for (const socket of store.restoring ? [] : openSockets(this.#ctx, LISTENERS)) {
      if (isSilent(this.#ctx, socket)) {
        socket.close(socketCloseCodes.tryAgain, "No ping came.");
        continue;
      }
      const { listener, queue }: Attached = socket.deserializeAttachment();
      const agent = findAgent(tx, listener.actor ?? "");
      if (agent) noteActive(tx, listener.caller, agent, SEEN_STEP_MS);
      if (queue !== undefined) recordWorker(tx, queue, SEEN_STEP_MS);
    }
  }

  /** Tells one worker of a queue's tasks, and another each time that they still lie there. */
  #offer(queue: string): void {
    const [first, next] = openSockets(this.#ctx, `queue:${queue}`).filter(
      (socket) => (socket.deserializeAttachment() as Attached).asking,
    );
    const ready = first ? readyCountOf(this.#store(), queue) : 0;
    if (!first || ready === 0) return;
    tell(first, ready);
    if (!next || this.#handingOn.has(queue)) return;
    this.#handingOn.add(queue);
    // If a restart loses this timer, it also drops the sockets, and every worker then looks.
    setTimeout(() => {
      this.#handingOn.delete(queue);
      this.#offer(queue);
    }, HAND_ON_MS);
  }
}

function tell(socket: WebSocket, count: number): void {
  const attached: Attached = socket.deserializeAttachment();
  socket.serializeAttachment({ ...attached, asking: false, upToDate: true } satisfies Attached);
  socket.send(String(count));
}
