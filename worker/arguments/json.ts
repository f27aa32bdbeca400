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

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/** Undefined for an empty body. Content-Type is not looked at, as plain `curl -d` sends a wrong one. */
export async function readJson(request: Request): Promise<unknown> {
  const bytes = await readBody(request);
  if (bytes.byteLength === 0) return undefined;
  try {
    return parseJson(utf8.decode(bytes));
  } catch (error) {
    if (error instanceof MailError) throw error;
    const problem = error instanceof SyntaxError ? `JSON (${error.message})` : "UTF-8";
    throw new MailError("INVALID_ARGUMENT", `The request body is not valid ${problem}.`);
  }
}
