import { LONGEST_WAIT_SECONDS } from "../../contract/limits.ts";
import { framesAt } from "../connection/connect.ts";
import type { AgentConnection } from "../connection/identity.ts";

/**
 * Waits for tasks or mail on a socket, so that nothing is asked of the server while there are none.
 * Whenever the socket fails, one long poll takes its place. That says why, if the server refuses,
 * and works behind a proxy that allows no sockets.
 */
export class WakeUps {
  readonly #connection: AgentConnection;
  readonly #path: string;
  readonly #ending: AbortSignal;
  /** Each is given the seconds for which its next call should wait. */
  readonly #sleepers: ((waitSeconds: number) => void)[] = [];
  #socket: WebSocket | "opening" | undefined;
  #asked = false;

  /** `path` follows the project's own. `ending` closes the socket, and wakes everyone. */
  constructor(connection: AgentConnection, path: string, ending: AbortSignal) {
    this.#connection = connection;
    this.#path = path;
    this.#ending = ending;
  }

  /** Repeats `take` until it finds something. Undefined means that it is time to stop. */
  async until<Found>(
    take: (waitSeconds: number) => Promise<Found | undefined>,
  ): Promise<Found | undefined> {
    for (let waitSeconds = 0; !this.#ending.aborted; waitSeconds = await this.#sleep()) {
      const found = await take(waitSeconds);
      if (found === undefined) continue;
      this.#ask();
      return found;
    }
    return undefined;
  }

  async #sleep(): Promise<number> {
    if (this.#ending.aborted) return 0;
    const { promise, resolve } = Promise.withResolvers<number>();
    this.#sleepers.push(resolve);
    this.#ask();
    return promise;
  }

  #ask(): void {
    if (this.#asked || this.#sleepers.length === 0 || this.#socket === "opening") return;
    if (!this.#socket) return void this.#listen();
    this.#asked = true;
    this.#socket.send("next");
  }

  async #listen(): Promise<void> {
    const onOpen = (socket: WebSocket): void => {
      this.#socket = socket;
      this.#ask();
    };
    this.#socket = "opening";
    try {
      for await (const count of framesAt(this.#connection, this.#path, {
        signal: this.#ending,
        onOpen,
      })) {
        this.#asked = false;
        for (const wake of this.#sleepers.splice(0, Number(count))) wake(0);
      }
    } finally {
      this.#socket = undefined;
      this.#asked = false;
      for (const wake of this.#sleepers.splice(0)) wake(LONGEST_WAIT_SECONDS);
    }
  }
}
