import { isFromOverseer } from "../../contract/brief.ts";
import type { News } from "../../contract/news.ts";
import type { Session } from "./session.ts";
import { forModel, newsNote } from "./wording.ts";

/** Mail stops starting turns after this many in a row in which the session did nothing else. */
const MOST_MAIL_TURNS = 8;

/** Claude Code passes on the report of a sub-agent or a background command as a prompt. */
const REPORT = /^\s*<task-notification>/;

/** Starts a turn of an idle session with these words. */
export type Waker = (text: string) => Promise<void>;

/** Decides when news starts a turn. Each turn costs the person money, so loops are braked. */
export class Turns {
  readonly #session: Session;
  #mailTurns = 0;
  #braked = false;
  #hasForgotten = false;
  /** The words with which news last started a turn. Clients hand them back as a prompt. */
  #lastWords: string | undefined;
  #waker: Waker | undefined;
  #waking: Promise<void> = Promise.resolve();

  constructor(session: Session) {
    this.#session = session;
  }

  /** A turn begins. */
  async prompted(prompt: string, branch: string | undefined): Promise<void> {
    const [firstLine] = this.#lastWords?.split("\n") ?? [];
    const isOurs = firstLine !== undefined && prompt.includes(firstLine);
    const byPerson = !isOurs && !REPORT.test(prompt);
    this.#lastWords = undefined;
    this.#waker = undefined;
    if (this.#hasForgotten && byPerson) {
      this.#session.told = {};
      this.#session.mayHaveNews = true;
      this.#hasForgotten = false;
    }
    if (byPerson) [this.#mailTurns, this.#braked] = [0, false];
    const change = { prompted: byPerson, braked: this.#braked, branch };
    await this.#session.update({ state: "working", ...change });
  }

  /** After /clear, what it waited for wakes it no more, and its next prompt has all unread mail. */
  async cleared(): Promise<void> {
    this.#hasForgotten = true;
    await this.#session.update({ prompted: true });
  }

  /** The session did something other than mail. */
  worked(): void {
    this.#mailTurns = 0;
    if (this.#braked) void this.#session.update({ braked: false });
    this.#braked = false;
  }

  /** The news to add to a turn that is under way. */
  async news(session: Session, starts_turn = false): Promise<string | undefined> {
    const asks = session.mayHaveNews || (starts_turn && session.hasQueues);
    const news = asks ? await session.takeNews({ starts_turn }) : undefined;
    return news && this.#wordsOf(news);
  }

  /** The words to start another turn with, if the news is worth one. */
  async nextTurn(): Promise<string | undefined> {
    const session = this.#session;
    if (!session.mayHaveNews && !session.hasQueues) return undefined;
    const isSpent = this.#mailTurns >= MOST_MAIL_TURNS;
    const news = await session.takeNews({ only: isSpent ? "overseer" : "waking" });
    const words = news && this.#wordsOf(news);
    if (words) {
      this.#mailTurns += 1;
      this.#lastWords = forModel(words);
      return this.#lastWords;
    }
    if (isSpent && news?.wakes && !this.#braked) {
      this.#braked = true;
      await session.update({ braked: true });
    }
    return undefined;
  }

  /** Says how to wake the session once it is idle. Undefined means that it can't be. */
  wakeWith(waker: Waker | undefined): void {
    this.#waker = waker;
    this.considerWaking();
  }

  considerWaking(): void {
    this.#waking = this.#waking.then(async () => {
      const session = this.#session;
      if (!this.#waker || session.state !== "idle") return;
      const words = await this.nextTurn().catch(() => undefined);
      if (!words) return;
      const waker = session.state === "idle" ? this.#waker : undefined;
      this.#waker = undefined;
      // News that could not start a turn is passed on in the next one.
      if (waker) await waker(words).catch(() => session.notes.push(words));
      else session.notes.push(words);
    });
  }

  #wordsOf(news: News): string | undefined {
    if (news.mail.some(isFromOverseer)) this.worked();
    return newsNote(news);
  }
}
