import { existsSync } from "node:fs";
import { isRefusal } from "../../client/error.ts";
import type { Briefing } from "../../contract/sessions.ts";
import type { Dialect } from "../clients/dialect.ts";
import { effectOf } from "../clients/effects.ts";
import type { HookEvent } from "../clients/event.ts";
import { type ClientName, DIALECTS } from "../clients/index.ts";
import type { Moment } from "../clients/moments.ts";
import type { Connection } from "../connection/connect.ts";
import { targetWithCheck } from "../landing/target.ts";
import {
  type Beginning,
  forget,
  type Memory,
  openIn,
  recall,
  remember,
} from "../sessions/memory.ts";
import { variable } from "../system/environment.ts";
import { CliError } from "../system/exit.ts";
import { logFailure, logged } from "../system/log.ts";
import { pidSpace } from "../system/processes.ts";
import type { Replies, Requests } from "./link.ts";
import { chooseName, forgetName, leaveName, type Starting } from "./naming.ts";
import { type Home, type Opening, Session } from "./session.ts";
import { actorOf, type ExpectedCalls, isWork } from "./tool-calls.ts";
import { Tools } from "./tools.ts";
import { Trees } from "./trees.ts";
import { Turns } from "./turns.ts";
import { Uplink } from "./uplink.ts";
import { awayNote, briefingNote, failedCheckNote, forModel, landingNote } from "./wording.ts";

interface Start extends Beginning, Omit<Starting, "client"> {
  /** The client's process. */
  pid: number;
  expected: ExpectedCalls;
  /** When the sidecar first heard of it. */
  moment: Moment;
}

interface Caller {
  /** Aborts if the hook's process goes away. */
  left: AbortSignal;
  hasBridge: boolean;
}

/** One conversation of a coding agent, with its sub-agents. It answers each of their hooks. */
export class Conversation implements Home {
  id: string;
  client: ClientName | undefined;
  canBeWoken: boolean;
  readonly folder: string;
  /** The person has typed /clear, and the next new id carries this conversation on. */
  cleared = false;
  readonly root: Session = new Session(this);
  readonly uplink: Uplink;
  readonly #start: Start;
  /** Where it is remembered while it is open. */
  readonly #openIn: string;
  /** By the client's id for each. */
  readonly #subagents = new Map<string, Session>();
  /** A client can set one of these to work again. */
  readonly #finished = new Map<string, Session>();
  readonly #turns = new Turns(this.root);
  readonly #trees: Trees;
  readonly #tools: Tools;
  /** The checks that the person has been told could not run. */
  readonly #failedChecks = new Set<string>();
  #top: string | undefined;
  #model: string | undefined;
  #leftAs: string | undefined;
  /** Looked up with each briefing, until the model has been told. */
  #landingTarget: Promise<string | undefined> | undefined;
  #needsBriefing = false;
  #alert: string | undefined;
  #dismissWaker: (() => void) | undefined;
  #clearing: Promise<void> | undefined;
  #ended = false;

