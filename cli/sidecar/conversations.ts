import { checkoutId } from "../checkout/id.ts";
import type { HookEvent } from "../clients/event.ts";
import { type ClientName, DIALECTS } from "../clients/index.ts";
import { factsOf } from "../system/processes.ts";
import { Conversation } from "./conversation.ts";
import type { Replies, Request, Requests } from "./link.ts";

/** One hook or bridge that is connected to the sidecar. */
export interface Peer {
  left: AbortSignal;
  /** Set for a bridge. */
  env?: NodeJS.ProcessEnv;
}

/** Finds the conversation that a hook or a tool call belongs to. A client may have several. */
export class Conversations {
  readonly #pid: number;
  /** By the client's id for each, least recently active first. */
  readonly #open = new Map<string, Conversation>();
  readonly #bridges = new Set<Peer>();
  readonly #endsWithBridge = new WeakMap<Conversation, Peer>();
  #ending: Promise<unknown> = Promise.resolve();

  constructor(clientPid: number) {
    this.#pid = clientPid;
  }

  get inUse(): boolean {
    return this.#open.size + this.#bridges.size > 0;
  }

  async answer(request: Request, peer: Peer): Promise<object> {
    // Settings are read from this process's environment, so it gathers what each peer was given.
    if ("env" in request) Object.assign(process.env, request.env);
    switch (request.kind) {
      case "hook":
        return this.#onHook(request, peer);
      case "call":
        return this.#onCall(request, peer);
      case "hello":
        peer.env = request.env;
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

  async #onHook({ event, env }: Requests["hook"], peer: Peer): Promise<Replies["hook"]> {
    const { conversationId: id, moment } = event;
    if (moment === "end") {
      const conversation = this.#open.get(id);
      if (conversation && event.cause === "clear") conversation.cleared = true;
      else await this.#end(id);
      return {};
    }
    // These start nothing: they can come after the end.
    const isLate = moment === "idle" || moment === "pause" || moment === "subagent-stop";
    const conversation = this.#open.get(id) ?? (isLate ? undefined : this.#begin(event, env));
    if (!conversation) return {};
    this.#open.delete(id);
    this.#open.set(id, conversation);
    if (peer.env && !event.subagentId) this.#tie(conversation, peer);
    return conversation.answer(event, { left: peer.left, hasBridge: this.#bridges.size > 0 });
  }

  async #onCall(call: Requests["call"], peer: Peer): Promise<Replies["call"]> {
    const latestFirst = [...this.#open.values()].reverse();
    const caller = latestFirst.map((each) => each.callerOf(call)).find(Boolean);
    // With no hooks, the bridge is all that there is of the conversation.
    const conversation = call.threadId === undefined ? latestFirst[0] : undefined;
    const session = caller ?? (conversation ?? this.#beginWithoutHooks(call, peer)).root;
    return { session: await session.header() };
  }

  #begin(event: HookEvent, env: NodeJS.ProcessEnv = process.env): Conversation {
    const { client, conversationId: id } = event;
    const before = this.#continuedBy(event);
    if (before) {
      this.#open.delete(before.id);
      this.#endsWithBridge.delete(before);
      before.continueAs(id, client);
      return before;
    }
    const commandLine = factsOf(this.#pid)?.commandLine ?? "";
    // Only Claude Code's variable covers its SDK and the editors that run it.
    const attended = client === "claude" ? env.CLAUDE_CODE_SESSION_ATTENDED : undefined;
    const headless = attended ? attended !== "1" : !!DIALECTS[client].headless?.test(commandLine);
    const { startDir: folder, moment } = event;
    const isOrphan = event.cause === "clear" && this.#open.size === 0;
    const pid = this.#pid;
    return new Conversation({ id, client, folder, env, headless, pid, moment, isOrphan });
  }

  /** The conversation that a new id carries on, as after /clear. */
  #continuedBy({ client, cause, startDir }: HookEvent): Conversation | undefined {
    const latestFirst = [...this.#open.values()].reverse();
    const marked = latestFirst.find((each) => each.cleared || each.client === undefined);
    if (marked) return marked;
    // Codex leaves the old thread open, and Gemini CLI has only ever one conversation.
    if (cause !== "clear" && (client !== "gemini" || cause === "resume")) return undefined;
    const here = checkoutId(startDir);
    return latestFirst.find((each) => each.isIdle && checkoutId(each.folder) === here);
  }

  #beginWithoutHooks({ folder, threadId }: Requests["call"], peer: Peer): Conversation {
    const client: ClientName | undefined = threadId === undefined ? undefined : "codex";
    const id = threadId ?? `process-${this.#pid}`;
    const env = peer.env ?? process.env;
    const start = { id, client, folder, env, headless: true, pid: this.#pid };
    const conversation = new Conversation({ ...start, moment: "start" });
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
