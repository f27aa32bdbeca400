import type { CallToolResult } from "@modelcontextprotocol/server";
import { cursorLine, textOf, warningLines } from "../../contract/brief.ts";
import type { Arguments } from "../../contract/call.ts";
import type { Page } from "../../contract/fields.ts";
import { ANSWER_BYTES } from "../../contract/limits.ts";
import type { Operation } from "../../contract/operation.ts";
import { isWrappedList } from "./tools.ts";

type Result = Arguments & Partial<Page<unknown>> & { warnings?: string[] };

/** A call that succeeded, before it is put into words. */
export interface Done {
  operation: Operation;
  input: Arguments;
  reader: string | undefined;
  result: Result;
  notice: string | undefined;
  part: number;
}

/** Room for the line that says that an answer was cut. */
const CUT_NOTE_BYTES = 100;

function text(words: string): { type: "text"; text: string } {
  return { type: "text", text: words };
}

/** What the operation's own view says, and what every answer ends with. */
function briefParts({ operation, input, reader, result, notice, part }: Done): [string, string] {
  return [
    textOf(operation.brief?.(result, { input, reader, nowMs: Date.now(), part })),
    textOf([
      result.has_more && cursorLine(result.next ?? {}),
      warningLines(result.warnings),
      notice,
    ]),
  ];
}

export function briefText(done: Done): string {
  return textOf(briefParts(done));
}

/** The last resort, for a text that is neither a page nor read in parts. */
export function cutToFit(words: string, room = ANSWER_BYTES): string {
  if (Buffer.byteLength(words) <= room) return words;
  const { read } = new TextEncoder().encodeInto(words, new Uint8Array(room - CUT_NOTE_BYTES));
  return `${words.slice(0, read)}\nThe rest is too long to show. Ask for less at a time.`;
}

/** For a call whose `briefText` is too long. The cursor, warnings and notice are kept whole. */
export function shortenedText(done: Done): string {
  const [view, ending] = briefParts(done);
  return textOf([cutToFit(view, ANSWER_BYTES - Buffer.byteLength(ending) - 1), ending]);
}

export function textResult(words: string, isError = false): CallToolResult {
  return { content: [text(words)], isError };
}

/** Some clients show a model only the text and others only the structure, so both have everything. */
export function jsonResult({ operation, result, notice }: Done, json: string): CallToolResult {
  const isBare = isWrappedList(operation);
  const extra = [
    result.has_more && `More results: repeat with ${JSON.stringify(result.next)}.`,
    ...(isBare ? (result.warnings ?? []) : []),
    notice,
  ].filter(Boolean);
  const shown = text(isBare ? JSON.stringify(result.result) : json);
  return {
    content: extra.length > 0 ? [shown, text(extra.join(" "))] : [shown],
    structuredContent: notice ? { ...result, notice } : result,
    isError: false,
  };
}
