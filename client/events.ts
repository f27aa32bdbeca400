import type { ProjectEvent } from "../contract/events.ts";
import { SOCKET_KEY_PREFIX, SOCKET_PROTOCOL } from "../contract/sockets.ts";
import { AgentMailError, isRefusal } from "./error.ts";
import { findPlace, type Log, type Place } from "./log-place.ts";
import { pause } from "./retry.ts";

const PING_MS = 25_000;
/** A consumer this far behind drops the socket, and later resumes by cursor. */
const MOST_BUFFERED = 10_000;
/** Restoring a backup begins with deleting the project, so a stream waits this long for it. */
const MISSING_MS = 10 * 60_000;

/**
 * `missing`: the project was deleted, and the stream waits for it. `restored`: the log was replaced
 * by a backup, so events already given may be gone from it, and their `seq` may come again.
 */
export type StreamStatus = "open" | "reconnecting" | "missing" | "restored";

export interface StreamOptions {
  /** The last `seq` already seen. Without it, the stream starts with the next event to happen. */
  after?: number | undefined;
  /** Only what concerns this agent. */
  agent?: string | undefined;
  /** Ends the stream. */
  signal?: AbortSignal | undefined;
  onStatus?: ((status: StreamStatus) => void) | undefined;
}

export type OpenSocket = (url: string, protocols: string[]) => WebSocket | Promise<WebSocket>;

interface Source extends Log {
  token: string;
  openSocket: OpenSocket;
  /** The address of the socket that follows this event. */
  url(after: number): Promise<string>;
}

function base64url(text: string): string {
  const bytes = String.fromCharCode(...new TextEncoder().encode(text));
  return btoa(bytes).replace(/=+$/, "").replaceAll("+", "-").replaceAll("/", "_");
}

/** One connection's events, until it ends for any reason. */
async function* connection(
  url: string,
  { token, openSocket }: Source,
  options: StreamOptions,
): AsyncGenerator<ProjectEvent> {
  const socket = await openSocket(url, [SOCKET_PROTOCOL, SOCKET_KEY_PREFIX + base64url(token)]);
  let frames: string[] = [];
  let ended = false;
  let heard = true;
  let wake = (): void => {};
  const end = (): void => {
    ended = true;
    socket.close();
    wake();
  };
  socket.addEventListener("open", () => options.onStatus?.("open"));
  socket.addEventListener("message", ({ data }) => {
    heard = true;
    if (!ended && data !== "pong" && frames.push(data) >= MOST_BUFFERED) end();
    wake();
  });
  socket.addEventListener("close", end, { once: true });
  socket.addEventListener("error", end, { once: true });
  options.signal?.addEventListener("abort", end);
  if (options.signal?.aborted) end();
  // A connection that died without a word, as after a laptop's sleep, answers no ping.
  const pinger = setInterval(() => {
    if (!heard) end();
    else if (socket.readyState === socket.OPEN) socket.send("ping");
    heard = false;
  }, PING_MS);
  try {
    while (frames.length > 0 || !ended) {
      if (frames.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      const batch = frames;
      frames = [];
      for (const frame of batch) if (!options.signal?.aborted) yield JSON.parse(frame);
    }
  } finally {
    clearInterval(pinger);
    options.signal?.removeEventListener("abort", end);
    end();
  }
}

/** Every event once and in order, through any number of lost connections, restarts and restores. */
export async function* streamEvents(
  source: Source,
  options: StreamOptions,
): AsyncGenerator<ProjectEvent> {
  const { signal, onStatus } = options;
  let place: Partial<Place> = { seq: options.after };
  let failures = 0;
  let openUntilMs: number | undefined;
  const opened = (): void => {
    failures = 0;
    onStatus?.("open");
  };
  while (!signal?.aborted) {
    let failure: unknown;
    try {
      // A socket can't say why it was refused, and a plain call can.
      const found = await findPlace(source, place);
      place = found;
      if (found.wasRestored) onStatus?.("restored");
      const url = await source.url(found.seq);
      if (signal?.aborted) return;
      for await (const event of connection(url, source, { signal, onStatus: opened })) {
        place = { seq: event.seq, ts: event.ts };
        yield event;
      }
      openUntilMs = Date.now();
    } catch (error) {
      if (signal?.aborted) return;
      const mayReturn =
        isRefusal(error, "NOT_FOUND") && Date.now() - (openUntilMs ?? 0) < MISSING_MS;
      if (!mayReturn && !(error instanceof AgentMailError && error.retryable)) throw error;
      failure = error;
    }
    if (signal?.aborted) return;
    onStatus?.(isRefusal(failure, "NOT_FOUND") ? "missing" : "reconnecting");
    await pause(failures++, failure, signal).catch(() => {});
  }
}
