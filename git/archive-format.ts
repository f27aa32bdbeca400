import { unicodeEscape } from "../contract/brief.ts";
import { timestampToMicros, toTimestamp } from "../contract/time.ts";

export const ARCHIVE_BRANCH = "main";
export const EVENTS_PER_LOG_FILE = 100;

const FOLDER_ENTRIES = 100;
const SLUG_CHARACTERS = 40;
/** Normalizing is quadratic in a run of accents, and a restored log can give a title of any length. */
const TITLE_CHARACTERS = 1024;

/** One line of a log file. */
export interface LogLine {
  seq: number;
  ts: string;
  type: string;
  /** The ids of the agents that it concerns. */
  audience: number[];
  /** It would reveal a bcc recipient. */
  confidential: boolean;
  data: Record<string, unknown>;
}

/** An event as a project stores it. */
export interface EventColumns {
  seq: number;
  atMs: number;
  type: string;
  audience: string;
  confidential: number;
  data: string;
}

export interface MessageFile {
  frontMatter: Record<string, unknown>;
  body: string;
}

function twoDigits(number: number): string {
  return String(number).padStart(2, "0");
}

/** The number in base 100, in `places` parts: 1234 in three is `00/12/34`. */
function spread(number: number, places: number): string {
  if (places === 1) return twoDigits(number);
  const higher = spread(Math.floor(number / FOLDER_ENTRIES), places - 1);
  return `${higher}/${twoDigits(number % FOLDER_ENTRIES)}`;
}

/**
 * The id in front makes a name unique whatever its case, and never a device such as CON.
 * The title adds only lower-case letters, digits and hyphens.
 */
function numbered(id: number, folders: number, title: string): string {
  const slug = title
    .slice(0, TITLE_CHARACTERS)
    .normalize("NFKD")
    .replace(/\p{Mark}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, SLUG_CHARACTERS)
    .replace(/^-|-$/g, "");
  const folder = spread(Math.floor(id / FOLDER_ENTRIES), folders);
  return `${folder}/${twoDigits(id)}${slug && `-${slug}`}`;
}

/** Whether a line of this type has a message file, as it does unless the message was purged. */
export function storesMessage(type: string): boolean {
  return type === "message.sent" || type === "message.delayed";
}

/** Takes the data of such a line. */
export function messagePath({ id, subject }: Record<string, unknown>): string {
  return `messages/${numbered(Number(id), 3, typeof subject === "string" ? subject : "")}.md`;
}

export function agentPath(id: number, name: string): string {
  return `agents/${numbered(id, 2, name)}.json`;
}

export function reservationPath(id: number, pattern: string): string {
  return `reservations/${numbered(id, 3, pattern)}.json`;
}

/** The log file that holds this event. */
export function logPath(seq: number): string {
  return `log/${spread(Math.floor(seq / EVENTS_PER_LOG_FILE), 3)}.jsonl`;
}

/** The log files among a clone's paths, oldest first. Paths are relative, with `/`. */
export function logPathsAmong(paths: readonly string[]): string[] {
  return paths
    .filter((path) => /^log\/\d+\/\d\d\/\d\d\.jsonl$/.test(path))
    .sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
}

/** `data` is JSON already, and is copied as it is. */
export function formatLogLine(event: EventColumns): string {
  const { seq, atMs, type, audience, confidential, data } = event;
  const about = `"audience":[${audience.slice(1, -1)}],"confidential":${confidential === 1}`;
  return `{"seq":${seq},"ts":"${toTimestamp(atMs)}","type":${JSON.stringify(type)},${about},"data":${data}}\n`;
}

/** Throws a `SyntaxError` for a line that is not JSON. The lines' shape is not checked. */
export function parseLogFile(text: string): LogLine[] {
  return text
    .split("\n")
    .filter((line) => line !== "")
    .map((line) => JSON.parse(line));
}

export function columnsOf({ seq, ts, type, audience, confidential, data }: LogLine): EventColumns {
  return {
    seq,
    atMs: timestampToMicros(ts) / 1000,
    type,
    audience: `,${audience.join(",")},`,
    confidential: Number(confidential),
    data: JSON.stringify(data),
  };
}

const OPENING = "---\n";
const CLOSING = "\n---\n\n";
const PLAIN_KEY = /^[a-z][a-z0-9_]*$/;
const FIELD = /^(?:([a-z][a-z0-9_]*)|("(?:[^"\\]|\\.)*")): (.*)$/;
/** JSON leaves these as they are, but YAML forbids them or reads them as line breaks. */
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/**
 * Each value is one line of JSON, which is YAML too and has none of its guesswork about types.
 * Undefined fields are left out.
 */
export function formatMessageFile({ frontMatter, body }: MessageFile): string {
  const fields: string[] = [];
  for (const [key, value] of Object.entries(frontMatter)) {
    if (value === undefined) continue;
    fields.push(`${PLAIN_KEY.test(key) ? key : JSON.stringify(key)}: ${JSON.stringify(value)}`);
  }
  return OPENING + fields.join("\n").replace(UNSAFE_IN_YAML, unicodeEscape) + CLOSING + body;
}

/** Throws a `SyntaxError` for anything that `formatMessageFile` could not have written. */
export function parseMessageFile(text: string): MessageFile {
  const end = text.indexOf(CLOSING, OPENING.length);
  if (!text.startsWith(OPENING) || end === -1) {
    throw new SyntaxError("The message file does not start with front matter.");
  }
  const lines = end === OPENING.length ? [] : text.slice(OPENING.length, end).split("\n");
  const fields = lines.map((line, index): [string, unknown] => {
    const [, plainKey, quotedKey = "", value] = FIELD.exec(line) ?? [];
    if (value === undefined) throw new SyntaxError(`Line ${index + 2} is not 'key: JSON'.`);
    return [plainKey ?? JSON.parse(quotedKey), JSON.parse(value)];
  });
  return { frontMatter: Object.fromEntries(fields), body: text.slice(end + CLOSING.length) };
}
