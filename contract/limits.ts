import { MailError } from "./errors.ts";

const KB = 1024;
const MB = 1024 * KB;

export const limits = {
  request_bytes: { max: 4 * MB, of: "bytes in a request" },
  body_bytes: { max: 256 * KB, of: "bytes in a message body" },
  payload_bytes: { max: 256 * KB, of: "bytes in a payload" },
  attachment_bytes: { max: 25 * MB, of: "bytes in an attachment" },
  inline_bytes: { max: 1 * MB, of: "bytes in an attachment sent or read inside a call" },
  attachments: { max: 20, of: "attachments in a call" },
  json_depth: { max: 64, of: "levels of JSON nesting" },
  schema_bytes: { max: 64 * KB, of: "bytes in a JSON Schema" },
  schema_steps: { max: 20_000_000, of: "steps of payload checking in a call" },
  recipients: { max: 1000, of: "recipients of a message" },
  batch_messages: { max: 100, of: "messages in a batch" },
  batch_recipients: { max: 10_000, of: "recipients in a whole batch" },
  batch_dependencies: { max: 10_000, of: "dependencies in a whole batch" },
  other_projects: { max: 20, of: "other projects addressed in a call" },
  restore_entries: { max: 2000, of: "log entries in a chunk of a restore" },
  paths: { max: 1000, of: "paths or ids in a call" },
  pattern_characters: { max: 512, of: "characters in a pattern or project key" },
  file_characters: { max: 4096, of: "characters in a path that is checked as a literal file" },
  brace_alternatives: { max: 64, of: "brace alternatives in a pattern" },
  overlap_steps: { max: 20_000_000, of: "steps of pattern comparison in a call" },
  agent_reservations: { max: 20_000, of: "live reservations of one agent" },
  held_bytes: { max: 8 * MB, of: "bytes of patterns and reasons in a call that names no paths" },
  reservation_waits: { max: 1000, of: "reservation requests waiting in a project" },
  sessions: { max: 1000, of: "sessions and sub-agents online in a project" },
  query_characters: { max: 1000, of: "characters in a search query" },
  query_repeats: { max: 32, of: "uses of one word in a search query" },
  label_characters: { max: 256, of: "characters in a label, such as a model or idempotency key" },
  note_characters: { max: 2000, of: "characters in a reason, note or task description" },
  dismissals: { max: 200, of: "dismissed branches and patterns in a project" },
  webhooks: { max: 20, of: "webhooks in a project" },
  webhook_events: { max: 100, of: "event types given to a webhook" },
  url_characters: { max: 2000, of: "characters in a webhook's address" },
  page_rows: { max: 1000, of: "rows in a page" },
  page_bytes: { max: 4 * MB, of: "bytes in a page" },
  result_bytes: { max: 6 * MB, of: "bytes in the result of a write" },
} as const;

/** Under the 60 seconds after which MCP clients give up on a call. */
export const LONGEST_WAIT_SECONDS = 50;

/** Coding clients cut a longer answer off, and the model then misses what its cursor skips. */
export const ANSWER_BYTES = 32_000;

/** What a rule may fill of that with rows. The rest is for the cursor, warnings and the notice. */
export const ANSWER_ROWS_BYTES = ANSWER_BYTES - 1500;

export type LimitName = keyof typeof limits;

/** Refuses `actual` if it is past the limit. `subject` names the argument at fault. */
export function enforceLimit(name: LimitName, actual: number, subject: string): void {
  if (actual > limits[name].max) throw limitExceeded(name, subject);
}

export function limitExceeded(name: LimitName, subject: string): MailError {
  const { max, of } = limits[name];
  return new MailError(
    "LIMIT_EXCEEDED",
    `${subject} is over the limit of ${max} ${of} (${name}). Make it smaller, or split it across calls.`,
    { limit: name, max },
  );
}

/** The longest that a reservation, delay, hold or place in line lasts. */
export const WEEK_SECONDS = 7 * 24 * 3600;
