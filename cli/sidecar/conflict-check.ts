import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { OthersChange } from "../../contract/changes.ts";
import type { Finding } from "../changes/judge.ts";
import type { NamedEdit, Plan } from "../changes/plan.ts";
import type { Server } from "../changes/reporter.ts";
import { ChangeTracker, type Refresh } from "../changes/tracker.ts";
import { Warnings } from "../changes/warning.ts";
import { stampOf } from "../checkout/disk.ts";
import type { Status } from "../checkout/status.ts";
import type { Session } from "./session.ts";

/** A report is sent in the background, so it may take longer than a hook's call. */
const REPORT_TIMEOUT_MS = 15_000;
/** A refusal, and the end of a turn, wait at most this long for theirs. */
const LONGEST_WAIT_MS = 2000;

function briefly(work: Promise<unknown>): Promise<unknown> {
  return Promise.race([work, sleep(LONGEST_WAIT_MS, undefined, { ref: false })]);
}

/** An edit tool's work in one tree, from its check until it has ended. */
export interface Pending {
  changes: TreeChanges;
  plan: Plan;
  /** Each file that the tool names, with its stamp before the edit. */
  stamps: Map<string, string>;
  findings: Finding[];
}

const warnings = new WeakMap<Session, Warnings>();

function warningsOf(session: Session): Warnings {
  const given = warnings.get(session) ?? new Warnings();
  warnings.set(session, given);
  return given;
}

/**
 * Follows one working tree's changes for a conversation. Nothing here may get in an agent's way, so
 * a failure leaves an edit unchecked, or a report to the next one.
 */
export class TreeChanges {
  readonly #top: string;
  readonly #root: Session;
  readonly #tracker: ChangeTracker;
  #reports: Promise<unknown> = Promise.resolve();
  readonly #settled: NonNullable<Refresh["settled"]> = [];
  readonly #wentAhead: NonNullable<Refresh["went_ahead"]> = [];

  constructor(top: string, root: Session) {
    this.#top = top;
    this.#root = root;
    const call: Server["call"] = async (name, args) => {
      const mail = await root.ask(async (connection) => connection.mail);
      if (!mail) throw new Error("The server is away.");
      return mail.call(name, args, { signal: AbortSignal.timeout(REPORT_TIMEOUT_MS) });
    };
    this.#tracker = new ChangeTracker({ call }, top);
  }

  async plan(edits: NamedEdit[]): Promise<Pending | undefined> {
    const stamps = new Map(edits.map(({ path }) => [path, stampOf(join(this.#top, path))]));
    const plan = await this.#tracker.plan(edits).catch(() => undefined);
    return plan && { changes: this, plan, stamps, findings: [] };
  }

  /** Finds which of the changes that the server answered with would conflict with the edit. */
  async judge(pending: Pending, others: OthersChange[]): Promise<Finding[]> {
    pending.findings = await this.#tracker.judge(pending.plan, others).catch(() => []);
    return pending.findings;
  }

  /** The edit has been made, or never will be. The scan that follows reports it. */
  settle(session: Session, { plan, stamps, findings }: Pending): void {
    const made = findings.filter(
      ({ other: { path } }) => stamps.get(path) !== stampOf(join(this.#top, path)),
    );
    this.#settled.push(...plan.request.files.map(({ path, result }) => ({ path, result })));
    this.#wentAhead.push(...warningsOf(session).wentAhead(made));
  }

  /** The tree has been scanned, after that session's tool or else after something a person did. */
  scanned(status: Status, session: Session = this.#root): void {
    const [settled, went_ahead] = [this.#settled.splice(0), this.#wentAhead.splice(0)];
    void this.#report(session, { status, settled, went_ahead });
  }

  /** The next report is a whole one. */
  reconnected(): void {
    this.#tracker.reconnected();
  }

  /** Resolves once the server knows of everything noted so far. */
  async reported(): Promise<void> {
    await briefly(this.#reports);
  }

  #report(session: Session, refresh: Refresh): Promise<unknown> {
    this.#reports = this.#tracker.refresh({ ...refresh, agent_name: session.names?.agent }).then(
      (findings) => {
        const notice = warningsOf(session).notice(findings, session.names?.agent);
        if (notice) session.notes.push(notice);
      },
      () => {},
    );
    return this.#reports;
  }
}

/** Why to hold an edit back, given the server's answer to each of its plans. */
export async function conflictRefusal(
  session: Session,
  pendings: Pending[],
  answers: OthersChange[][],
): Promise<string | undefined> {
  const found = pendings.map((pending, at) => pending.changes.judge(pending, answers[at] ?? []));
  return warningsOf(session).refusal((await Promise.all(found)).flat(), session.names?.agent);
}
