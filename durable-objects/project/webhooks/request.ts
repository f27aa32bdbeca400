import querystring from "node:querystring";
import { Webhook } from "standardwebhooks";
import { VERSION } from "../../../contract/version.ts";
import { formats, withDiscordVersion } from "./formats.ts";
import type { Payload } from "./payload.ts";
import type { WebhookRow } from "./schema.ts";

export interface Attempt {
  /** The same for every try of one event, so that a receiver can drop a repeat. */
  id: string;
  payload: Payload;
  timeoutSeconds: number;
}

export interface Outcome {
  /** In our own words, since the receiver's or the runtime's could repeat the address. */
  error?: string;
  /** Set if the failure calls for something other than the usual retries. */
  cause?: "bad event" | "overloaded" | "gone" | undefined;
  /** How long the receiver must be left alone. */
  pauseMs: number;
}

/** Any other failure, such as a 404 during a redeploy, is about the receiver and may pass. */
const CAUSES: Record<number, Outcome["cause"]> = {
  400: "bad event",
  410: "gone",
  413: "bad event",
  422: "bad event",
  429: "overloaded",
};

function requestFor(hook: WebhookRow, { id, payload }: Attempt): Request {
  const { type, body, query = {} } = formats[hook.format].write(payload);
  const now = new Date();
  const headers = new Headers({
    "content-type": type,
    "user-agent": `agent-mail/${VERSION}`,
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": new Webhook(hook.secret).sign(id, now, body),
  });
  const url = withDiscordVersion(new URL(hook.url));
  // The query is left as it was written, in case the receiver has signed it.
  const added = Object.entries(query).filter(([name]) => !url.searchParams.has(name));
  if (added.length > 0) url.search += `${url.search && "&"}${new URLSearchParams(added)}`;
  if (url.username || url.password) {
    const login = Buffer.from(querystring.unescape(`${url.username}:${url.password}`));
    headers.set("authorization", `Basic ${login.toString("base64")}`);
    url.username = "";
    url.password = "";
  }
  return new Request(url, { method: "POST", headers, body, redirect: "manual" });
}

function askedPauseMs(headers: Headers): number {
  // Discord says when its allowance is used up, before it has to refuse anything.
  const isUsedUp = headers.get("x-ratelimit-remaining") === "0";
  const asked = headers.get("retry-after") ?? (isUsedUp && headers.get("x-ratelimit-reset-after"));
  if (!asked) return 0;
  return Math.ceil(Number(asked) * 1000 || Date.parse(asked) - Date.now()) || 0;
}

function outcomeOf({ ok, status, headers }: Response, hook: WebhookRow): Outcome {
  const { gapMs = 0, advice } = formats[hook.format];
  const askedMs = askedPauseMs(headers);
  const pauseMs = Math.max(askedMs, gapMs);
  if (ok) return { pauseMs };
  const more = [
    status < 400 && "Redirects are not followed.",
    status === 410 && "Nothing more is sent until a test arrives.",
    advice?.[status],
  ];
  const error = [`It answered ${status}.`, ...more].filter(Boolean).join(" ");
  // A receiver that says how long to wait knows better than our back-off.
  return { error, cause: status === 429 && askedMs > 0 ? undefined : CAUSES[status], pauseMs };
}

/** Makes one request. Whatever the receiver does, this does not throw. */
export async function post(env: Env, hook: WebhookRow, attempt: Attempt): Promise<Outcome> {
  const request = requestFor(hook, attempt);
  // A pending AbortSignal.timeout would keep the object awake after the answer.
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), attempt.timeoutSeconds * 1000);
  try {
    const response = await (env.LOCAL_NETWORK ?? globalThis).fetch(request, {
      signal: timeout.signal,
    });
    await response.body?.cancel();
    return outcomeOf(response, hook);
  } catch {
    const error = timeout.signal.aborted
      ? `It did not answer within ${attempt.timeoutSeconds} seconds.`
      : "It could not be reached. Check its name, port and certificate.";
    return { error, pauseMs: 0 };
  } finally {
    clearTimeout(timer);
  }
}
