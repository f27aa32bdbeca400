import { within } from "../../common/timeout.ts";
import type { OthersChange, OthersName } from "../../contract/changes.ts";
import type { Comparison } from "../changes/compare.ts";
import { type Finding, judge } from "../changes/judge.ts";
import { type SharedNumber, sharedNumbers } from "../changes/numbers.ts";
import type { NamedEdit, Plan } from "../changes/plan.ts";
import { noteRefused } from "../changes/refused.ts";
import type { Server } from "../changes/reporter.ts";
import { planStamp } from "../changes/sides.ts";
import type { Standing } from "../changes/standing.ts";
import { ChangeTracker, type Refresh, StaleScan } from "../changes/tracker.ts";
import { bringInCommand, refusalText } from "../changes/wording.ts";
import { unfinishedIn } from "../checkout/disk.ts";
import type { Status } from "../checkout/status.ts";
import { logFailure, logged } from "../system/log.ts";
import { Notices, warningsOf } from "./conflict-notes.ts";
import type { Session } from "./session.ts";

const CHECKING = "Checking for conflicts";
const REPORTING = "Reporting changes";
/** An edit waits at most this long for git, and then goes ahead unchecked. */
const CHECK_TIMEOUT_MS = 4000;
/** A report is sent in the background, so it may take longer than a hook's call. */
const REPORT_TIMEOUT_MS = 15_000;
const RETRY_MS = { first: 500, longest: 60_000 };
/** The person is told once this many reports in a row have failed. */
const FAILURES_TOLD = 4;

/** The person is told of this when the connection is lost, and not again for each report. */
class ServerAway extends Error {}

/** An edit tool's work in one tree, from its check until it has ended. */
export interface Pending {
  changes: TreeChanges;
  plan: Plan;
  findings: Finding[];
  numbers: SharedNumber[];
}

/** What the next report has to say. */
interface Due extends Required<Pick<Refresh, "settled" | "went_ahead">> {
  session: Session;
}

/** Follows one working tree's changes for a conversation. A failure never holds an edit back. */
export class TreeChanges {
  readonly #root: Session;
  readonly #tracker: ChangeTracker;
  #reports = Promise.resolve();
  #status: Status | undefined;
  #due: Due;
  /** What the last report found, and the files to compare again because that was not read. */
  #notices: Notices | undefined;
  readonly #untold = new Set<string>();
  #failures = 0;
  #isClosed = false;
  #retry: NodeJS.Timeout | undefined;

  constructor(top: string, root: Session) {
    this.#root = root;
    this.#due = { session: root, settled: [], went_ahead: [] };
    const call: Server["call"] = async (name, args) => {
      const mail = await root.ask(async (connection) => connection.mail);
      if (!mail) throw new ServerAway("The server is away.");
      return mail.call(name, args, { signal: AbortSignal.timeout(REPORT_TIMEOUT_MS) });
    };
    this.#tracker = new ChangeTracker({ call }, top);
  }

  async plan(edits: NamedEdit[]): Promise<Pending | undefined> {
    const plan = await this.#checked(this.#tracker.plan(edits));
    return plan && { changes: this, plan, findings: [], numbers: [] };
  }

