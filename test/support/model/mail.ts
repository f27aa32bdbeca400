import { refuse } from "./refusal.ts";

export const THREADS = ["red", "blue"];

/** What inboxes should hold. Like the rest of the model, it shares no code with the server. */
export class MailModel {
  agents: string[];
  /** What agents sent. Notices use up ids too, but in no promised order, so they are kept apart. */
  messages = [];
  /** Ids, the first pinned first. */
  pins = new Set();
  #notices = [];
  #clock;

  constructor(clock, agents) {
    this.#clock = clock;
    this.agents = [...agents];
  }

  post(from, to, { subject, importance = "normal", hold_seconds = 0, thread_id, pinned, isDraft }) {
    const known = to.filter((name) => this.agents.includes(name));
    const held = to.filter((name) => !known.includes(name));
    if (held.length > 0 && !hold_seconds) refuse("RECIPIENT_NOT_FOUND");
    const message = {
      id: this.messages.length + this.#notices.length + 1,
      from,
      to,
      subject,
      thread_id,
      isDraft,
      importance,
      states: new Map(known.map((name) => [name, "delivered"])),
      held,
      lapsesAtMs: this.#clock.nowMs + hold_seconds * 1000,
    };
    this.messages.push(message);
    if (pinned) this.pin(message.id, true);
    return message;
  }

  pin(id, pinned) {
    if (pinned) this.pins.add(id);
    else this.pins.delete(id);
  }

  notify(agent, about, thread_id?) {
    this.#notices.push({ agent, about, thread_id });
  }

  sizeOf(thread) {
    return [...this.messages, ...this.#notices].filter(({ thread_id }) => thread_id === thread)
      .length;
  }

  search({ from, to, thread }) {
    return this.messages
      .filter((one) => one.from === from && one.to.includes(to) && one.thread_id === thread)
      .map(({ id }) => id);
  }

  register(name) {
    if (!this.agents.includes(name)) this.agents.push(name);
    for (const message of this.messages.filter(({ held }) => held.includes(name))) {
      message.held = message.held.filter((other) => other !== name);
      message.states.set(name, "delivered");
    }
  }

  mark(agent, id, state) {
    const { states } = this.messages.find((message) => message.id === id);
    if (!states.has(agent)) return false;
    if (states.get(agent) !== "acknowledged") states.set(agent, state);
    return true;
  }

  get deadlines() {
    return this.messages.filter(({ held }) => held.length > 0).map(({ lapsesAtMs }) => lapsesAtMs);
  }

  settle() {
    for (const message of this.messages) {
      if (message.held.length === 0 || message.lapsesAtMs > this.#clock.nowMs) continue;
      message.held = [];
      this.notify(message.from, "Not delivered", message.thread_id);
    }
  }

  inbox(agent) {
    return this.messages
      .filter(({ states }) => states.has(agent))
      .map(({ id, from, importance, states }) => ({
        id,
        from,
        importance,
        state: states.get(agent),
      }));
  }

  notices(agent) {
    return this.#notices.filter((notice) => notice.agent === agent).map(({ about }) => about);
  }
}
