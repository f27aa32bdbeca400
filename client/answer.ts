import type { ErrorBody } from "../contract/errors.ts";
import { AgentMailError, unreachable } from "./error.ts";

export type Body = Exclude<RequestInit["body"], undefined>;

/** What the client gives to `fetch`. */
export interface Sending {
  method: string;
  headers: Record<string, string>;
  body: Body;
  signal: AbortSignal | null;
  duplex: "half";
}

/** The part of a `Response` that the client reads. */
export interface Answer {
  ok: boolean;
  status: number;
  headers: { get(name: string): string | null };
  json(): Promise<unknown>;
}

/** The statuses under 500 with which a proxy or gateway says "later". */
const LATER = [408, 429];

/** The client only uses routes of its own version, so a server that lacks one is older. */
function explained(error: ErrorBody, origin: string): ErrorBody {
  if (!/^There is no (GET|POST|PUT|DELETE) '\/v1\//.test(error.message)) return error;
  const message = `The server at ${origin} is older than this program, so upgrade it. ${error.message}`;
  return { ...error, message };
}

/** Gives the result, or throws the refusal. Whatever a gateway says in their place is neither. */
export async function resultOf<Value>(response: Answer, origin: string): Promise<Value> {
  const { ok, status, headers } = response;
  const answer = (await response.json().catch(() => undefined)) as
    | { error?: ErrorBody | string; code?: unknown }
    | undefined;
  // A message's own `error` is text. A wait that has begun its response refuses with status 200.
  if (typeof answer?.error === "object" && typeof answer.error?.retryable === "boolean") {
    throw new AgentMailError(explained(answer.error, origin));
  }
  if (answer && (ok || answer.code === "FILE_RESERVATION_CONFLICT")) return answer as Value;
  if (status === 403 && (headers.get("cf-mitigated") ?? headers.get("cf-ray")) !== null) {
    throw unreachable(
      `Cloudflare refused the request before it reached ${origin}. In the domain's security settings, turn off Bot Fight Mode, Block AI bots and Browser Integrity Check, or have a rule skip them for this host. If it is behind Cloudflare Access, let this client through.`,
      false,
    );
  }
  const wasCutOff = answer === undefined && !!headers.get("content-type")?.includes("json");
  throw unreachable(
    `${origin} gave status ${status} and no Agent Mail result. Check the address.`,
    wasCutOff || status >= 500 || LATER.includes(status),
  );
}
