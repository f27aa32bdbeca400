import type { Tx, WakeKey } from "../core/tx.ts";

/** Kept in the socket's attachment, so that it survives hibernation. */
interface Waiter {
  ticket: string;
  wakeKey?: WakeKey | undefined;
  /** It has been told to try again, and has not yet. */
  woken?: boolean;
}

const WAITS = "waits";

/**
 * Every kind of wait is a hibernating socket from the Worker, watching one wake key. When that
 * changes, the socket gets one frame and the Worker calls again. The object never acts for a
 * waiter by itself, so one that has left or timed out can't be given anything.
 */
export class WaitSockets {
  readonly #ctx: DurableObjectState;
  /** In order of arrival. */
  readonly #watching = new Map<WakeKey, Set<WebSocket>>();
  /** Changes that a waiter still sleeps through. Hibernation forgets them, so it wakes early. */
  readonly #changesLeft = new WeakMap<WebSocket, number>();

  /** By ticket, the sockets that are accepted only if their first try must wait. */
  readonly #offered = new Map<string, WebSocket>();

  constructor(ctx: DurableObjectState) {
    this.#ctx = ctx;
    for (const socket of ctx.getWebSockets(WAITS)) {
      const { wakeKey, woken }: Waiter = socket.deserializeAttachment();
      if (wakeKey && !woken) this.#add(socket, wakeKey);
    }
  }

  accept(socket: WebSocket, ticket: string): void {
    this.#ctx.acceptWebSocket(socket, [WAITS, ticket]);
    socket.serializeAttachment({ ticket } satisfies Waiter);
  }

  /** Makes a wait's first try. If that starts to watch a key, the socket is accepted. */
  async offer<Result>(
    socket: WebSocket,
    ticket: string,
    attempt: () => Promise<Result>,
  ): Promise<Result> {
    this.#offered.set(ticket, socket);
    try {
      return await attempt();
    } finally {
      this.#offered.delete(ticket);
    }
  }

  isOpen(ticket: string): boolean {
    if (this.#offered.has(ticket)) return true;
    return this.#ctx.getWebSockets(ticket)[0]?.readyState === WebSocket.OPEN;
  }

  /** With no key, the waiter needs no more wake-ups. */
  watch(ticket: string, wakeKey: WakeKey | undefined, changes = 1): void {
    const offered = this.#offered.get(ticket);
    if (offered && wakeKey) this.accept(offered, ticket);
    const [socket] = this.#ctx.getWebSockets(ticket);
    if (!socket) return;
    this.#remove(socket, socket.deserializeAttachment());
    socket.serializeAttachment({ ticket, wakeKey } satisfies Waiter);
    this.#changesLeft.set(socket, changes);
    if (wakeKey) this.#add(socket, wakeKey);
  }

  committed({ changed }: Tx): void {
    if (this.#watching.size > 0) for (const wakeKey of changed) this.#wake(wakeKey);
  }

  /** The socket's ticket, if it was a wait's. */
  closed(socket: WebSocket): string | undefined {
    if (!this.#ctx.getTags(socket).includes(WAITS)) return undefined;
    const waiter: Waiter = socket.deserializeAttachment();
    this.#remove(socket, waiter);
    // It may have been the only one told of a task.
    if (waiter.woken && waiter.wakeKey && wakesOne(waiter.wakeKey)) this.#wake(waiter.wakeKey);
    return waiter.ticket;
  }

  #wake(wakeKey: WakeKey): void {
    for (const socket of this.#watching.get(wakeKey) ?? []) {
      const changesLeft = (this.#changesLeft.get(socket) ?? 1) - 1;
      this.#changesLeft.set(socket, changesLeft);
      if (changesLeft > 0) continue;
      const waiter: Waiter = socket.deserializeAttachment();
      this.#remove(socket, waiter);
      if (socket.readyState !== WebSocket.OPEN) continue;
      socket.serializeAttachment({ ...waiter, woken: true } satisfies Waiter);
      socket.send("try again");
      if (wakesOne(wakeKey)) return;
    }
  }

  #add(socket: WebSocket, wakeKey: WakeKey): void {
    this.#watching.set(wakeKey, (this.#watching.get(wakeKey) ?? new Set()).add(socket));
  }

  #remove(socket: WebSocket, { wakeKey }: Waiter): void {
    const sockets = wakeKey && this.#watching.get(wakeKey);
    if (sockets?.delete(socket) && wakeKey && sockets.size === 0) this.#watching.delete(wakeKey);
  }
}

function wakesOne(wakeKey: WakeKey): boolean {
  return wakeKey.startsWith("queue:");
}
