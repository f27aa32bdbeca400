import type { Arguments } from "../../contract/call.ts";
import { type LimitName, limits } from "../../contract/limits.ts";

/** Calls an operation in one project, as an admin. The project starts with `ada` and `bo`. */
type Caller = (operation: string, args: Arguments) => Promise<unknown>;

interface Attempt {
  operation: string;
  args(): Arguments;
  /** The limit that refuses it as too costly. Without one it succeeds. */
  refusedBy?: LimitName;
}

/** A project in a state that makes calls costly, and the costliest legal calls, to make in order. */
export interface WorstCase {
  prepare(call: Caller): Promise<void>;
  attempts: Record<string, Attempt>;
}

const PATHS = limits.paths.max;
const BODY = limits.body_bytes.max;
const ADA = { agent_name: "ada" };

export function times<Item>(length: number, item: (index: number) => Item): Item[] {
  return Array.from({ length }, (_, index) => item(index));
}

function attempt(operation: string, args: Attempt["args"], refusedBy?: LimitName): Attempt {
  return { operation, args, refusedBy };
}

function reserving(path: (index: number) => string, refusedBy?: LimitName): Attempt {
  const args = () => ({ agent_name: "bo", paths: times(PATHS, path) });
  return attempt("file_reservation_paths", args, refusedBy);
}

function searching(query: string, refusedBy?: LimitName): Attempt {
  return attempt("search_messages", () => ({ query, limit: 1000 }), refusedBy);
}

function draft(fields: Arguments): Arguments {
  return { sender_name: "ada", to: ["bo"], subject: "Subject", body_md: "Body", ...fields };
}

function batch(size: number, fields: () => Arguments, refusedBy?: LimitName): Attempt {
  const args = () => ({ messages: times(size, () => draft(fields())) });
  return attempt("send_message_batch", args, refusedBy);
}

async function hold(
  call: Caller,
  calls: number,
  size: number,
  path: (at: number) => string,
  reason = "",
) {
  for (let done = 0; done < calls; done += 1) {
    const paths = times(size, (index) => path(done * size + index));
    await call("file_reservation_paths", { ...ADA, paths, reason });
  }
}

/** Sends a page's worth of one body, in one thread. */
async function fill(call: Caller, thread_id: string, body_md: string): Promise<void> {
  for (let sent = 0; sent < 16; sent += 1)
    await call("send_message", draft({ thread_id, body_md }));
}

const HAND_OVER = attempt(
  "transfer_file_reservations",
  () => ({ ...ADA, to_agent: "bo" }),
  "overlap_steps",
);
const crowd = times(limits.recipients.max - 1, (index) => `agent-${index}-`.padEnd(64, "x"));
const braces = (index: number) => `${index}/${"{a,b}".repeat(6)}${"/x*y".repeat(118)}`;
/** Normalizing has to sort these two accents, and does so by insertion. */
const ACCENTS = `a${"\u0301".repeat(BODY / 4 - 4)}${"\u0316".repeat(BODY / 4 - 4)} zalgo`;
const twoLetters = (index: number) => (36 + index).toString(36);
const fanOut = Object.fromEntries(
  times(14, (at) => [
    at,
    at < 13 ? { allOf: times(9, () => ({ $ref: `#/$defs/${at + 1}` })) } : {},
  ]),
);

async function gather(call: Caller): Promise<void> {
  for (const name of crowd) await call("register_agent", { name, program: "-", model: "-" });
}

function broadcasts(count: number, refusedBy?: LimitName): Attempt {
  return batch(count, () => ({ to: undefined, broadcast: true }), refusedBy);
}

function typed(name: string, v: unknown, refusedBy?: LimitName): Attempt {
  return attempt("send_message", () => draft({ message_type: name, payload: { v } }), refusedBy);
}

