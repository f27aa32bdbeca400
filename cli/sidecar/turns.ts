import { isFromOverseer } from "../../contract/brief.ts";
import type { News } from "../../contract/news.ts";
import { logged } from "../system/log.ts";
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
    if (this.#braked) this.#session.update({ braked: false }).catch(logged("Lifting the brake"));
    this.#braked = false;
  }

  /** The news to add to a turn that is under way, unless the hook that asks has `left`. */
  async news(
    session: Session,
    left: AbortSignal,
    starts_turn = false,
  ): Promise<string | undefined> {
    let words: string | undefined;
    await session.passNews({ starts_turn }, (news) => {
      words = this.#wordsOf(news);
      return !left.aborted;
    });
    return left.aborted ? undefined : words;
  }

  /** The words to start another turn with, if the news is worth one and `start` takes them. */
  async nextTurn(
    start: (words: string) => boolean | Promise<boolean>,
  ): Promise<string | undefined> {
    const isSpent = this.#mailTurns >= MOST_MAIL_TURNS;
    let started: string | undefined;
    await this.#session.passNews({ only: isSpent ? "overseer" : "waking" }, async (news) => {
      const words = this.#wordsOf(news);
      if (words) {
        this.#lastWords = forModel(words);
        if (!(await start(forModel(words)))) return false;
        started = forModel(words);
        this.#mailTurns += 1;
      } else if (isSpent && news.wakes && !this.#braked) {
        this.#braked = true;
        await this.#session.update({ braked: true });
      }
      return true;
    });
    return started;
  }

  /** Says how to wake the session once it is idle. Undefined means that it can't be. */
  wakeWith(waker: Waker | undefined): void {
    this.#waker = waker;
    this.considerWaking();
  }

  /** News that can't start a turn is not acknowledged, and so is passed on in the next one. */
  considerWaking(): void {
    this.#waking = this.#waking.then(async () => {
      if (!this.#waker || this.#session.state !== "idle") return;
      await this.nextTurn(async (words) => {
        const waker = this.#session.state === "idle" ? this.#waker : undefined;
        this.#waker = undefined;
        await waker?.(words);
        return waker !== undefined;
      }).catch((error: unknown) => this.#session.checkFailed("Waking the agent", error));
    });
  }

  #wordsOf(news: News): string | undefined {
    if (news.mail.some(isFromOverseer)) this.worked();
    return newsNote(news);
  }
}
