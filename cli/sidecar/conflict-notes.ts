// Notices of conflicts wait in a session's notes until its next tool ends, which may be long.
import type { Comparison } from "../changes/compare.ts";
import { isOnlyANotice, Warnings } from "../changes/warnings.ts";
import { type Circumstances, noticeText, numberText } from "../changes/wording.ts";
import type { Session } from "./session.ts";

const NUMBERS_SHOWN = 3;

const warnings = new WeakMap<Session, Warnings>();

export function warningsOf(session: Session): Warnings {
  const given = warnings.get(session) ?? new Warnings();
  warnings.set(session, given);
  return given;
}

type Found = Omit<Comparison, "findings"> & { findings: Parameters<Warnings["unheard"]>[0] } & Pick<
    Circumstances,
    "unfinished"
  >;

/** Notices that are in a session's notes, and can be taken back until the model has read them. */
export class Notices {
  readonly session: Session;
  readonly #found: Found;
  readonly #texts: string[];

  /** Adds what the session has yet to hear of to its notes. */
  static give(session: Session, found: Found): Notices {
    return new Notices(session, found);
  }

  private constructor(session: Session, { standing, unfinished, ...all }: Found) {
    const findings = warningsOf(session).unheard(all.findings);
    const numbers = warningsOf(session).unheardNumbers(all.numbers.slice(0, NUMBERS_SHOWN));
    const first = findings.find((each) => !isOnlyANotice(each)) ?? findings[0];
    const facts = { standing, isDirty: true, unfinished, more: findings.length - 1 };
    this.session = session;
    this.#found = { standing, findings, numbers };
    this.#texts = [...(first ? [noticeText(first, facts)] : []), ...numbers.map(numberText)];
    session.notes.push(...this.#texts);
  }

  /** The files that they are about, unless the model has read them. */
  get unreadPaths(): string[] {
    if (!this.#texts.some((text) => this.session.notes.includes(text))) return [];
    return [...this.#found.findings, ...this.#found.numbers].map(({ path }) => path);
  }

  withdraw(): void {
    if (this.unreadPaths.length === 0) return;
    this.session.notes = this.session.notes.filter((text) => !this.#texts.includes(text));
    warningsOf(this.session).forget(this.#found.findings, this.#found.numbers);
  }
}
