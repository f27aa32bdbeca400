import { isUtf8 } from "node:buffer";
import { CliError, EXIT } from "./exit.ts";

/** Decodes UTF-8, with or without a BOM. `source` names the bytes in an error. */
export function decodeText(bytes: Uint8Array, source: string): string {
  // UTF-16 without a BOM is valid UTF-8, with a zero after each letter.
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  const cause = bytes.includes(0)
    ? "has zero bytes, as UTF-16 and binary files do"
    : "is in another encoding";
  throw new CliError(`${source} is not UTF-8 text: it ${cause}. Save it as UTF-8.`, EXIT.usage);
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function parseObject(text: string, source: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    // The parser quotes the text, which may hold a key.
    const reason = text.trim() ? error.message.replace(/, (\.\.\.)?".*/s, "") : "it is empty";
    throw new CliError(`${source} is not valid JSON: ${reason}.`, EXIT.usage);
  }
  if (isObject(value)) return value;
  throw new CliError(`${source} must be a JSON object, in braces.`, EXIT.usage);
}

/** The value, if it is text that is not empty. */
export function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}
