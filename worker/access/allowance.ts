import type { HonoRequest } from "hono";
import { LRUCache } from "lru-cache";
import { MailError } from "../../contract/errors.ts";

/**
 * Counts something for each of many callers, in windows of a fixed length. It counts in the
 * isolate: the platform's rate-limit binding is approximate too, and locally it costs every call a
 * second round trip.
 */
export class Allowance {
  readonly #windows = new LRUCache<string, { startMs: number; used: number }>({ max: 10_000 });
  readonly #windowMs: number;
  readonly #describe: (max: number) => string;

  /** `describe` gives the first sentence of a refusal. */
  constructor(windowSeconds: number, describe: (max: number) => string) {
    this.#windowMs = windowSeconds * 1000;
    this.#describe = describe;
  }

  /** Throws `RATE_LIMITED` if `who` has used `max` already. */
  check(who: string, max: number): void {
    const { startMs, used } = this.#windowOf(who);
    if (used < max) return;
    const seconds = Math.ceil((startMs + this.#windowMs - Date.now()) / 1000);
    throw new MailError("RATE_LIMITED", `${this.#describe(max)} Try again in ${seconds} seconds.`, {
      max,
      retry_after_seconds: seconds,
    });
  }

  /** Counts one use, and gives the function that takes it back. */
  use(who: string): () => void {
    const window = this.#windowOf(who);
    window.used += 1;
    return () => {
      window.used -= 1;
    };
  }

  #windowOf(who: string): { startMs: number; used: number } {
    const nowMs = Date.now();
    let window = this.#windows.get(who);
    if (!window || Math.abs(nowMs - window.startMs) >= this.#windowMs) {
      window = { startMs: nowMs, used: 0 };
      this.#windows.set(who, window);
    }
    return window;
  }
}

/** Whom to count a request against when it has no key. Cloudflare sets this header. */
export function addressOf(req: HonoRequest): string {
  return req.header("cf-connecting-ip") ?? "local";
}
