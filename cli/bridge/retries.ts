import { randomUUID } from "node:crypto";
import { AgentMailError, unreachable } from "../../client/error.ts";
import { withRetries } from "../../client/retry.ts";
import { CALL_TOOL } from "../../contract/call.ts";
import { webFetch } from "../connection/http.ts";
import { messageOf } from "../system/exit.ts";

const RETRY_HEADER = "idempotency-key";
/** About a second of pauses in all, so that a model soon hears of a server that is down. */
const RETRIES = 3;
/** The statuses with which the server or a gateway says "later". */
const LATER = [429, 502, 503, 504];

/** The same call after longer than this is meant as a new one. */
const REPEAT_MS = 300_000;

type ToolParams = { name?: unknown; arguments?: Record<string, unknown> };

interface ToolCall {
  method?: string;
  params: ToolParams;
}

/** Whether the server itself could not say if the call took effect. */
function isUnavailable(body: string): boolean {
  const { result } = JSON.parse(body);
  return result?.isError === true && result.content[0].text.startsWith("UNAVAILABLE:");
}

/** A retry waits only for what is left, since the client's own time limit has not moved. */
function afterWaiting(params: ToolParams, waitedMs: number): ToolParams {
  const args = params.arguments;
  if (params.name === CALL_TOOL && args)
    return { ...params, arguments: afterWaiting(args, waitedMs) };
  const left = Number(args?.wait_seconds) - Math.floor(waitedMs / 1000);
  if (Number.isNaN(left)) return params;
  return { ...params, arguments: { ...args, wait_seconds: Math.max(0, left) } };
}

/**
 * A `fetch` for the bridge. It gives each tool call an idempotency key and repeats it after a
 * failure, so that a lost answer neither loses mail nor sends it twice.
 */
export function retryingFetch(): typeof webFetch {
  /** A call whose outcome is unknown. If the model's next call repeats it, it gets the same key. */
  let doubtful: { call: string; key: string; untilMs: number } | undefined;

  return async (url, init = {}) => {
    const call: ToolCall = JSON.parse(String(init.body ?? "{}"));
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
      const params = afterWaiting(call.params, Date.now() - startMs);
      const body = JSON.stringify({ ...call, params });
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
