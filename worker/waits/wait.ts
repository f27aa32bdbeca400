import { fingerprintOf } from "../../common/idempotency.ts";
import { nameKey } from "../../contract/access.ts";
import type { Answer, Call, Wait } from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import { isStillAllowed } from "../../directory/keys.ts";
import type { Connection } from "../access/connection.ts";
import { answerIn, askProject, openSocket, socketHeaderOf, upgrade } from "../project/stub.ts";
import type { EarlyResponse } from "./early-response.ts";

const HEARTBEAT_MS = 1000;
/** The least that Cloudflare has documented for one header. */
const HEADER_BYTES = 16_000;

type Names = Pick<Wait, "socketId" | "ticket">;

/** The Worker's end of a wait's socket. The object keeps the wait's place while it is open. */
class WaitSocket {
  readonly #socket: WebSocket;
  #woken = false;
  #closed = false;
  #onEvent: () => void = () => {};

  constructor(socket: WebSocket, signal: AbortSignal) {
    this.#socket = socket;
    socket.accept();
    socket.addEventListener("message", () => {
      this.#woken = true;
      this.#onEvent();
    });
    socket.addEventListener("close", () => this.close());
    socket.addEventListener("error", () => this.close());
    signal.addEventListener("abort", () => this.close());
    if (signal.aborted) this.close();
  }

  static async open(
    { env, signal }: Connection,
    { project }: Call,
    names: Names,
  ): Promise<WaitSocket> {
    return new WaitSocket(await openSocket(env, { project, ...names }), signal);
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Whether the object said to try again, or the socket closed, before `ms` passed. */
  async sleep(ms: number): Promise<boolean> {
    if (!this.#woken && !this.#closed) {
      const { promise, resolve } = Promise.withResolvers<void>();
      const timer = setTimeout(resolve, ms);
      this.#onEvent = resolve;
      await promise;
      clearTimeout(timer);
    }
    const woken = this.#woken || this.#closed;
    this.#woken = false;
    return woken;
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#onEvent();
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.close(1000);
  }
}

interface Terms {
  seconds: number;
  /** Success takes something, a reservation or a task, which must not go to a caller that left. */
  takes: boolean;
  response: EarlyResponse | undefined;
}

/** Makes the first try. The request that carries it also opens the socket, if the call must wait. */
async function begin(
  connection: Connection,
  call: Call,
  names: Names,
  untilMs: number,
): Promise<Answer | WaitSocket> {
  const { env, signal } = connection;
  const { project, ...rest } = call;
  const wait = { ...names, untilMs, step: "first" } as const;
  const header = socketHeaderOf({ project, ...names, call: { ...rest, wait } });
  if (header.length <= HEADER_BYTES) {
    const opened = await upgrade(env, project, header);
    return opened instanceof WebSocket ? new WaitSocket(opened, signal) : answerIn(opened);
  }
  // An upgrade has no body, so a long call follows in a request of its own.
  const socket = await WaitSocket.open(connection, call, names);
  let answer: Answer | undefined;
  try {
    answer = await askProject(env, { ...call, wait });
    return answer.pending ? socket : answer;
  } finally {
    if (!answer?.pending) socket.close();
  }
}

/** A repeat of a request has the same ticket, and so the same place in line. */
function ticketOf({ operation, actor = "", idempotencyKey, input }: Call): string {
  if (idempotencyKey !== undefined) {
    const { paths, any, tied } = input;
    return fingerprintOf(operation, { actor: nameKey(actor), idempotencyKey, paths, any, tied });
  }
  if (input.keep_place_seconds === undefined) return crypto.randomUUID();
  throw new MailError("INVALID_ARGUMENT", "keep_place_seconds needs an idempotency_key.");
}

/** Holds a pending call here, so that the object can sleep, and tries it again when told to. */
export async function waitFor(connection: Connection, call: Call, terms: Terms): Promise<Answer> {
  const { env, signal } = connection;
  const { takes, response } = terms;
  const untilMs = Date.now() + terms.seconds * 1000;
  const names = { socketId: crypto.randomUUID(), ticket: ticketOf(call) };
  const first = await begin(connection, call, names, untilMs);
  if (!(first instanceof WaitSocket)) return first;
  let socket = first;

  async function attempt(step: Wait["step"]): Promise<Answer> {
    if (signal.aborted) throw new MailError("UNAVAILABLE", "The caller left, so the wait ended.");
    if (!(await isStillAllowed(env, call))) {
      throw new MailError("UNAUTHENTICATED", "The key lost its access during the wait.");
    }
    // The object has restarted. The wait goes on, and keeps its place in any line.
    if (socket.closed) socket = await WaitSocket.open(connection, call, names);
    return askProject(env, { ...call, wait: { ...names, untilMs, step } });
  }

  async function wokenInTime(): Promise<boolean> {
    const beats = takes && response?.heartbeats;
    for (let leftMs = untilMs - Date.now(); leftMs > 0; leftMs = untilMs - Date.now()) {
      if (await socket.sleep(beats ? Math.min(leftMs, HEARTBEAT_MS) : leftMs)) return true;
      if (!beats) break;
      await response.probe();
    }
    return false;
  }

  try {
    while (await wokenInTime()) {
      if (takes && response) {
        if ((await attempt("peek")).pending) continue;
        await response.probe();
      }
      const answer = await attempt("try");
      if (!answer.pending) return answer;
    }
    return await attempt("last");
  } finally {
    socket.close();
  }
}
