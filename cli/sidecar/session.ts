import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { isRefusal } from "../../client/error.ts";
import type { Arguments } from "../../client/index.ts";
import type { SessionHeader } from "../../contract/call.ts";
import type { News } from "../../contract/news.ts";
import type { Briefing, SessionNames } from "../../contract/sessions.ts";
import type { Connection } from "../connection/connect.ts";
import { logged } from "../system/log.ts";
import type { Uplink } from "./uplink.ts";

type Options = { signal: AbortSignal };
export type Opening = Omit<Arguments<"open_session">, "session_id" | "state" | "parent_id">;
type Update = Omit<Arguments<"update_session">, "session_id">;
type NewsAsked = Pick<Arguments<"take_news">, "only" | "starts_turn">;
type Call<Result, More = unknown> = (
  connection: Connection,
  own: { session_id: string } & More,
  options: Options,
) => Promise<Result>;

/** What a session needs of its conversation. */
export interface Home {
  uplink: Uplink;
  /** News can start a turn once the conversation is idle. */
  canBeWoken: boolean;
  /** The facts to open it with, apart from a name that it already has. */
  openingOf(session: Session, connection: Connection): Opening;
  onOpened(session: Session, briefing: Briefing, warnings: string[]): void;
  /** Logs that a check could not run, and tells the person, once for each kind of check. */
  checkFailed(what: string, error: unknown): void;
  /** Its names, or what it was told, have changed. */
  onChanged(): void;
}

/** An agent at work, as the server knows it: a conversation's own, or one of its sub-agents. */
export class Session {
  id: string = randomUUID();
  readonly parent: Session | undefined;
  /** Undefined until the server has named it. */
  names: SessionNames | undefined;
  /** Names that it had before, and asks for again when it is next opened. */
  reclaims: string[] = [];
  /** The agent that a tool call which does not pass our bridge is writing as. */
  actingAs: string | undefined;
  /** Where its last hook ran, once that has changed, and the top of the checkout that it runs in. */
  folder: string | undefined;
  top: string | undefined;
  state: "working" | "idle";
  told: Record<string, string> = {};
  mayHaveNews = true;
  /** It serves a queue or has claimed from one, and hears of tasks only when it asks. */
  hasQueues = false;
  /** What to pass on to the model at the next chance. */
  notes: string[] = [];
  readonly #home: Home;
  #opened: { on: Connection; done: Promise<void> } | undefined;
  #profile = { program: "", model: "unknown" };
  #token: string | undefined;
  /** The ids of notices that the model has been given, until the server knows that. */
  #heard: string[] = [];
  /** What the server may have missed while it was away. It is sent when the session opens again. */
  #unconfirmed: Update | undefined;
  /** News is passed on one lot at a time, so that hooks which run together don't repeat it. */
  #passing: Promise<unknown> = Promise.resolve();

  constructor(home: Home, parent?: Session) {
    this.#home = home;
    this.parent = parent;
    this.state = parent ? "working" : "idle";
  }

  get canBeWoken(): boolean {
    return !this.parent && this.#home.canBeWoken;
  }

  /** A check could not run. `what` names it, as in "Checking for conflicts". */
  checkFailed(what: string, error: unknown): void {
    this.#home.checkFailed(what, error);
  }

  /** Opens it, once for each connection. */
  open(connection: Connection, options: Options): Promise<void> {
    if (this.#opened?.on !== connection) {
      this.#opened = { on: connection, done: this.#openOn(connection, options) };
    }
    return this.#opened.done;
  }