  /** Why to hold an edit back, given the changes that the server answered its plan with. */
  async refusal(session: Session, pending: Pending, others: OthersChange[]) {
    const { standing, subject, request } = pending.plan;
    const added = request.files.filter(({ action }) => action === "add").map(({ path }) => path);
    pending.numbers = sharedNumbers(standing, added, others);
    pending.findings = (await this.#checked(judge(standing, subject, others))) ?? [];
    // It could take no way on, and to wait would leave the checkout unusable for others.
    if (this.#unfinished(standing)) return undefined;
    const stops = warningsOf(session).stops(pending.findings, standing);
    const [first] = stops;
    if (!first) return undefined;
    const [waits] = await Promise.all([
      first.other && first.certain ? waitFor(session, first.other, standing) : false,
      noteRefused(request.checkout, stops).catch(logged("Noting a refusal")),
    ]);
    const isDirty = !!this.#status?.files.some(({ untracked }) => !untracked);
    return refusalText(first, { standing, isDirty, more: stops.length - 1 }, waits);
  }

  /** The edit has been made, or never will be. The scan that follows reports it. */
  settle(session: Session, { plan, findings, numbers }: Pending, wasRefused: boolean): void {
    const { standing, request } = plan;
    this.#due.settled.push(...request.files.map(({ path, stamp }) => ({ path, stamp })));
    const isSame = request.files.every(
      ({ path, stamp }) => stamp === planStamp(standing.top, path),
    );
    if (wasRefused || isSame) return;
    for (const change of warningsOf(session).wentAhead(findings)) {
      this.#due.went_ahead.push(change);
      void waitFor(session, change);
    }
    Notices.give(session, { standing, findings, numbers, unfinished: this.#unfinished(standing) });
  }

  /** The tree has been scanned, after that session's tool or else after something a person did. */
  scanned(status: Status, session?: Session): void {
    for (const path of this.#notices?.unreadPaths ?? []) this.#untold.add(path);
    if (status.head !== this.#status?.head) this.#notices?.withdraw();
    this.#status = status;
    this.#due.session = session ?? this.#due.session;
    // Scans that come while a report is under way share the next one.
    this.#reports = this.#reports.then(() =>
      status === this.#status ? this.#report(status) : undefined,
    );
  }

  /** The next report is a whole one. */
  reconnected(): void {
    this.#tracker.reconnected();
  }

  /** Resolves once the reports so far have been sent, or have failed. */
  async reported(): Promise<void> {
    await this.#reports;
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#retry);
  }

  async #report(status: Status): Promise<void> {
    clearTimeout(this.#retry);
    const { session, settled, went_ahead } = this.#due;
    this.#due = { session: this.#root, settled: [], went_ahead: [] };
    try {
      const refresh = { agent_name: session.names?.agent, settled, went_ahead };
      const again = new Set(this.#untold);
      const found = await this.#tracker.refresh(status, refresh, again);
      // An edit tool's own conflicts were told of beside it.
      const findings = found.findings.filter(
        ({ path }) => !settled.some((file) => file.path === path),
      );
      await this.#notify(session, { ...found, findings }, again);
      this.#failures = 0;
    } catch (error) {
      this.#due.settled.unshift(...settled.slice(-500));
      this.#due.went_ahead.unshift(...went_ahead.slice(-500));
      // The move of HEAD brings another scan.
      if (error instanceof StaleScan || this.#isClosed) return;
      const isLasting = ++this.#failures >= FAILURES_TOLD;
      if (isLasting && !(error instanceof ServerAway)) session.checkFailed(REPORTING, error);
      else logFailure(REPORTING, error);
      const pauseMs = Math.min(RETRY_MS.first * 2 ** (this.#failures - 1), RETRY_MS.longest);
      this.#retry = setTimeout(() => this.scanned(this.#status ?? status), pauseMs).unref();
    }
  }

  /** Replaces the notices that the model has yet to read. Another agent's files are left to it. */
  async #notify(session: Session, found: Comparison, compared: Set<string>): Promise<void> {
    const paths = [...found.findings, ...found.numbers].map(({ path }) => path);
    const authors = await this.#tracker.authorsOf(paths);
    const isCurrent = found.standing === (await this.#tracker.standing());
    for (const path of this.#notices?.unreadPaths ?? []) this.#untold.add(path);
    for (const path of compared) this.#untold.delete(path);
    this.#notices?.withdraw();
    if (!isCurrent) {
      // Git is in the middle of something, and the scan that follows compares these again.
      for (const path of paths) this.#untold.add(path);
      return;
    }
    const reader = paths.some((path) => compared.has(path))
      ? (this.#notices?.session ?? session)
      : session;
    const names = [reader.names?.agent, ...(reader.names?.also ?? [])];
    const isOwn = ({ path }: { path: string }): boolean =>
      !authors.has(path) || names.includes(authors.get(path));
    const [findings, numbers] = [found.findings.filter(isOwn), found.numbers.filter(isOwn)];
    const unfinished = this.#unfinished(found.standing);
    this.#notices = Notices.give(reader, { ...found, findings, numbers, unfinished });
  }

  /** A squash or a stash with conflicts leaves no trace but its files. */
  #unfinished({ top }: Standing): string | undefined {
    const hasConflicts = this.#status?.files.some(({ unmerged }) => unmerged);
    return unfinishedIn(top) ?? (hasConflicts ? "merge" : undefined);
  }

  #checked<Result>(work: Promise<Result>): Promise<Result | undefined> {
    return within(CHECK_TIMEOUT_MS, "git", work).catch(
      (error: unknown) => void this.#root.checkFailed(CHECKING, error),
    );
  }
}

/** Joins the line for a change or, with no `standing`, leaves it. Says whether the session will be woken. */
async function waitFor(session: Session, { checkout, path }: OthersName, standing?: Standing) {
  if (!session.canBeWoken) return false;
  const asked = {
    checkout,
    path,
    wait: !!standing,
    bring_in: standing && bringInCommand(standing),
  };
  const answer = await session.ask(({ mail }, own, options) =>
    mail.call("wait_for_change", { ...own, ...asked }, options),
  );
  return answer?.waiting ?? false;
}

/** Why to hold an edit back, given the server's answer to each of its plans. */
export async function conflictRefusal(
  session: Session,
  pendings: Pending[],
  answers: OthersChange[][],
): Promise<string | undefined> {
  const reasons = pendings.map((each, at) =>
    each.changes.refusal(session, each, answers[at] ?? []),
  );
  return (await Promise.all(reasons)).filter(Boolean).join("\n") || undefined;
}
