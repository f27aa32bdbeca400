import { logFailure } from "../../../common/log.ts";
import type { Call } from "../../../contract/call.ts";
import { socketCloseCodes } from "../../../contract/sockets.ts";
import { isStillAllowed } from "../../../directory/keys.ts";
import { ACTIVITY_STEP_MS, findAgent, noteActive } from "../agents/records.ts";
import type { Store } from "../core/store.ts";
import type { Tx, WakeKey } from "../core/tx.ts";
import { recordWorker } from "../queues/records.ts";
import type { Subscriptions } from "./subscriptions.ts";

const LISTENERS = "listeners";
/** Under the five minutes after which the page stops showing an agent as active. */
const SEEN_STEP_MS = 3 * ACTIVITY_STEP_MS;

interface Opening {
  listener: Pick<Call, "caller" | "actor">;
  /** Without one, it listens for its agent's mail. */
  queue: string | undefined;
}

/** `work` and `watch` subscribe with no time limit. Each message from one asks for its next frame. */
export class Listeners {
  readonly #subscriptions: Subscriptions;
  readonly #env: Env;
  readonly #store: () => Store;
  #lookAtMs = 0;

  constructor(subscriptions: Subscriptions, env: Env, store: () => Store) {
    this.#subscriptions = subscriptions;
    this.#env = env;
    this.#store = store;
  }

  accept(socket: WebSocket, { listener, queue }: Opening): void {
    const agent = findAgent(this.#store().begin(), listener.actor ?? "");
    const key: WakeKey = queue === undefined ? `mail:${agent?.id}` : `queue:${queue}`;
    const about: Opening = { listener, queue };
    this.#subscriptions.open(socket, [LISTENERS], { keys: [key], state: "behind", about });
    this.#lookAtMs = 0;
  }

  async heard(socket: WebSocket): Promise<void> {
    const opening = this.#subscriptions.about<Opening>(socket, LISTENERS);
    if (!opening) return;
    const access = { ...opening.listener, project: this.#store().project };
    const isAllowed = await isStillAllowed(this.#env, access).catch((error: unknown) =>
      logFailure("listener.unconfirmed", error, {}),
    );
    // Its next call will say what is wrong.
    if (!isAllowed) socket.close(socketCloseCodes.tryAgain, "The key could not be confirmed.");
    else if (socket.readyState === WebSocket.OPEN) this.#subscriptions.askAgain(socket);
  }

  committed({ rewroteLog }: Tx): void {
    for (const socket of rewroteLog ? this.#subscriptions.tagged(LISTENERS) : []) {
      socket.close(socketCloseCodes.tryAgain, "The project is being restored.");
    }
  }

  /** A listener makes no calls, so its activity is recorded when someone else does. */
  look(): void {
    if (Date.now() < this.#lookAtMs) return;
    const store = this.#store();
    this.#lookAtMs = Date.now() + ACTIVITY_STEP_MS;
    for (const socket of store.restoring ? [] : this.#subscriptions.tagged(LISTENERS)) {
      const opening = this.#subscriptions.about<Opening>(socket, LISTENERS);
      if (!opening || this.#subscriptions.isSilent(socket)) {
        socket.close(socketCloseCodes.tryAgain, "No ping came.");
        continue;
      }
      store.write((tx) => {
        const agent = findAgent(tx, opening.listener.actor ?? "");
        if (agent) noteActive(tx, opening.listener.caller, agent, SEEN_STEP_MS);
        if (opening.queue !== undefined) recordWorker(tx, opening.queue, SEEN_STEP_MS);
      });
    }
  }
}
