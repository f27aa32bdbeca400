import { isUtf8 } from "node:buffer";
import { alteredNumberIn } from "../../common/numbers.ts";
import { MailError } from "../../contract/errors.ts";
import { limitExceeded, limits } from "../../contract/limits.ts";
import { readBody } from "./body.ts";

/** The levels that a JSON-RPC envelope and a batch put around a caller's own JSON. */
const ENVELOPE_DEPTH = 8;

export function enforceDepth(value: unknown, levels: number, subject: string): void {
  if (typeof value !== "object" || value === null) return;
  if (levels === 0) throw limitExceeded("json_depth", subject);
  for (const inner of Array.isArray(value) ? value : Object.values(value)) {
    enforceDepth(inner, levels - 1, subject);
  }
}

/** Parses a caller's JSON, refusing nesting that would overflow the stack of later code. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  enforceDepth(value, limits.json_depth.max + ENVELOPE_DEPTH, "The request");
  const problem = alteredNumberIn(text);
  if (problem) throw new MailError("INVALID_ARGUMENT", problem);
  return value;
}

function invalidBody(format: string): MailError {
  return new MailError("INVALID_ARGUMENT", `The request body is not valid ${format}.`);
}

/** Undefined for an empty body. Content-Type is not looked at, as plain `curl -d` sends a wrong one. */
export async function readJson(request: Request): Promise<unknown> {
  const bytes = await readBody(request);
  if (bytes.byteLength === 0) return undefined;
  if (!isUtf8(bytes)) throw invalidBody("UTF-8");
  try {
    return parseJson(bytes.toString().replace(/^\ufeff/, ""));
  } catch (error) {
    throw error instanceof SyntaxError ? invalidBody(`JSON (${error.message})`) : error;
  }
}
