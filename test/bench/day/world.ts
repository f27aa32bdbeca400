import { once } from "node:events";
import { WebSocket } from "undici";
import type { Usage } from "../../support/meter.ts";
import { clientFor } from "../../support/requests.ts";
import type { Metered } from "../servers.ts";

export type Bill = Usage & { workerRequests: number; inMemoryMs: number };
type Action = () => Promise<unknown>;

export const PROJECT = "day";

/** A metered server, and an agenda of what happens to it, one thing at a time. */
export class World {
  nowMs = Date.UTC(2030, 0, 7, 9);
  readonly #server: Metered;
  /** Latest first. */
  readonly #agenda: { atMs: number; action: Action }[] = [];
  /** What clients do about the frames that they have been sent. */
  readonly #reactions = new Set<Action>();
  readonly #sockets: WebSocket[] = [];

  constructor(server: Metered) {
    this.#server = server;
  }

  client(token = this.#server.rootToken, headers = {}) {
    return clientFor((path, init) => fetch(this.#server.url + path, init), token, headers);
  }

  async socket(path: string, token: string | undefined, onFrame: (frame: string) => void) {
    const url = `${this.#server.url.replace(/^http/, "ws")}/v1/projects/${PROJECT}/${path}`;
    const headers = { authorization: `Bearer ${token ?? this.#server.rootToken}` };
    const socket = new WebSocket(url, { headers });
    socket.addEventListener("message", ({ data }) => onFrame(data));
    await once(socket, "open");
    this.#sockets.push(socket);
    return socket;
  }

  after(seconds: number, action: Action): void {
    const atMs = this.nowMs + Math.round(seconds * 1000);
    const place = this.#agenda.findLastIndex((other) => other.atMs > atMs) + 1;
    this.#agenda.splice(place, 0, { atMs, action });
  }

  /** Several frames that ask for the same action get it once. */
  react(action: Action): void {
    this.#reactions.add(action);
  }

  /** Lets this much time pass, and gives what was used in it. */
  async pass(seconds: number): Promise<Bill> {
    const endMs = this.nowMs + seconds * 1000;
    const before = await this.#moveTo(this.nowMs);
    for (let next = this.#agenda.at(-1); next && next.atMs < endMs; next = this.#agenda.at(-1)) {
      this.#agenda.pop();
      if (next.atMs > this.nowMs) await this.#moveTo(next.atMs);
      await next.action();
      for (const reaction of this.#reactions) {
        this.#reactions.delete(reaction);
        await reaction();
      }
    }
    const after = await this.#moveTo(endMs);
    for (const item of Object.keys(after)) after[item] -= before[item] ?? 0;
    return after;
  }

  closeSockets(): void {
    for (const socket of this.#sockets.splice(0)) socket.close();
  }

  async #moveTo(toMs: number): Promise<Bill> {
    this.nowMs = toMs;
    const response = await fetch(`${this.#server.url}/clock?to=${toMs}`);
    return (await response.json()) as Bill;
  }
}
