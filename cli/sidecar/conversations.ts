import { checkoutId } from "../checkout/id.ts";
import type { HookEvent } from "../clients/event.ts";
import { DIALECTS } from "../clients/index.ts";
import { openIn, recall, recallAll } from "../sessions/memory.ts";
import { factsOf } from "../system/processes.ts";
import { Conversation } from "./conversation.ts";
import type { Replies, Request, Requests } from "./link.ts";
import { Repeats } from "./repeats.ts";
import { ExpectedCalls } from "./tool-calls.ts";

/** One hook or bridge that is connected to the sidecar. */
export interface Peer {
  left: AbortSignal;
  /** Set for a bridge or a relay. */
  env?: NodeJS.ProcessEnv;
  hasTools?: boolean;
}

/** Finds the conversation that a hook or a tool call belongs to. A client may have several. */
export class Conversations {
  readonly #pid: number;
  /** By the client's id for each, least recently active first. */
  readonly #open = new Map<string, Conversation>();
  readonly #bridges = new Set<Peer>();
  readonly #endsWithBridge = new WeakMap<Conversation, Peer>();
  readonly #expected = new ExpectedCalls();
  readonly #repeats = new Repeats();
  #ending: Promise<unknown> = Promise.resolve();

  constructor(clientPid: number) {
    this.#pid = clientPid;
  }

  get inUse(): boolean {
    return this.#open.size + this.#bridges.size > 0;
  }