export const worstCases: Record<string, WorstCase> = {
  "10,000 reservations": {
    prepare: (call) => hold(call, 10, PATHS, (at) => `src/${at % 100}/file-${at}.ts`),
    attempts: {
      "1,000 wildcard paths that meet none": reserving((at) => `**/*x${at}*/**`, "overlap_steps"),
      "1,000 wildcard paths that meet all": reserving((at) => `**/{*,${at}}.ts`, "overlap_steps"),
      "1,000 wildcard paths elsewhere": reserving((at) => `lib/${at}/**/*.ts`),
      "1,000 paths of 64 alternatives": reserving(braces, "overlap_steps"),
    },
  },
  "one agent with 20,000 reservations": {
    prepare: (call) => hold(call, 20, PATHS, (at) => `src/${at}.ts`),
    attempts: {
      "renew all": attempt("renew_file_reservations", () => ADA),
      "hand all over": HAND_OVER,
      "release all": attempt("release_file_reservations", () => ADA),
    },
  },
  "3,000 reservations": {
    prepare: (call) => hold(call, 3, PATHS, (at) => `src/${at}.ts`),
    attempts: { "hand all over": { ...HAND_OVER, refusedBy: undefined } },
  },
  "2,000 reservations with the longest reasons": {
    prepare: (call) => hold(call, 2, PATHS, String, "漢".repeat(limits.note_characters.max)),
    attempts: {
      "release all": attempt("release_file_reservations", () => ADA, "held_bytes"),
      "release 1,000": attempt("release_file_reservations", () => ({
        ...ADA,
        paths: times(PATHS, String),
      })),
    },
  },
  "600 reservations of 64 alternatives": {
    prepare: (call) => hold(call, 30, 20, braces),
    attempts: { "hand all over": HAND_OVER },
  },
  "costly schemas": {
    async prepare(call) {
      const define = (name: string, v: unknown, $defs = {}) =>
        call("define_message_type", { name, schema: { properties: { v }, $defs } });
      await define("fan", { $ref: "#/$defs/0" }, fanOut);
      await define("pattern", { pattern: "(.*a){500}b" });
      await define("unique", { allOf: times(1000, () => ({ uniqueItems: true })) });
    },
    attempts: {
      "define the largest patterns": attempt("define_message_type", () => ({
        name: "large",
        schema: { allOf: times(15, (at) => ({ pattern: `${at}[a-z]{999}` })) },
      })),
      "references that fan out": typed("fan", 1, "schema_steps"),
      "a pattern of many states": typed("pattern", "a".repeat(BODY - 8), "schema_steps"),
      "that pattern within the budget": typed("pattern", `${"a".repeat(1000)}b`),
      "uniqueItems 1,000 times": typed("unique", times(40_000, Number), "schema_steps"),
    },
  },
  "pages of the largest bodies": {
    async prepare(call) {
      await fill(call, "same", `${"a ".repeat(BODY / 2 - 1)}b`);
      await fill(call, "varied", times(BODY / 4, (at) => `${twoLetters(at % 330)} `).join(""));
      await fill(call, "cyrillic", `${"й".repeat(BODY / 2 - 4)} needle`);
      await fill(call, "emoji", `${"©".repeat(BODY / 2 - 4)} emoji`);
      await fill(call, "list", "- `@c`\n".repeat(BODY / 8));
    },
    attempts: {
      "one word 500 times": searching("a ".repeat(500)),
      "a phrase of one word 498 times": searching(`"${"a ".repeat(498)}b"`, "query_repeats"),
      "a phrase of one word 32 times": searching(`"${"a ".repeat(32)}b"`),
      "one word in 32 alternatives": searching(times(32, (at) => `a (b OR x${at})`).join(" OR ")),
      "a phrase of emoji": searching(`"${"© ".repeat(32)}emoji"`),
      "128 alternatives, ranked": searching(["a", ...times(127, twoLetters)].join(" OR ")),
      "330 words": searching(times(330, twoLetters).join(" ")),
      "330 words near each other": searching(`NEAR(${times(330, twoLetters).join(" ")}, 99)`),
      "snippets of Cyrillic": searching("needle"),
      "a page of bodies": attempt("get_thread", () => ({ thread_id: "same", limit: 1000 })),
      "a summary of lists": attempt("summarize_thread", () => ({ thread_id: "list" })),
    },
  },
  "an empty project": {
    async prepare() {},
    attempts: {
      "a batch of 4 MB of one-letter words": batch(15, () => ({ body_md: "a ".repeat(BODY / 2) })),
      "a batch of 4 MB of JSON": batch(15, () => ({ payload: { v: times(87_000, () => []) } })),
      "a batch of 4 MB of numbers": batch(15, () => ({
        payload: { v: [...times(131_000, () => 0), 1e21, 1e15] },
      })),
      "a batch that repeats a recipient": batch(
        100,
        () => ({ to: times(1000, () => "bo") }),
        "batch_recipients",
      ),
      "a batch of 4 MB of Cyrillic": batch(15, () => ({ body_md: "й ".repeat(BODY / 3) })),
      "a body of accents": attempt("send_message", () => draft({ body_md: ACCENTS })),
      "a snippet of accents": searching("zalgo"),
    },
  },
  "10,000 messages held for one agent": {
    async prepare(call) {
      const messages = times(100, () => draft({ to: ["late"], hold_seconds: 3600 }));
      for (let sent = 0; sent < 100; sent += 1) await call("send_message_batch", { messages });
    },
    attempts: {
      "register it": attempt("register_agent", () => ({ name: "late", program: "-", model: "-" })),
      "purge them": attempt("purge_old_messages", () => ({ max_age_days: 0, dry_run: false })),
    },
  },
  "a message with 2,000 replies": {
    async prepare(call) {
      await call("send_message", draft({}));
      for (let sent = 0; sent < 2000; sent += 1)
        await call("reply_message", { sender_name: "bo", message_id: 1, body_md: "Reply" });
    },
    attempts: { "redact it": attempt("redact_message", () => ({ message_id: 1 })) },
  },
  "1,000 agents that take no mail": {
    async prepare(call) {
      await gather(call);
      for (const agent_name of crowd)
        await call("set_contact_policy", { agent_name, policy: "block_all" });
    },
    attempts: { "100 broadcasts": broadcasts(100, "batch_recipients") },
  },
  "1,000 agents": {
    prepare: gather,
    attempts: {
      "10 broadcasts": broadcasts(10),
      "100 broadcasts": broadcasts(100, "batch_recipients"),
      "100 messages to 100 each": batch(100, () => ({ to: crowd.slice(0, 100) })),
      "a page of them": attempt("fetch_outbox", () => ({ ...ADA, limit: 1000 })),
      "a page of their events": attempt("list_events", () => ({ after: 1000, limit: 1000 })),
      "replies from all": attempt("collect_replies", () => ({
        ...ADA,
        message_ids: times(10, (at) => at + 1),
      })),
    },
  },
};
