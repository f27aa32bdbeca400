import { hash } from "node:crypto";
import type { Requests } from "./link.ts";

/** A client runs all the hooks of one event within this time. */
const WINDOW_MS = 60_000;

/**
 * A repository may still have the hooks that an earlier `init` committed, besides the person's own.
 * Each event then arrives twice, in either order. Either set can also be missing or untrusted, so
 * neither is preferred: the first to arrive is answered.
 */
export class Repeats {
  #unpaired: { key: string; gated: boolean; atMs: number }[] = [];

  /** Whether the other set of hooks has already brought this event. */
  isRepeat({ event, gated }: Requests["hook"]): boolean {
    const { conversationId, subagentId, moment, name, cause, prompt, tool, toolId } = event;
    const what = [moment, name, cause, prompt, tool, toolId ?? event.toolInput];
    const key = hash("sha256", JSON.stringify([conversationId, subagentId, ...what]));
    const recent = this.#unpaired.filter(({ atMs }) => Date.now() - atMs < WINDOW_MS);
    const first = recent.find((each) => each.key === key && each.gated !== gated);
    this.#unpaired = first
      ? recent.filter((each) => each !== first)
      : [...recent, { key, gated, atMs: Date.now() }];
    return first !== undefined;
  }
}
