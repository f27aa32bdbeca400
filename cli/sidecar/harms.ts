// The one rule for a command that would harm another session's work.
import { LRUCache } from "lru-cache";
import type { Presence } from "../../contract/agents.ts";
import { some, term } from "../../contract/brief.ts";
import { type Act, MOST_NOTICES, type WorkNotice } from "../../contract/edits.ts";
import type { Session } from "./session.ts";
import type { Tree } from "./tree.ts";

/** One thing of another's: a file, a commit, a stash, a branch or a worktree. */
export interface Harm {
  agent: string;
  presence: Presence;
  item: string;
}

/** What one git command would do to others' work. */
export interface Objection {
  tree: Tree;
  act: Act;
  /** The sentence that says what it would do. */
  problem: string;
  /** It may be empty, if the work is no session's. */
  harms: Harm[];
  /** What to do instead. */
  advice: readonly string[];
}

/** After this long, a warning has left the model's mind, and is given again. */
const WARNED_MS = 3_600_000;

const warnings = new WeakMap<Session, LRUCache<string, true>>();

function keysOf({ tree, act, problem, harms }: Objection): string[] {
  const each = harms.map(({ agent, item }) => `${tree.id} ${act} ${agent} ${item}`);
  return [`${tree.id} ${problem}`, ...each];
}

export function describe({ problem, harms, advice }: Omit<Objection, "tree" | "act">): string[] {
  const lines = Array.from(
    Map.groupBy(harms, ({ agent, presence }) => `${agent} (${presence})`),
    ([who, theirs]) => `  ${who}: ${some(theirs.map(({ item }) => term(item)))}`,
  );
  return [problem, ...lines.slice(0, 10), ...advice];
}

/** Refuses every time while an owner is working. Otherwise it refuses once, and lets a repeat go. */
export function refusalFor(session: Session, objections: readonly Objection[]): string | undefined {
  const warned = warnings.get(session) ?? new LRUCache({ ttl: WARNED_MS, ttlAutopurge: true });
  warnings.set(session, warned);
  const keys = objections.flatMap(keysOf);
  const harms = objections.flatMap(({ harms }) => harms);
  const working = new Set(
    harms.filter((each) => each.presence === "working").map(({ agent }) => agent),
  );
  if (working.size === 0 && keys.every((key) => warned.has(key))) return undefined;
  if (working.size === 0) for (const key of keys) warned.set(key, true);
  const ending =
    working.size > 0
      ? `It is refused for as long as ${some([...working])} is working. If you need it as it is, send mail to ask, or tell your user.`
      : `If your user wants just this, repeat the command, and it will go through.`;
  return [...objections.flatMap(describe), ending].join("\n");
}

/** The command is going ahead. The next one like it is refused once again. */
export function forgetWarnings(session: Session, objections: readonly Objection[]): void {
  for (const key of objections.flatMap(keysOf)) warnings.get(session)?.delete(key);
}

/** What to tell each owner, once the tool has run. */
export function noticesOf(act: Act, harms: readonly Omit<Harm, "presence">[]): WorkNotice[] {
  const notices = Array.from(
    Map.groupBy(harms, ({ agent }) => agent),
    ([agent, theirs]) => {
      const items = theirs.slice(0, 10).map(({ item }) => item);
      return { agent, act, items, more: theirs.length - items.length };
    },
  );
  return notices.slice(0, MOST_NOTICES);
}
