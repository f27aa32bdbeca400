import { cached } from "../../../common/cached.ts";
import { PING_SECONDS } from "../../../contract/sockets.ts";
import type { Store } from "../core/store.ts";
import type { Tx, WakeKey } from "../core/tx.ts";
import { readyCountOf } from "../queues/serving.ts";

/** A socket that has missed three pings is on a lost network. */
export const SILENT_MS = 3.5 * PING_SECONDS * 1000;
/** A worker that was told of a task may have lost its network, so the next is told after this long. */
const HAND_ON_MS = 2000;

/** Kept in the socket's attachment, so that it survives hibernation. */
interface Subscription {
  keys: readonly WakeKey[];
  /**
   * `always` gets a frame for every change. `asking` gets one frame, and is then `told`. It is
   * `behind` if another change comes before it asks again.
   */
  state: "always" | "asking" | "told" | "behind";
  openedAtMs: number;
  /** Whatever the code that opened it needs to remember. */
  about: unknown;
}

function queueOf(key: WakeKey | undefined): string | undefined {
  return key?.startsWith("queue:") ? key.slice("queue:".length) : undefined;
}

/**
 * Every socket but the event stream: waiting calls, `work` and `watch`, sessions and the page. Each
 * subscribes to wake keys, and a frame only says that a call is worth making. The object never acts
 * for a subscriber, so one that has left or lost its key can't be given anything.
 */
export class Subscriptions {
  readonly #ctx: DurableObjectState;
  readonly #store: () => Store;
  readonly #all = new Map<WebSocket, Subscription>();
  /** In the order in which they asked. */
  readonly #byKey = new Map<WakeKey, Set<WebSocket>>();
  /** Changes that a subscriber still sleeps through. Hibernation forgets them, so it wakes early. */
  readonly #changesLeft = new WeakMap<WebSocket, number>();
  readonly #handingOn = new Set<WakeKey>();

  constructor(ctx: DurableObjectState, store: () => Store) {
    this.#ctx = ctx;
    this.#store = store;
    for (const socket of ctx.getWebSockets("subscribers")) {
      this.#index(socket, socket.deserializeAttachment());
    }
  }

  open(socket: WebSocket, tags: string[], terms: Omit<Subscription, "openedAtMs">): void {
    this.#ctx.acceptWebSocket(socket, ["subscribers", ...tags]);
    this.#save(socket, { ...terms, openedAtMs: Date.now() });
  }

  /** The runtime also lists sockets that are closing. */
  tagged(tag: string): WebSocket[] {
    return this.#ctx.getWebSockets(tag).filter(({ readyState }) => readyState === WebSocket.OPEN);
  }

  has(key: WakeKey): boolean {
    return this.#byKey.has(key);
  }

  /** What it was opened with, if it has this tag. */
  about<About>(socket: WebSocket, tag: string): About | undefined {
    if (!this.#ctx.getTags(socket).includes(tag)) return undefined;
    return this.#all.get(socket)?.about as About;
  }

  isSilent(socket: WebSocket): boolean {
    const pingedAtMs = Number(this.#ctx.getWebSocketAutoResponseTimestamp(socket));
    return Date.now() - Math.max(this.#all.get(socket)?.openedAtMs ?? 0, pingedAtMs) > SILENT_MS;
  }

  /** Asks for one frame, once these keys have changed that many times. */
  watch(socket: WebSocket, keys: readonly WakeKey[], changes = 1): void {
    this.#change(socket, { keys, state: "asking" });
    this.#changesLeft.set(socket, changes);
  }

  /** Asks for one more frame, which comes at once if there is something to take already. */
  askAgain(socket: WebSocket): void {
    const { keys = [], state } = this.#all.get(socket) ?? {};
    const queue = queueOf(keys[0]);
    const due = queue ? readyCountOf(this.#store(), queue) : Number(state === "behind");
    if (due > 0) this.#tell(socket, due);
    else this.watch(socket, keys);
  }

  committed({ changed }: Tx): void {
    if (this.#byKey.size === 0) return;
    for (const key of changed) {
      if (queueOf(key)) this.#offer(key);
      else this.publish(key, "1");
    }
  }

  publish(key: WakeKey, frame: string): void {
    for (const socket of this.#openFor(key)) {
      const state = this.#all.get(socket)?.state;
      const changesLeft = (this.#changesLeft.get(socket) ?? 1) - 1;
      this.#changesLeft.set(socket, changesLeft);
      if (state === "always") socket.send(frame);
      else if (state === "told") this.#change(socket, { state: "behind" });
      else if (state === "asking" && changesLeft <= 0) this.#tell(socket, 1);
    }
  }

  closed(socket: WebSocket): void {
    const { keys: [key] = [], state } = this.#all.get(socket) ?? {};
    this.#forget(socket);
    // It may have been the only one told of a task.
    if (key && queueOf(key) && state === "told") this.#offer(key);
  }

  /** Tells one worker how many tasks are ready, and another each time that they still lie there. */
  #offer(key: WakeKey): void {
    const [first, next] = Iterator.from(this.#byKey.get(key) ?? []).filter(
      (socket) => this.#all.get(socket)?.state === "asking" && socket.readyState === WebSocket.OPEN,
    );
    const ready = first ? readyCountOf(this.#store(), queueOf(key) ?? "") : 0;
    if (!first || ready === 0) return;
    this.#tell(first, ready);
    if (!next || this.#handingOn.has(key)) return;
    this.#handingOn.add(key);
    // If a restart loses this timer, it also drops the sockets, and every worker then looks.
    setTimeout(() => {
      this.#handingOn.delete(key);
      if (!this.#store().closed) this.#offer(key);
    }, HAND_ON_MS);
  }

  #tell(socket: WebSocket, count: number): void {
    this.#change(socket, { state: "told" });
    socket.send(String(count));
  }

  #openFor(key: WakeKey): WebSocket[] {
    return [...(this.#byKey.get(key) ?? [])].filter((each) => each.readyState === WebSocket.OPEN);
  }

  #change(socket: WebSocket, change: Partial<Subscription>): void {
    const before = this.#all.get(socket);
    this.#forget(socket);
    if (before) this.#save(socket, { ...before, ...change });
  }

  #save(socket: WebSocket, subscription: Subscription): void {
    socket.serializeAttachment(subscription);
    this.#index(socket, subscription);
  }

  #index(socket: WebSocket, subscription: Subscription): void {
    this.#all.set(socket, subscription);
    for (const key of subscription.keys) cached(this.#byKey, key, () => new Set()).add(socket);
  }

  #forget(socket: WebSocket): void {
    for (const key of this.#all.get(socket)?.keys ?? []) {
      const sockets = this.#byKey.get(key);
      if (sockets?.delete(socket) && sockets.size === 0) this.#byKey.delete(key);
    }
    this.#all.delete(socket);
  }
}
