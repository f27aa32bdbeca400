import type { ProjectEvent } from "../contract/events.ts";
import { SOCKET_KEY_PREFIX, SOCKET_PROTOCOL } from "../contract/sockets.ts";
import { AgentMailError } from "./error.ts";
import { pause } from "./retry.ts";

const PING_MS = 25_000;
/** A consumer this far behind drops the socket, and later resumes by cursor. */
const MOST_BUFFERED = 10_000;

export interface StreamOptions {
  /** The last `seq` already seen. Without it, the stream starts with the next event to happen. */
  after?: number | undefined;
  /** Only what concerns this agent. */
  agent?: string | undefined;
  /** Ends the stream. */
  signal?: AbortSignal | undefined;
  onStatus?: ((status: "open" | "reconnecting") => void) | undefined;
}

export type OpenSocket = (url: string, protocols: string[]) => WebSocket | Promise<WebSocket>;

interface Source {
  token: string;
  openSocket: OpenSocket;
  /** The address of the socket that follows this event. */
  url(after: number): Promise<string>;
  /** Throws if the server refuses the stream. Otherwise gives the log's last `seq`. */
  check(): Promise<number>;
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

/** Every event once and in order, through any number of lost connections and restarts. */
export async function* streamEvents(
  source: Source,
  options: StreamOptions,
): AsyncGenerator<ProjectEvent> {
  const { signal, onStatus } = options;
  let { after } = options;
  let failures = 0;
  const opened = (): void => {
    failures = 0;
    onStatus?.("open");
  };
  while (!signal?.aborted) {
    let failure: unknown;
    try {
      // A socket can't say why it was refused, and a plain call can.
      const lastSeq = await source.check();
      after ??= lastSeq;
      const url = await source.url(after);
      if (signal?.aborted) return;
      for await (const event of connection(url, source, { signal, onStatus: opened })) {
        after = event.seq;
        yield event;
      }
    } catch (error) {
      if (signal?.aborted) return;
      if (!(error instanceof AgentMailError && error.retryable)) throw error;
      failure = error;
    }
    if (signal?.aborted) return;
    onStatus?.("reconnecting");
    await pause(failures++, failure, signal).catch(() => {});
  }
}
