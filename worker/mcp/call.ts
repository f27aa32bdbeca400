import type { CallToolResult } from "@modelcontextprotocol/server";
import { toErrorBody } from "../../common/failure.ts";
import { noteRequest } from "../../common/log.ts";
import { hasRole } from "../../contract/access.ts";
import { oneLine } from "../../contract/brief.ts";
import { type Arguments, CALL_TOOL } from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import { ANSWER_BYTES, ANSWER_ROWS_BYTES } from "../../contract/limits.ts";
import { type Operation, returnsPage, writes } from "../../contract/operation.ts";
import type { Connection } from "../access/connection.ts";
import { dispatchInput } from "../dispatch.ts";
import { readInput } from "../project/prepare.ts";
import type { EarlyResponse } from "../waits/early-response.ts";
import {
  briefText,
  cutToFit,
  type Done,
  jsonResult,
  shortenedText,
  textResult,
} from "./answers.ts";
import { readCallTool } from "./call-tool.ts";
import { findTool, type Listing } from "./tools.ts";

/** One request to the MCP address. */
export interface McpRequest {
  connection: Connection;
  brief: boolean;
  /** From the `Idempotency-Key` header, with which the bridge makes its retries safe. */
  retryKey: string | undefined;
  response: EarlyResponse | undefined;
}

/** The most rows of a page that fit. It doubles and then halves, so it never renders much more. */
function rowsThatFit(done: Done, show: (done: Done) => string): number {
  const rows = done.result.result ?? [];
  function fits(count: number): boolean {
    const result = { ...done.result, result: rows.slice(0, count) };
    return count < rows.length && Buffer.byteLength(show({ ...done, result })) <= ANSWER_ROWS_BYTES;
  }
  let most = 1;
  while (fits(most * 2)) most *= 2;
  for (let step = most / 2; step >= 1; step /= 2) if (fits(most + step)) most += step;
  return most;
}

function structuredText({ result, notice }: Done): string {
  return JSON.stringify({ ...result, notice });
}

function partOf(given: unknown): number {
  const part = Number(given || 1);
  if (Number.isSafeInteger(part) && part >= 1) return part;
  throw new MailError("INVALID_ARGUMENT", "part must be a whole number, from 1.");
}

function inputOf(request: McpRequest, operation: Operation, given: Arguments): Arguments {
  const { connection, brief, retryKey } = request;
  const args = { ...given };
  if (brief && operation.readInParts) delete args.part;
  for (const [name, value] of Object.entries((brief && operation.briefDefaults) || {})) {
    // A key that only reads can still collect replies.
    if (name !== "mark_read" || hasRole(connection.caller, "write")) args[name] ??= value;
  }
  if (retryKey && "idempotency_key" in operation.input.shape) args.idempotency_key ||= retryKey;
  return readInput(connection, operation, args);
}

async function answer(
  request: McpRequest,
  operation: Operation,
  given: Arguments,
): Promise<CallToolResult> {
  const { brief, response } = request;
  const isPage = returnsPage(operation) && "limit" in operation.input.shape;
  // A program that gives a limit gets that many rows. A model's client would cut them off.
  const fit = brief ? "brief" : isPage && !given.limit ? "json" : undefined;
  const connection = { ...request.connection, fit } as const;
  const part = brief ? partOf(given.part) : 1;
  for (let input = inputOf(request, operation, given); ; ) {
    const { json, notice } = await dispatchInput(connection, operation, input, response);
    const named = input[operation.actor ?? ""] as string | undefined;
    const reader = named ?? connection.caller.agent ?? connection.session?.agent;
    const done: Done = { operation, input, reader, result: JSON.parse(json), notice, part };
    const shown = brief ? briefText(done) : json;
    const added = !brief && notice ? Buffer.byteLength(JSON.stringify({ notice })) : 0;
    if (!fit || Buffer.byteLength(shown) + added <= ANSWER_BYTES) {
      return brief ? textResult(shown) : jsonResult(done, json);
    }
    // A call that marks what it returns can't be repeated, so its rule has ended the page itself.
    if (!isPage || (done.result.result?.length ?? 0) <= 1 || writes(operation, input)) {
      return brief ? textResult(shortenedText(done)) : jsonResult(done, json);
    }
    // Only the rule knows the cursor after a row, so it is asked again for fewer.
    input = { ...input, limit: rowsThatFit(done, brief ? briefText : structuredText) };
  }
}

export async function callTool(
  request: McpRequest,
  listing: Listing,
  name: string,
  args: Arguments,
): Promise<CallToolResult> {
  try {
    const call = name === CALL_TOOL ? readCallTool(listing, args) : { name, args };
    if (typeof call === "string") return textResult(call);
    const operation = findTool(call.name);
    noteRequest("operation", operation.name);
    return await answer(request, operation, call.args);
  } catch (error) {
    const { code, message } = toErrorBody(error);
    noteRequest("code", code);
    return textResult(cutToFit(`${code}: ${request.brief ? oneLine(message) : message}`), true);
  }
}
