import { AgentMailError, isRefusal } from "../../client/error.ts";
import { backOffMs } from "../../client/retry.ts";
import type { NewsFrame } from "../../contract/news.ts";
import { type Connection, connect, framesAt } from "../connection/connect.ts";
import { modelSettings } from "../connection/settings.ts";
import { CliError } from "../system/exit.ts";
import { logFailure, logged } from "../system/log.ts";

/** The longest that the server may hold an agent up. Connecting takes several requests. */
const CALL_TIMEOUT_MS = 2000;
const CONNECT_TIMEOUT_MS = 4000;

const LONGEST_RETRY_MS = 30_000;
/** A refused key or a deleted project waits for a person. Each hook tries again in any case. */
const LONGEST_RETRY_AFTER_REFUSAL_MS = 600_000;
/** After a failure, a hook tries again only if this long has passed. */
const HOOK_RETRY_MS = 250;

export type Call<Result> = (
  connection: Connection,
  options: { signal: AbortSignal },
) => Promise<Result>;

interface Options {
  folder: string;
  /** Overrides the checkout's own project. */
  project: string | undefined;
  /** Only a session that is starting may make its project. */
  mayCreate: boolean;
  /** Opens the session on a new connection, and gives its id. */
  open: Call<string>;
  onConnected(): Promise<void>;
  /** That session may have news. With no id, any may, because frames could have been missed. */
  onNews(sessionId?: string): void;
  /** Called once for each time that the server goes away. */
  onAway(reason: string): void;
}

/** One conversation's way to the server. It reconnects by itself, and never holds a hook up twice. */
export class Uplink {
  readonly #options: Options;
  #connection: Connection | undefined;
  #connecting: Promise<Connection | undefined> | undefined;
  /** Closes the socket. */
  #listening: AbortController | undefined;
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;
  #hooksWaitUntilMs = 0;
  #hasConnected = false;
  #away = false;
  #closed = false;

  constructor(options: Options) {
    this.#options = options;
  }

  get isConnected(): boolean {
    return this.#connection !== undefined;
  }

  /** Undefined if the server is away. */
  async ready(): Promise<Connection | undefined> {
    if (this.#connection || this.#closed) return this.#connection;
    return Date.now() < this.#hooksWaitUntilMs ? undefined : this.#connect();
  }

  /** Gives undefined if the server is away, in which case the agent goes on unchecked. */
  async ask<Result>(call: Call<Result>, isRepeat = false): Promise<Result | undefined> {
    const connection = await this.ready();
    if (!connection) return undefined;
    const signal = AbortSignal.timeout(CALL_TIMEOUT_MS);
    try {
      return await call(connection, { signal }).catch((error: unknown) =>
        // One lost answer is no reason to connect again, which takes several requests.
        isRefusal(error, "UNREACHABLE") && !isRepeat && !signal.aborted
          ? call(connection, { signal })
          : Promise.reject(error),
      );
    } catch (error) {
      if (isRefusal(error, "INVALID_ARGUMENT") || isRefusal(error, "LIMIT_EXCEEDED")) throw error;
      if (this.#connection === connection) this.#disconnect();
      // The server may have restarted, or ended the session while this machine slept.
      if (!isRepeat && !signal.aborted) return this.ask(call, true);
      return this.#fail(error, signal);
    }
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#retry);
    this.#disconnect();
  }

  #connect(): Promise<Connection | undefined> {
    this.#connecting ??= this.#attempt().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async #attempt(): Promise<Connection | undefined> {
    clearTimeout(this.#retry);
    const { folder: cwd, project, mayCreate, open } = this.#options;
    const signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
    try {
      // Settings are read each time, so a new login needs no restart of the client.
      const asked = {
        cwd,
        project,
        settings: modelSettings(),
        sameVersion: true,
        retries: 0,
        signal,
      };
      const connection = await connect({ ...asked, create: mayCreate && !this.#hasConnected });
      const sessionId = await open(connection, { signal });
      this.#hasConnected = true;
      if (this.#closed) return undefined;
      this.#connection = connection;
      this.#away = false;
      this.#hooksWaitUntilMs = 0;
      this.#options.onNews();
      void this.#listen(connection, sessionId);
      this.#options.onConnected().catch(logged("Catching up after a reconnect"));
      return connection;
    } catch (error) {
      return this.#fail(error, signal);
    }
  }

  /** The socket's pings are also how the server knows that the session is there. */
  async #listen(connection: Connection, sessionId: string): Promise<void> {
    this.#listening = new AbortController();
    const { signal } = this.#listening;
    const frames = framesAt(connection, `sessions/${sessionId}/news`, {
      signal,
      onOpen: () => this.#options.onNews(),
      onHeard: () => {
        this.#failures = 0;
      },
    });
    try {
      for await (const frame of frames)
        this.#options.onNews((JSON.parse(frame) as NewsFrame).session_id);
    } catch (error) {
      // A socket that could not be opened is tried again like one that has closed.
      logFailure("Listening for news", error);
    }
    if (signal.aborted) return;
    this.#disconnect();
    this.#retryLater();
  }

  #disconnect(): void {
    this.#connection = undefined;
    this.#listening?.abort();
  }

  #fail(error: unknown, signal: AbortSignal): undefined {
    const isKnown = error instanceof AgentMailError || error instanceof CliError;
    const reason = signal.aborted
      ? "The server gave no answer."
      : isKnown
        ? error.message
        : `${error}`;
    // A server that hangs would hold up every hook, so only the retries in the background try it.
    this.#hooksWaitUntilMs = signal.aborted ? Infinity : Date.now() + HOOK_RETRY_MS;
    const isRefused = error instanceof AgentMailError && !error.retryable;
    this.#retryLater(isRefused ? LONGEST_RETRY_AFTER_REFUSAL_MS : LONGEST_RETRY_MS);
    if (!this.#away && !this.#closed) {
      logFailure("Calling the server", reason);
      this.#options.onAway(reason);
    }
    this.#away = true;
    return undefined;
  }

  #retryLater(longestMs = LONGEST_RETRY_MS): void {
    clearTimeout(this.#retry);
    if (this.#closed) return;
    const waitMs = backOffMs(this.#failures++, longestMs);
    this.#retry = setTimeout(() => this.#connect(), waitMs);
  }
}
