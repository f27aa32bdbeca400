import { nameKey } from "../../../contract/access.ts";
import type { Summary } from "../../../contract/mail-views.ts";
import { shortened } from "../../../contract/text.ts";

const ITEMS_IN_A_LIST = 10;
const CHARACTERS_IN_AN_ITEM = 300;
const NAMES_COUNTED = 1000;

// Each pattern is anchored, bounded, or stops at its own first character, so a scan is linear.
const LINE = /\S[^\r\n]*/g;
const BULLET = /^[-*+]\s+(?:\[([ xX])\](?:\s+|$))?/;
const NUMBERED = /^\d{1,9}[.)]\s/;
const ACTION = /\b(?:TODO|NEXT|ACTION|FIXME|BLOCKED)\b/;
const MENTION = /(?<![\w@])@([A-Za-z0-9](?:[\w.-]{0,62}[A-Za-z0-9])?)/g;
const CODE_SPAN = /`([^`]*)`/g;
const PATH_LIKE = /\/|\w\.[A-Za-z]\w{0,7}(?::\d{1,7})?$/;

function keep(list: Set<string>, item: string): void {
  if (list.size < ITEMS_IN_A_LIST && item !== "") list.add(shortened(item, CHARACTERS_IN_AN_ITEM));
}

/** Gathers what stands out in Markdown bodies. It only quotes, and keeps the first of each list. */
export class Extract {
  readonly #senders = new Set<string>();
  readonly #points = new Set<string>();
  readonly #actions = new Set<string>();
  readonly #paths = new Set<string>();
  readonly #mentions = new Map<string, { name: string; count: number }>();
  #messages = 0;
  #open = 0;
  #done = 0;

  add(sender: string, body: string): void {
    this.#messages += 1;
    this.#senders.add(sender);
    for (const [line] of body.matchAll(LINE)) this.#addLine(line.trimEnd());
    for (const [, name = ""] of body.matchAll(MENTION)) this.#addMention(name);
  }

  get summary(): Summary {
    const mentions = [...this.#mentions.values()].sort((a, b) => b.count - a.count);
    return {
      participants: [...this.#senders].sort(),
      key_points: [...this.#points],
      action_items: [...this.#actions],
      total_messages: this.#messages,
      open_actions: this.#open,
      done_actions: this.#done,
      mentions: mentions.slice(0, ITEMS_IN_A_LIST),
      code_references: this.#paths.size > 0 ? [...this.#paths] : undefined,
    };
  }

  #addLine(line: string): void {
    const [marker, box] = BULLET.exec(line) ?? [];
    if (marker || NUMBERED.test(line)) keep(this.#points, line.slice(marker?.length));
    if (box === " ") this.#open += 1;
    else if (box) this.#done += 1;
    if (box || ACTION.test(line)) keep(this.#actions, line);
    if (!line.includes("`")) return;
    for (const [, span = ""] of line.matchAll(CODE_SPAN)) {
      if (!/\s/.test(span) && PATH_LIKE.test(span)) keep(this.#paths, span);
    }
  }

  #addMention(name: string): void {
    const known = this.#mentions.get(nameKey(name));
    if (known) known.count += 1;
    else if (this.#mentions.size < NAMES_COUNTED)
      this.#mentions.set(nameKey(name), { name, count: 1 });
  }
}
