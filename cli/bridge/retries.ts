import { randomUUID } from "node:crypto";
import { AgentMailError, unreachable } from "../../client/error.ts";
import { withRetries } from "../../client/retry.ts";
import { type Arguments, CALL_TOOL } from "../../contract/call.ts";
import { webFetch } from "../connection/http.ts";
import { messageOf } from "../system/exit.ts";
import { isObject } from "../system/text.ts";

const RETRY_HEADER = "idempotency-key";
/** About a second of pauses in all, so that a model soon hears of a server that is down. */
const RETRIES = 3;
/** The statuses with which the server or a gateway says "later". */
const LATER = [429, 502, 503, 504];

/** The same call after longer than this is meant as a new one. */
const REPEAT_MS = 300_000;

/** The name and arguments of the tool that a call is for, which may be inside `call_tool`. */
export function innerCall(params: Arguments = {}): Arguments {
  return params.name === CALL_TOOL && isObject(params.arguments) ? params.arguments : params;
}

/** Whether the server itself could not say if the call took effect. */
function isUnavailable(body: string): boolean {
  const { result } = JSON.parse(body);
  return result?.isError === true && result.content[0].text.startsWith("UNAVAILABLE:");
}

/** A retry waits only for what is left, since the client's own time limit has not moved. */
function afterWaiting(body: string, waitedMs: number): string {
  const call = JSON.parse(body);
  const args = Object(innerCall(call.params).arguments);
  const left = Number(args.wait_seconds) - Math.floor(waitedMs / 1000);
  if (!Number.isNaN(left)) args.wait_seconds = Math.max(0, left);
  return JSON.stringify(call);
}

/**
 * A `fetch` for the bridge. It gives each tool call an idempotency key and repeats it after a
 * failure, so that a lost answer neither loses mail nor sends it twice.
 */
export function retryingFetch(): typeof webFetch {
  /** A call whose outcome is unknown. If the model's next call repeats it, it gets the same key. */
  let doubtful: { call: string; key: string; untilMs: number } | undefined;

  return async (url, init = {}) => {
    const call: { method?: string; params: Arguments } = JSON.parse(String(init.body ?? "{}"));
    if (call.method !== "tools/call") return webFetch(url, init);
    const said = JSON.stringify([call.params.name, call.params.arguments]);
    const repeated =
      doubtful?.call === said && Date.now() < doubtful.untilMs ? doubtful : undefined;
    const key = repeated?.key ?? randomUUID();
    doubtful = undefined;
    const headers = new Headers(init.headers);
    headers.set(RETRY_HEADER, key);
    const startMs = Date.now();
    let last: Response | undefined;

    async function attempt(): Promise<Response> {
      const body = afterWaiting(String(init.body), Date.now() - startMs);
      try {
        const response = await webFetch(url, { ...init, headers, body });
        // Read here, because an answer can also be cut off halfway.
        const text = await response.text();
        last = new Response(text, response);
        if (response.ok ? !isUnavailable(text) : !LATER.includes(response.status)) return last;
      } catch (cause) {
        last = undefined;
        throw unreachable(messageOf(cause), true, cause);
      }
      throw unreachable("The server is unavailable.", true);
    }

    try {
      return await withRetries({ retries: RETRIES, signal: init.signal ?? undefined }, attempt);
    } catch (error) {
      doubtful = { call: said, key, untilMs: Date.now() + REPEAT_MS };
      if (last && error instanceof AgentMailError) return last;
      throw error;
    }
  };
}
