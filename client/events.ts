import type { ProjectEvent } from "../contract/events.ts";
import { AgentMailError, isRefusal } from "./error.ts";
import { findPlace, type Log, type LogPosition } from "./log-place.ts";
import { pause } from "./retry.ts";
import { type Dialer, framesOf } from "./socket.ts";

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

interface Source extends Log, Dialer {
  /** The address of the socket that follows this event. */
  url(after: number): Promise<string>;
}

/** Every event once and in order, through any number of lost connections, restarts and restores. */
export async function* streamEvents(
  source: Source,
  options: StreamOptions,
): AsyncGenerator<ProjectEvent> {
  const { signal, onStatus } = options;
  let place: Partial<LogPosition> = { seq: options.after };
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
      for await (const frame of framesOf(url, source, { signal, onOpen: opened })) {
        const event: ProjectEvent = JSON.parse(frame);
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
