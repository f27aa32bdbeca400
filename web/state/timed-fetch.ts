import type { Sending } from "../../client/index.ts";

const SILENCE_MS = 10_000;

/**
 * A `fetch` that gives up when the server has sent nothing for a while. A large download on a slow
 * line may take any time, as long as it moves.
 */
export async function timedFetch(url: string, init: Sending): Promise<Response> {
  const silence = new AbortController();
  let timer: number | undefined;
  function restartTimer(): void {
    clearTimeout(timer);
    timer = window.setTimeout(() => silence.abort(), SILENCE_MS);
  }
  restartTimer();
  const signal = AbortSignal.any([silence.signal, init.signal ?? silence.signal]);
  const response = await fetch(url, { ...init, signal } as RequestInit);
  const watched = new TransformStream<Uint8Array>({
    transform(chunk, stream) {
      restartTimer();
      stream.enqueue(chunk);
    },
    flush: () => clearTimeout(timer),
  });
  return new Response(response.body?.pipeThrough(watched), response);
}
