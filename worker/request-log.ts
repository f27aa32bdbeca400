import type { Context, Next } from "hono";
import { routePath } from "hono/route";
import { currentRequest, type Level, log, type RequestFacts } from "../common/log.ts";

const REQUEST_ID_HEADER = "X-Request-Id";
const FIRST_AFTER_LOGGER = 1;

function levelOf(status: number, code: string | undefined): Level {
  if (status >= 500 || code === "INTERNAL") return "error";
  // A 409 with no code is a reservation conflict, which is an answer like any other.
  return code !== undefined || (status >= 400 && status !== 409) ? "warn" : "info";
}

function isWanted(level: Level, least: string | undefined): boolean {
  return level === "error" || least === "info" || (level === "warn" && least !== "error");
}

/** Gives the request an id, puts it on the response, and logs the outcome if it is wanted. */
export async function logRequest(c: Context<{ Bindings: Env }>, next: Next): Promise<void> {
  const startMs = Date.now();
  const facts: RequestFacts = { request_id: crypto.randomUUID() };
  await currentRequest.run(facts, next);
  try {
    c.res.headers.set(REQUEST_ID_HEADER, facts.request_id);
  } catch {
    // A response that an object made has frozen headers. Hono copies it, at a cost.
    c.header(REQUEST_ID_HEADER, facts.request_id);
  }
  const { status } = c.res;
  const level = levelOf(status, facts.code);
  if (!isWanted(level, c.env.AGENT_MAIL_LOG)) return;
  log(level, {
    event: "request",
    ...facts,
    method: c.req.method,
    // The pattern and not the path, where a slip such as DELETE /v1/keys/<token> puts a secret.
    route: routePath(c, FIRST_AFTER_LOGGER),
    status,
    duration_ms: Date.now() - startMs,
  });
}
