import {
  type PassingKind,
  PING_SECONDS,
  passingKinds,
  SOCKET_KEY_PREFIX,
  SOCKET_PROTOCOL,
} from "../contract/sockets.ts";
import { pause } from "./retry.ts";

/** A consumer this far behind drops the socket, and later resumes by cursor. */
const MOST_BUFFERED = 10_000;

export type OpenSocket = (url: string, protocols: string[]) => WebSocket | Promise<WebSocket>;

export interface Dialer {
  token: string;
  openSocket: OpenSocket;
}

function base64url(text: string): string {
  const bytes = String.fromCharCode(...new TextEncoder().encode(text));
  return btoa(bytes).replace(/=+$/, "").replaceAll("+", "-").replaceAll("/", "_");
}

export interface FrameOptions {
  signal: AbortSignal | undefined;
  onOpen(socket: WebSocket): void;
  /** The server has sent something, if only the answer to a ping. */
  onHeard?(): void;
}

/** One connection's frames, until it ends for any reason. */
export async function* framesOf(
  url: string,
  { token, openSocket }: Dialer,
  options: FrameOptions,
): AsyncGenerator<string> {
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
  socket.addEventListener("open", () => options.onOpen(socket));
  socket.addEventListener("message", ({ data }) => {
    heard = true;
    options.onHeard?.();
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
  }, PING_SECONDS * 1000);
  try {
    while (frames.length > 0 || !ended) {
      if (frames.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      const batch = frames;
      frames = [];
      for (const frame of batch) if (!options.signal?.aborted) yield frame;
    }
  } finally {
    clearInterval(pinger);
    options.signal?.removeEventListener("abort", end);
    end();
  }
}

/**
 * For a socket whose frames say only what kind of thing changed. A change may have been missed while
 * it was closed, so each connection counts as one of every kind. It runs until `signal` aborts.
 */
export async function watchChanges(
  url: string,
  dialer: Dialer,
  changed: (kinds: readonly PassingKind[]) => void,
  signal: AbortSignal,
): Promise<void> {
  let failures = 0;
  function onOpen(): void {
    failures = 0;
    changed(passingKinds);
  }
  while (!signal.aborted) {
    for await (const frame of framesOf(url, dialer, { signal, onOpen })) {
      changed(frame.split(",") as PassingKind[]);
    }
    await pause(failures++, undefined, signal).catch(() => {});
  }
}
