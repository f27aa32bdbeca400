import { nearNames } from "../../common/suggest.ts";

/** Words that models bring from other tools, and the arguments that each may stand for. */
const OTHER_WORDS: readonly (readonly [RegExp, ...string[]])[] = [
  [/^(priority|urgency|severity)$/, "importance"],
  [/^(message|text|content|result|output|reply)$/, "body_md"],
  [/^(recipients?|to_agents?)$/, "to"],
  [/^title$/, "subject"],
  [/^(data|json)$/, "payload"],
  [/^(files?|file_paths?|patterns?|globs?)$/, "paths", "file_reservation_paths"],
  [/^(timeout|timeout_seconds)$/, "wait_seconds"],
  [/^(ttl|duration)$/, "ttl_seconds", "extend_seconds", "lease_seconds"],
  [/^(id|reply_to|in_reply_to)$/, "message_id", "task_id", "claim_id"],
  [/^ids$/, "message_ids", "file_reservation_ids"],
  [/^(after|dependencies|blocked_by)$/, "after_id", "depends_on"],
  [/^(q|search)$/, "query"],
  [/^(max|count|max_results)$/, "limit"],
  [/^task_id$/, "claim_id", "message_ids"],
  [/^task$/, "task_description", "task_id"],
];

/** The argument that an unknown one was meant to be. A wrong guess would be worse than none. */
export function intendedName(typed: string, known: readonly string[]): string | undefined {
  const snakeCase = typed
    .slice(0, 128)
    .replace(/(?<=[a-z])[A-Z]/g, "_$&")
    .toLowerCase();
  const [, ...meanings] = OTHER_WORDS.find(([words]) => words.test(snakeCase)) ?? [];
  if (meanings.length > 0) return meanings.find((name) => known.includes(name));
  // A unit alone makes two names look alike: delay_seconds is no slip for hold_seconds.
  const stems = new Map(known.map((name) => [withoutUnit(name), name]));
  const [nearest] = nearNames(withoutUnit(snakeCase), stems.keys());
  return nearest && stems.get(nearest);
}

function withoutUnit(name: string): string {
  return name.replace(/_(seconds|id|only)$/, "");
}
