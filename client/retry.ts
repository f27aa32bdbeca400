import { AgentMailError } from "./error.ts";

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 5000;

/** Doubles with each failure. The jitter keeps clients that failed together from returning together. */
export function backOffMs(failures: number, longestMs: number): number {
  return Math.min(FIRST_PAUSE_MS * 2 ** failures, longestMs) * (0.5 + Math.random() / 2);
}

/** Waits longer after each failure, or as long as the server asked. Rejects if `signal` aborts. */
export function pause(
  failures: number,
  error: unknown,
  signal: AbortSignal | undefined,
): Promise<void> {
  const asked =
    error instanceof AgentMailError ? Number(error.details.retry_after_seconds ?? 0) : 0;

  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(
      () => {
        signal?.removeEventListener("abort", abort);
        resolve();
      },
      Math.max(backOffMs(failures, LONGEST_PAUSE_MS), asked * 1000),
    );
    signal?.addEventListener("abort", abort, { once: true });
  });
}

interface RetryOptions {
  retries: number;
  signal?: AbortSignal | undefined;
  onRetry?: ((error: AgentMailError) => void) | undefined;
}

export async function withRetries<Result>(
  { retries, signal, onRetry }: RetryOptions,
  attempt: () => Promise<Result>,
): Promise<Result> {
  for (let failures = 0; ; failures += 1) {
    try {
      return await attempt();
    } catch (error) {
      signal?.throwIfAborted();
      if (failures >= retries || !(error instanceof AgentMailError && error.retryable)) throw error;
      onRetry?.(error);
      await pause(failures, error, signal);
    }
  }
}

/** An idempotency key. Not `crypto.randomUUID`, which a page served over plain HTTP lacks. */
export function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join(
    "-",
  );
}
