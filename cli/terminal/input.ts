import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { alteredNumberIn } from "../../common/numbers.ts";
import { CliError, codeOf, EXIT } from "../system/exit.ts";
import { decodeText, parseObject } from "../system/text.ts";

const REASONS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "you may not read it",
};

/** What an error calls a file, where `-` is standard input. */
export function nameOf(path: string): string {
  return path === "-" ? "Standard input" : path;
}

async function readBytes(path: string): Promise<Buffer> {
  try {
    return path === "-" ? await buffer(process.stdin) : readFileSync(path);
  } catch (error) {
    const reason = REASONS[String(codeOf(error))];
    throw reason ? new CliError(`Cannot read ${path}: ${reason}.`, EXIT.usage) : error;
  }
}

export async function readText(path: string): Promise<string> {
  return decodeText(await readBytes(path), nameOf(path));
}

/** Parses JSON that is to be sent on. The server can't refuse a number that was already altered here. */
export function parseToSend(text: string, source: string): Record<string, unknown> {
  const value = parseObject(text, source);
  const problem = alteredNumberIn(text);
  if (problem) throw new CliError(`${source}: ${problem}`, EXIT.usage);
  return value;
}