  constructor(start: Start) {
    this.#start = start;
    this.id = start.id;
    this.client = start.client;
    this.canBeWoken = start.canBeWoken;
    this.folder = start.folder;
    this.#openIn = openIn(start.pid);
    this.#trees = new Trees(this.root, start.folder);
    this.#tools = new Tools(this.#trees, start.env);
    this.uplink = new Uplink({
      folder: start.folder,
      project: variable("AGENT_MAIL_PROJECT", start.env),
      mayCreate: start.moment === "start" || !recall(this.#kind, start.id),
      open: async (connection, options) => {
        await this.#trees.connected(connection.files);
        await this.root.open(connection, options).catch((error) => {
          const { gitDir, path } = connection.checkout;
          if (gitDir || connection.project !== path || !isRefusal(error, "NOT_FOUND")) throw error;
          throw new CliError(`${path} is not a git checkout, and Agent Mail needs one.`);
        });
        return this.root.id;
      },
      onConnected: () => {
        this.#alert = undefined;
        return this.#catchUp();
      },
      onNews: (id) => {
        for (const each of this.#sessions) each.mayHaveNews ||= id === undefined || id === each.id;
        this.#turns.considerWaking();
      },
      onAway: (reason) => {
        this.#alert = awayNote(reason);
      },
    });
  }

  get isIdle(): boolean {
    return this.root.state === "idle";
  }

  get dialect(): Dialect | undefined {
    return this.client && DIALECTS[this.client];
  }

  hasSubagent(id: string): boolean {
    return this.#subagents.has(id) || this.#finished.has(id);
  }

  find(sessionId: string): Session | undefined {
    return this.#sessions.find(({ id }) => id === sessionId);
  }

  /** The session that made a call to the bridge, if the client's ids show that it is one of ours. */
  callerOf({ threadId, toolId }: Requests["call"]): Session | undefined {
    if (threadId === undefined) return this.#tools.sessionOf(toolId);
    return threadId === this.id ? this.root : this.#subagents.get(threadId);
  }

  continueAs(id: string, client: ClientName, canBeWoken: boolean): void {
    forget(this.#openIn, this.id);
    this.id = id;
    this.client = client;
    this.canBeWoken = canBeWoken;
    this.cleared = false;
    this.#needsBriefing = true;
    this.#clearing = this.#turns.cleared().catch(logged("Clearing a conversation"));
    this.onChanged();
  }

  /** Goes on as the same session, so that its place in line and its tasks stay its own. */
  revive({ id, state }: Memory): void {
    this.root.id = id;
    this.root.state = state;
    void this.uplink.ready().then(() => this.#awaitNews());
  }

  async answer(event: HookEvent, caller: Caller): Promise<Replies["hook"]> {
    const { moment, subagentId } = event;
    const dialect = DIALECTS[event.client];
    if (!subagentId) this.#model = event.model ?? this.#model;
    await this.#clearing;
    if (moment === "idle") return { wake: await this.#untilWoken(caller) };
    const { state } = this.root;
    const output = await (subagentId && moment === "subagent-stop"
      ? this.#finish(subagentId)
      : this.#respond(await this.#sessionFor(event), event, caller));
    if (this.root.state !== state) this.onChanged();
    const alert = moment === "pause" || moment === "compact" ? undefined : this.#alert;
    if (alert === undefined) return { output };
    this.#alert = undefined;
    return { output: { ...output, ...dialect.alert(alert) } };
  }

  async end(): Promise<void> {
    this.#ended = true;
    this.#dismissWaker?.();
    this.#turns.wakeWith(undefined);
    this.onChanged();
    if (this.uplink.isConnected) await this.#settle(this.root);
    const wasUnused = await this.root.end();
    // It must not hide a name that was left here before it.
    if (wasUnused && this.#top && this.#leftAs) forgetName(this.#kind, this.#top, this.#leftAs);
    this.uplink.close();
    for (const tree of this.#trees.all()) tree.close();
  }

  openingOf(session: Session, { checkout }: Connection): Opening {
    if (!session.top || !existsSync(session.top)) session.top = checkout.path;
    const tree = this.#trees.of({ top: session.top, tree: session.top });
    this.#top = checkout.path;
    const program = this.dialect?.program ?? "mcp";
    const served =
      session === this.root ? variable("AGENT_MAIL_QUEUES", this.#start.env) : undefined;
    const queues = served?.split(/[\s,]+/).filter(Boolean);
    const facts = { program, model: this.#model, checkout: tree.id, branch: tree.branch, queues };
    if (session !== this.root) return facts;
    const subagent_ids = Array.from(this.#subagents.values(), ({ id }) => id);
    if (session.names) return { ...facts, subagent_ids };
    const starting = { ...this.#start, id: this.id, client: this.#kind };
    const { wish, memory } = chooseName(starting, checkout.path);
    session.reclaims = memory?.also ?? [];
    if (wish.name_is === "its own") session.told = memory?.told ?? {};
    return { ...facts, subagent_ids, ...wish };
  }

  onOpened(session: Session, briefing: Briefing, remarks: string[]): void {
    session.notes.push(briefingNote(briefing, remarks));
    if (session !== this.root) return;
    this.#needsBriefing = false;
    this.#landingTarget = this.#top
      ? targetWithCheck(this.#top).catch(
          (error: unknown) => void this.checkFailed("Looking for a landing check", error),
        )
      : undefined;
  }

  checkFailed(what: string, error: unknown): void {
    logFailure(what, error);
    if (this.#failedChecks.has(what)) return;
    this.#failedChecks.add(what);
    this.#alert = [this.#alert, failedCheckNote(what, error)].filter(Boolean).join("\n");
  }

  onChanged(): void {
    const memory = this.#memoryOf(this.root, this.#sessions);
    if (!memory || !this.#top) return;
    try {
      remember(this.#kind, this.id, memory);
      leaveName(this.#kind, this.#top, memory, this.#leftAs);
      this.#leftAs = memory.agent;
      if (this.#ended) forget(this.#openIn, this.id);
      else remember(this.#openIn, this.id, memory);
      // Some clients give a sub-agent's commands the sub-agent's own id.
      for (const [id, session] of this.#subagents) {
        const own = this.#memoryOf(session, [session, this.root]);
        if (own) remember(this.#kind, id, own);
      }
    } catch (error) {
      this.checkFailed("Saving the session's name", error);
    }
  }

  get #kind(): string {
    return this.client ?? "mcp";
  }

  get #sessions(): Session[] {
    return [this.root, ...this.#subagents.values()];
  }

  #memoryOf({ knownAs, names, told, state }: Session, family: Session[]): Memory | undefined {
    if (!knownAs || !names) return undefined;
    const { env, pid, headless } = this.#start;
    const owners = family.flatMap(({ names }) => (names ? [names.agent, ...names.also] : []));
    const chosen = variable("AGENT_NAME", env);
    const process = { pid: this.#ended ? undefined : pid, pidSpace: pidSpace(), headless };
    const { id, client, folder, canBeWoken } = this;
    const began = { id, client, folder, canBeWoken };
    return { ...knownAs, also: names.also, owners, chosen, told, state, began, ...process };
  }

  async #sessionFor({ subagentId }: HookEvent): Promise<Session> {
    if (!subagentId) return this.root;
    const resumed = this.#finished.get(subagentId);
    const session = this.#subagents.get(subagentId) ?? resumed ?? this.#newSubagent(subagentId);
    this.#subagents.set(subagentId, session);
    if (this.#finished.delete(subagentId)) await resumed?.brief();
    return session;
  }

  /** One that began under a sidecar that was killed goes on as the same session, with its edits. */
  #newSubagent(subagentId: string): Session {
    const session = new Session(this, this.root);
    const had = recall(this.#kind, subagentId);
    if (had?.pid === this.#start.pid && had.began.id === this.id) session.id = had.id;
    return session;
  }

  async #respond(session: Session, event: HookEvent, caller: Caller): Promise<object | undefined> {
    const dialect = DIALECTS[event.client];
    const { moment } = event;
    const isHeard = !dialect.unheard.includes(moment);
    this.#start.expected.note(session, event);
    if (moment === "compact" || (moment === "start" && session.names)) this.#needsBriefing = true;
    if (moment === "compact" || moment === "subagent-stop") return undefined;
    // Some clients pass a sub-agent its task as a prompt, which is not the person's.
    if (moment.endsWith("start") || (moment === "prompt" && session !== this.root)) {
      await session.header();
      return isHeard ? this.#inform(session, event, caller) : undefined;
    }
    await this.#trees.follow(session, event.cwd).catch(logged("Following a session's folder"));
    if (moment === "stop" || moment === "pause") {
      const words = await this.#stop(session, event, caller);
      return words === undefined ? undefined : dialect.resume(words);
    }
    if (moment === "prompt") {
      this.#dismissWaker?.();
      await this.#turns.prompted(event.prompt, await this.#trees.branchAt(event.cwd));
      if (!isHeard) return undefined;
      return this.#inform(session, event, caller);
    }
    if (isWork(event)) this.#turns.worked();
    if (session.state === "idle") await session.update({ state: "working" });
    // Some clients name a tool only before it runs, and its agent may exist only afterwards.
    if (!caller.hasBridge) session.actingAs = actorOf(event) ?? session.actingAs;
    if (moment === "before-tool") {
      if (effectOf(event).isUnreadable) {
        this.checkFailed(`Checking ${event.tool}`, "We can't tell which files this tool changes.");
      }
      const verdict = await this.#tools.before(session, event);
      if (!verdict) return undefined;
      if ("refusal" in verdict) return dialect.refuse(forModel(verdict.refusal));
      session.notes.push(verdict.warning);
      return undefined;
    }
    await this.#tools.after(session, event);
    const agent_name = session.actingAs;
    session.actingAs = undefined;
    if (agent_name && agent_name !== session.names?.agent) await session.adopt(agent_name);
    return this.#inform(session, event, caller);
  }

  /** Passes on the briefing if one is due, the notes that have gathered, and any news. */
  async #inform(session: Session, event: HookEvent, { left }: Caller): Promise<object | undefined> {
    if (this.#needsBriefing && session === this.root) await session.brief();
    if (session === this.root && this.#landingTarget) await this.#mentionLanding();
    const { moment } = event;
    const news = moment.endsWith("start")
      ? undefined
      : await this.#turns.news(session, left, moment === "prompt");
    if (left.aborted) return undefined;
    const notes = [...session.notes.splice(0), news].filter(Boolean).join("\n");
    return notes ? DIALECTS[event.client].inform(forModel(notes), event.name) : undefined;
  }

  async #mentionLanding(): Promise<void> {
    const finding = this.#landingTarget;
    this.#landingTarget = undefined;
    const target = await finding;
    if (target) this.root.notes.push(landingNote(target));
  }

  /** Gives the words for another turn, or else leaves the session idle. */
  async #stop(session: Session, event: HookEvent, { left }: Caller): Promise<string | undefined> {
    await this.#settle(session);
    if (session !== this.root) return undefined;
    // Nothing else may say that these have ended.
    for (const id of this.dialect?.hidesSubagents ? this.#subagents.keys() : [])
      await this.#finish(id);
    const words =
      event.moment === "stop" ? await this.#turns.nextTurn(() => !left.aborted) : undefined;
    if (words !== undefined) return words;
    const branch = await this.#trees.branchAt(event.cwd);
    // One that can't be woken steps out of the line, so that nobody waits for it to use its turn.
    const prompted = !this.canBeWoken;
    if (session.state !== "idle") await session.update({ state: "idle", branch, prompted });
    // Someone who has just interrupted a turn does not want another to start by itself.
    if (event.moment !== "pause") this.#awaitNews();
    return undefined;
  }

  #awaitNews(): void {
    const wake = this.canBeWoken && this.isIdle && this.dialect?.waking?.wake;
    if (wake) this.#turns.wakeWith((words) => wake(this.id, words));
    else this.#turns.considerWaking();
  }

  /** The session's tools have all ended. */
  async #settle(session: Session): Promise<void> {
    await this.#tools.after(session);
    await Promise.all(this.#trees.all().map((tree) => tree.scanned()));
  }

  async #finish(subagentId: string): Promise<undefined> {
    const session = this.#subagents.get(subagentId);
    if (!session) return undefined;
    await this.#settle(session);
    this.#subagents.delete(subagentId);
    this.#finished.set(subagentId, session);
    await session.end();
    // Its name, with its files and its mail, is now the parent's to look after.
    await this.root.update({});
    return undefined;
  }

  /** The client keeps this hook waiting in the background, and starts a turn if it says anything. */
  #untilWoken({ left }: Caller): Promise<string | undefined> {
    this.#dismissWaker?.();
    if (!this.canBeWoken || this.dialect?.waking?.wake) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const dismiss = (): void => {
        if (this.#dismissWaker !== dismiss) return;
        this.#dismissWaker = undefined;
        this.#turns.wakeWith(undefined);
        resolve(undefined);
      };
      this.#dismissWaker = dismiss;
      left.addEventListener("abort", dismiss);
      this.#turns.wakeWith(async (words) => resolve(words));
    });
  }

  /** Ends the edits that were committed while nobody was there, and reports those made meanwhile. */
  async #catchUp(): Promise<void> {
    for (const tree of this.#trees.all().filter(({ isGit }) => isGit)) {
      tree.changes?.reconnected();
      await this.#trees.editsIn(tree, this.root);
      tree.scanSoon();
    }
  }
}