  /** Makes a call for this session. Gives undefined if the server is away. */
  ask<Result>(call: Call<Result>): Promise<Result | undefined> {
    return this.#home.uplink.ask(async (connection, options) => {
      await this.open(connection, options);
      return call(connection, { session_id: this.id }, options);
    });
  }

  async update(change: Update): Promise<void> {
    this.state = change.state ?? this.state;
    const prompted = change.prompted || this.#unconfirmed?.prompted;
    const pending = { ...this.#unconfirmed, ...change, prompted };
    this.#unconfirmed = pending;
    const answer = await this.#acknowledging(({ mail }, own, options) =>
      mail.call("update_session", { ...own, ...change }, options),
    );
    if (!answer) return;
    if (this.#unconfirmed === pending) this.#unconfirmed = undefined;
    this.mayHaveNews ||= answer.has_news ?? false;
    this.#rename(answer);
  }

  /** It has acted as this agent, on a connection that does not name the session. */
  async adopt(agent_name: string): Promise<void> {
    if (this.names?.also.includes(agent_name)) return;
    const names = await this.ask((connection, _, options) =>
      this.#adopt(connection, agent_name, options),
    );
    if (names) this.#rename(names);
  }

  /** Has the server brief it again. */
  async brief(): Promise<void> {
    await this.ask(async (connection, _, options) => {
      const { briefing } = await connection.mail.call(
        "open_session",
        this.#openingOn(connection),
        options,
      );
      this.#home.onOpened(this, briefing, connection.doubt ? [connection.doubt] : []);
    });
  }

  /**
   * Hands any news to `pass`, which says whether the model was given it. Only then is it
   * acknowledged, so news that was late, or that nobody was there to take, comes again.
   */
  passNews(asked: NewsAsked, pass: (news: News) => boolean | Promise<boolean>): Promise<unknown> {
    const passed = this.#passing.then(async () => {
      const news = await this.#takeNews(asked);
      if (!news || (await pass(news))) return news;
      this.mayHaveNews = true;
      return undefined;
    });
    this.#passing = passed.then(
      (news) => news && this.#acknowledge(news),
      // The caller gets the error.
      () => (this.mayHaveNews = true),
    );
    return passed;
  }

  /** What the bridge sends with a tool call, so that the call needs no name. */
  async header(): Promise<SessionHeader | undefined> {
    await this.ask(async () => {});
    return this.knownAs;
  }

  get knownAs(): SessionHeader | undefined {
    return this.names && { id: this.id, agent: this.names.agent, ...this.#profile };
  }

  /** Gives true if its name was never used, and has gone with it. */
  async end(): Promise<boolean> {
    if (!this.#opened || !this.#home.uplink.isConnected) return false;
    const ended = await this.#home.uplink.ask(({ mail }, options) =>
      mail.call("end_session", { session_id: this.id }, options),
    );
    return ended?.name_forgotten ?? false;
  }

  async #takeNews(asked: NewsAsked): Promise<News | undefined> {
    const asksForTasks = this.hasQueues && (asked.only !== undefined || asked.starts_turn);
    if (!this.mayHaveNews && !asksForTasks) return undefined;
    this.mayHaveNews = false;
    const told = Object.entries(this.told).map(([agent, ts]) => ({ agent, ts }));
    const news = await this.#acknowledging(({ mail }, own, options) =>
      mail.call("take_news", { ...own, told, ...asked }, options),
    );
    this.mayHaveNews ||= news?.left ?? true;
    if (!news) return undefined;
    this.hasQueues = news.has_queues;
    this.#rename(news.names);
    return news;
  }

  async #acknowledge({ told, notice_ids }: News): Promise<void> {
    // The hook's answer is written first. A kill in between repeats the news, and never loses it.
    await setImmediate();
    this.told = { ...this.told, ...told };
    this.#heard.push(...notice_ids);
    if (Object.keys(told).length > 0) this.#home.onChanged();
    if (notice_ids.length > 0) void this.update({}).catch(logged("Acknowledging notices"));
  }

  /** Makes a call that also carries the acknowledgements which the server has yet to get. */
  async #acknowledging<Result>(
    call: Call<Result, { heard: string[] }>,
  ): Promise<Result | undefined> {
    const heard = [...this.#heard];
    const result = await this.ask((connection, own, options) =>
      call(connection, { ...own, heard }, options),
    );
    if (result) this.#heard = this.#heard.filter((id) => !heard.includes(id));
    return result;
  }

  #openingOn(connection: Connection): Arguments<"open_session"> {
    const had = this.names && ({ agent_name: this.names.agent, name_is: "its own" } as const);
    const own = { session_id: this.id, parent_id: this.parent?.id, state: this.state };
    return { ...this.#home.openingOf(this, connection), ...had, ...own };
  }

  async #openOn(connection: Connection, options: Options): Promise<void> {
    const { mail, settings, doubt } = connection;
    // A session belongs to the key that opened it.
    if (this.#token && this.#token !== settings.token) this.id = randomUUID();
    this.#token = settings.token;
    const opening = this.#openingOn(connection);
    let { briefing, warnings = [] } = await mail.call("open_session", opening, options);
    // A name that was left here brings others with it only if the session got it.
    const gotIt = briefing.agent.toLowerCase() === opening.agent_name?.toLowerCase();
    const wanted = gotIt ? [...(this.names?.also ?? []), ...this.reclaims] : [];
    const missing = wanted.filter((name) => !briefing.also.includes(name));
    if (missing.length > 0) {
      await Promise.all(missing.map((name) => this.#adopt(connection, name, options)));
      ({ briefing } = await mail.call("open_session", opening, options));
    }
    if (this.#unconfirmed && this.names) {
      const missed = { ...this.#unconfirmed, session_id: this.id, heard: this.#heard };
      await mail.call("update_session", missed, options);
      this.#unconfirmed = undefined;
    }
    this.reclaims = [];
    this.#profile = { program: opening.program, model: opening.model ?? "unknown" };
    const isNew = this.names?.agent !== briefing.agent;
    this.#rename(briefing, true);
    if (isNew) this.#home.onOpened(this, briefing, doubt ? [...warnings, doubt] : warnings);
  }

  /** Gives nothing if the agent is gone, or has been given a key of its own. */
  #adopt(
    { mail }: Connection,
    agent_name: string,
    options: Options,
  ): Promise<SessionNames | undefined> {
    const asked = { session_id: this.id, agent_name, adopt: true };
    return mail.call("update_session", asked, options).catch((error: unknown) => {
      if (isRefusal(error, "NOT_FOUND") || isRefusal(error, "FORBIDDEN")) return undefined;
      throw error;
    });
  }

  #rename({ agent, also }: SessionNames, changedAnyway = false): void {
    const names = { agent, also };
    const changed = changedAnyway || JSON.stringify(names) !== JSON.stringify(this.names);
    this.names = names;
    if (changed) this.#home.onChanged();
  }
}
