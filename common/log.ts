import { AsyncLocalStorage } from "node:async_hooks";

/** What a request's log line says of it. No field may hold text that the caller chose. */
export interface RequestFacts {
  request_id: string;
  key_id?: string;
  operation?: string;
  /** Why it was refused. MCP refuses a tool call with status 200, so the status can't tell. */
  code?: string;
}

export type Level = "info" | "warn" | "error";

export const currentRequest = new AsyncLocalStorage<RequestFacts>();

/** Writes one line of JSON, with the id of the request being served if there is one. */
export function log(level: Level, fields: { event: string } & Record<string, unknown>): void {
  const time = new Date().toISOString();
  const request_id = currentRequest.getStore()?.request_id;
  console[level](JSON.stringify({ time, level, request_id, ...fields }));
}

export function logFailure(
  event: string,
  error: unknown,
  fields: Record<string, unknown> = {},
): void {
  log("error", { event, ...fields, error: String(error) });
}

export function noteRequest(fact: Exclude<keyof RequestFacts, "request_id">, value: string): void {
  const facts = currentRequest.getStore();
  if (facts) facts[fact] = value;
}