  /** Takes up the conversations of a sidecar that was killed. */
  revive(): void {
    for (const memory of recallAll(openIn(this.#pid)).reverse()) {
      const start = { ...memory.began, headless: memory.headless, env: process.env };
      const conversation = new Conversation({ ...start, ...this.#shared, moment: "idle" });
      this.#open.set(conversation.id, conversation);
      conversation.revive(memory);
    }
  }

  async answer(request: Request, peer: Peer): Promise<object> {
    // Settings are read from this process's environment, so it gathers what each peer was given.
    if ("env" in request) Object.assign(process.env, request.env);
    switch (request.kind) {
      case "hook":
        return this.#repeats.isRepeat(request) ? {} : this.#onHook(request, peer);
      case "call":
        return this.#onCall(request, peer);
      case "hello":
        peer.env = request.env;
        peer.hasTools = request.hasTools;
        this.#bridges.add(peer);
        peer.left.addEventListener("abort", () => this.#bridges.delete(peer));
        return {};
      case "renamed":
        for (const each of this.#open.values()) await each.find(request.sessionId)?.update({});
        return {};
    }
  }

  async endAll(): Promise<void> {
    for (const id of [...this.#open.keys()]) void this.#end(id);
    await this.#ending;
  }

  get #shared() {
    return { pid: this.#pid, expected: this.#expected };
  }

  get #latestFirst(): Conversation[] {
    return [...this.#open.values()].reverse();
  }

  /** The same event, as a sub-agent's, if it comes from one that looks like a conversation. */
  #unhide(event: HookEvent): HookEvent {
    const { client, conversationId: id, moment } = event;
    if (!DIALECTS[client].hidesSubagents || this.#open.has(id)) return event;
    const isNew = moment.endsWith("-tool") && !recall(client, id);
    // Its parent is most likely the conversation that called a tool last, to start it.
    const parent =
      this.#latestFirst.find((each) => each.hasSubagent(id)) ?? (isNew && this.#latestFirst[0]);
    if (!parent) return event;
    const ends = moment === "stop" || moment === "pause" || moment === "end";
    const as = { conversationId: parent.id, subagentId: id };
    return { ...event, ...as, moment: ends ? "subagent-stop" : moment };
  }

  async #onHook(request: Requests["hook"], peer: Peer): Promise<Replies["hook"]> {
    const event = this.#unhide(request.event);
    const { conversationId: id, moment } = event;
    if (moment === "end") {
      const conversation = this.#open.get(id);
      if (conversation && event.cause === "clear") conversation.cleared = true;
      else await this.#end(id);
      return {};
    }
    // These start nothing: they can come after the end.
    const isLate = moment === "idle" || moment === "pause" || moment === "subagent-stop";
    const conversation =
      this.#open.get(id) ?? (isLate ? undefined : this.#begin(event, request.env));
    if (!conversation) return {};
    this.#open.delete(id);
    this.#open.set(id, conversation);
    if (peer.env && !event.subagentId) this.#tie(conversation, peer);
    const hasBridge = this.#bridges.values().some(({ hasTools }) => hasTools);
    return conversation.answer(event, { left: peer.left, hasBridge });
  }

  async #onCall(call: Requests["call"], peer: Peer): Promise<Replies["call"]> {
    const open = this.#latestFirst;
    const caller = open.map((each) => each.callerOf(call)).find(Boolean);
    const session = caller ?? this.#expected.take(call);
    if (session) return { session: await session.header() };
    const threadless = call.threadId === undefined ? open : [];
    const likely = threadless.filter(
      (each) => !each.isIdle || each.dialect?.conversations === "several",
    );
    // A guess could send one chat's mail as another. With no session, the server asks for the name.
    if (likely.length > 1) return { session: undefined };
    // With no hooks, the bridge is all that there is of the conversation.
    const { root } = likely[0] ?? threadless[0] ?? this.#beginWithoutHooks(call, peer);
    return { session: await root.header() };
  }

  #begin(event: HookEvent, env: NodeJS.ProcessEnv = process.env): Conversation {
    const { client, conversationId: id } = event;
    const { isHeadless, waking } = DIALECTS[client];
    const headless = isHeadless(factsOf(this.#pid)?.commandLine ?? "", env);
    const canBeWoken = waking?.works(env, headless) ?? false;
    const before = this.#continuedBy(event);
    if (before) {
      this.#open.delete(before.id);
      this.#endsWithBridge.delete(before);
      before.continueAs(id, client, canBeWoken);
      return before;
    }
    const run = { env, headless, canBeWoken };
    const { startDir: folder, moment } = event;
    return new Conversation({ id, client, folder, moment, ...run, ...this.#shared });
  }

  /** The conversation that a new id carries on, as after /clear. */
  #continuedBy({ client, cause, startDir }: HookEvent): Conversation | undefined {
    const latestFirst = this.#latestFirst;
    const marked = latestFirst.find((each) => each.cleared || each.client === undefined);
    if (marked) return marked;
    // Some clients don't end the conversation that they clear.
    const isOnly = DIALECTS[client].conversations === "one" && cause !== "resume";
    if (cause !== "clear" && !isOnly) return undefined;
    const here = checkoutId(startDir);
    return latestFirst.find((each) => each.isIdle && checkoutId(each.folder) === here);
  }

  #beginWithoutHooks({ client, folder, threadId }: Requests["call"], peer: Peer): Conversation {
    const id = threadId ?? `process-${this.#pid}`;
    const env = peer.env ?? process.env;
    const start = { id, client, folder, env, headless: true, canBeWoken: false };
    const conversation = new Conversation({ ...start, ...this.#shared, moment: "start" });
    this.#open.set(id, conversation);
    this.#tie(conversation, peer);
    return conversation;
  }

  /** A client closes a conversation's bridge as it quits or is killed, so that shows at once. */
  #tie(conversation: Conversation, bridge: Peer): void {
    if (this.#endsWithBridge.get(conversation) === bridge) return;
    this.#endsWithBridge.set(conversation, bridge);
    bridge.left.addEventListener("abort", () => {
      const isStillTied = this.#endsWithBridge.get(conversation) === bridge;
      if (isStillTied && this.#open.get(conversation.id) === conversation) {
        void this.#end(conversation.id);
      }
    });
  }

  async #end(id: string): Promise<void> {
    this.#ending = Promise.allSettled([this.#ending, this.#open.get(id)?.end()]);
    this.#open.delete(id);
    await this.#ending;
  }
}
