import querystring from "node:querystring";
import { Webhook } from "standardwebhooks";
import { VERSION } from "../../../contract/version.ts";
import { formats } from "./formats.ts";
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
  /** Trying this event again would not help. */
  refused?: boolean;
  /** How long the receiver must be left alone. */
  pauseMs: number;
}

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
  const url = new URL(hook.url);
  // The address is left as it was written, in case the receiver has signed it.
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

function outcomeOf({ ok, status, headers }: Response): Outcome {
  const pauseMs = askedPauseMs(headers);
  if (ok) return { pauseMs };
  if (status < 400) return { error: `It answered ${status}. Redirects are not followed.`, pauseMs };
  const refused = status < 500 && status !== 408 && status !== 429;
  return { error: `It answered ${status}.`, refused, pauseMs };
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
    const outcome = outcomeOf(response);
    return { ...outcome, pauseMs: Math.max(outcome.pauseMs, formats[hook.format].gapMs ?? 0) };
  } catch {
    const error = timeout.signal.aborted
      ? `It did not answer within ${attempt.timeoutSeconds} seconds.`
      : "It could not be reached. Check its name, port and certificate.";
    return { error, pauseMs: 0 };
  } finally {
    clearTimeout(timer);
  }
}
