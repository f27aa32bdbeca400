import type { Wait } from "../../../contract/call.ts";
import type { CallTx } from "../core/tx.ts";
import type { Subscriptions } from "./subscriptions.ts";

type Names = Pick<Wait, "socketId" | "ticket">;

/** A waiting call is held in the Worker, which subscribes to what must change and then calls again. */
export class Waits {
  readonly #subscriptions: Subscriptions;
  /** By id, the sockets that are accepted only if their first try must wait. */
  readonly #offered = new Map<string, WebSocket>();

  constructor(subscriptions: Subscriptions) {
    this.#subscriptions = subscriptions;
  }

  accept(socket: WebSocket, { socketId, ticket }: Names): void {
    const tags = ["waits", socketId, `ticket:${ticket}`];
    this.#subscriptions.open(socket, tags, { keys: [], state: "told", about: ticket });
  }

  /** Makes a wait's first try. If that has to wait, the socket is accepted. */
  async offer<Result>(socket: WebSocket, id: string, run: () => Promise<Result>): Promise<Result> {
    this.#offered.set(id, socket);
    try {
      return await run();
    } finally {
      this.#offered.delete(id);
    }
  }

  isOpen({ socketId }: Names): boolean {
    return this.#offered.has(socketId) || this.#subscriptions.tagged(socketId).length > 0;
  }

  /** A call that is repeated may have a new socket before its old one has closed. */
  isConnected(ticket: string): boolean {
    return this.#subscriptions.tagged(`ticket:${ticket}`).length > 0;
  }

  ticketOf(socket: WebSocket): string | undefined {
    return this.#subscriptions.about(socket, "waits");
  }

  /** Subscribes to whatever a try found that it must wait for. */
  tried(wait: Wait, { awaits, awaitsChanges }: CallTx): void {
    const offered = this.#offered.get(wait.socketId);
    if (offered && awaits) this.accept(offered, wait);
    const keys = wait.step === "last" ? [] : [awaits ?? []].flat();
    const [socket] = this.#subscriptions.tagged(wait.socketId);
    if (socket) this.#subscriptions.watch(socket, keys, awaitsChanges);
  }
}
