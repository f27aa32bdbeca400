import { inGroups } from "../../common/groups.ts";
import { touchedBy, without } from "../../common/hunks.ts";
import { CHANGE_LIMITS, changeKey, MERGED, WORKING_TREE } from "../../contract/change-terms.ts";
import type { Diff, FileEdit, OthersChange, Place, Position } from "../../contract/changes.ts";
import { checkoutId } from "../checkout/id.ts";
import type { Status } from "../checkout/status.ts";
import { type Finding, Judge, type Subject, subjectAt } from "./judge.ts";
import { landedSince } from "./landings.ts";
import { type NamedEdit, type Plan, planOf } from "./plan.ts";
import type { Standing } from "./position.ts";
import { editOf, Reporter, type Server, type Update } from "./reporter.ts";
import { type Change, Scanner } from "./scan.ts";
import { ABSENT } from "./versions.ts";
import { WorktreeNotes } from "./worktrees.ts";

export interface Refresh extends Pick<Update, "agent_name" | "went_ahead" | "settled"> {
  status?: Status;
}

function subjectOf({ path, bases: [base = ""], result, heads, whole }: Change): Subject {
  return { path, before: { id: base }, after: result, shown: result, base, heads, whole };
}

/** A merged change is in the way only of those who began before it. */
function standsAgainst(change: Change, { other }: Finding): boolean {
  if (change.source !== MERGED) return true;
  return other.state !== "merged" && change.bases.includes(other.diffs[0]?.base ?? "");
}

/** Whether a conflict comes from what has just changed, and not from older lines of the file. */
function isNewlyMet(before: Diff | undefined, now: Diff | undefined, other: OthersChange): boolean {
  const theirs = other.diffs.find(({ base }) => base === now?.base)?.hunks;
  if (!before?.hunks || !now?.hunks || before.base !== now.base) return true;
  const added = without(now.hunks, before.hunks);
  return (theirs ? touchedBy(theirs, added) : added).length > 0;
}

/** Keeps the server told of one checkout's changes, and compares them with other checkouts'. */
export class ChangeTracker {
  readonly checkout: string;
  readonly #mail: Server;
  readonly #scanner: Scanner;
  readonly #judge: Judge;
  readonly #reporter: Reporter;
  readonly #worktrees: WorktreeNotes;
  /** The changes that were last found to conflict. */
  readonly #conflicted = new Set<string>();
  #seenTip: string | undefined;
  #judgedAt: Position | undefined;
  #lastDiffs: Map<string, Diff | undefined> | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(mail: Server, top: string) {
    this.checkout = checkoutId(top);
    this.#mail = mail;
    this.#scanner = new Scanner(top);
    this.#judge = new Judge(this.#scanner);
    this.#worktrees = new WorktreeNotes(top);
    this.#reporter = new Reporter(mail, top, this.checkout);
  }

  /** Works out what an edit tool will do to these files, named as git names them. */
  plan(edits: NamedEdit[]): Promise<Plan> {
    return planOf(this.#scanner, this.checkout, edits);
  }

  /** Which of the changes that the server answered a plan with would conflict with it. */
  async judge({ subjects }: Plan, others: OthersChange[]): Promise<Finding[]> {
    return others.length > 0 ? (await this.#judge.compare(subjects, others)).flat() : [];
  }

  /** Reports what has changed since the last report. Gives the conflicts that this has caused. */
  refresh({ status, ...rest }: Refresh): Promise<Finding[]> {
    return this.#inTurn(async () => {
      const { standing, changes } = await this.#scanner.scan(status);
      const update = { position: standing.position, changes, agent_name: rest.agent_name };
      const news = new Set((await this.#report(standing, { ...update, ...rest })).map(changeKey));
      // A fetch or a pull can settle a conflict without changing the file.
      const moved = this.#judgedAt !== standing.position;
      const found = await this.#compare(
        standing.position,
        changes.filter(
          (each) => news.has(changeKey(each)) || (moved && this.#conflicted.has(changeKey(each))),
        ),
      );
      this.#judgedAt = standing.position;
      await this.#share(update, found);
      const working = changes.filter(({ source }) => source === WORKING_TREE);
      const before = this.#lastDiffs;
      this.#lastDiffs = new Map(working.map(({ path, diffs }) => [path, diffs[0]]));
      return working.flatMap((change) =>
        (found.get(change) ?? []).filter(
          ({ other }) => before && isNewlyMet(before.get(change.path), change.diffs[0], other),
        ),
      );
    });
  }

  /** After a lost connection, the server may be another or have been restored. */
  reconnected(): void {
    this.#reporter.forget();
    this.#seenTip = undefined;
  }

  /** Every conflict of this checkout. With `reporting`, the server is told of its changes too. */
  async conflicts(reporting: Pick<Update, "agent_name"> | undefined) {
    const { standing, changes } = await this.#scanner.scan();
    const { position } = standing;
    const update = { ...reporting, position, changes };
    if (reporting) await this.#report(standing, update);
    const found = await this.#compare(position, changes);
    if (reporting) await this.#reporter.send({ ...update, conflicts: clashesOf([...found]) });
    return { position, found };
  }

  /** Of these files, other checkouts' changes that this one does not contain. */
  async lacked(paths: string[]): Promise<OthersChange[]> {
    const standing = await this.#scanner.standing();
    const [bases, onDisk] = await Promise.all([
      this.#scanner.blobsAt(standing.from, paths),
      this.#scanner.versions.onDisk(paths),
    ]);
    const subjects = paths.map((path, at) =>
      subjectAt(path, onDisk.get(path) ?? ABSENT, bases[at] ?? "", standing.heads),
    );
    const files = subjects.map(({ path, base, after }) => ({
      path,
      result: after.id,
      diffs: [{ base }],
    }));
    return this.#judge.lacked(subjects, await this.#rivals(standing.position, files));
  }

  async #report(standing: Standing, update: Update): Promise<Place[]> {
    this.#worktrees.leave(this.checkout, standing);
    const removed = await this.#worktrees.removed(standing);
    const { checkout } = this;
    const parts = { checkout, mail: this.#mail, scanner: this.#scanner, judge: this.#judge };
    const landed = (await landedSince(parts, standing.position, this.#seenTip)).map(
      ({ checkout, path, result }) => ({ checkout, path, result }),
    );
    const contested = await this.#reporter.send({ ...update, removed, landed });
    this.#seenTip = standing.position.tip?.id;
    this.#worktrees.told(removed);
    return contested;
  }

  async #rivals(position: Position, files: FileEdit[]): Promise<OthersChange[]> {
    if (files.length === 0) return [];
    const { checkout } = this;
    return (await this.#mail.call("compare_changes", { checkout, position, files })).changes;
  }

  async #compare(position: Position, changes: Change[]): Promise<Map<Change, Finding[]>> {
    const found = new Map<Change, Finding[]>();
    // The answer goes by path, so each source of changes asks for itself.
    for (const group of Map.groupBy(changes, ({ source }) => source).values()) {
      for (const some of inGroups(group, CHANGE_LIMITS.filesCompared)) {
        const others = await this.#rivals(position, some.map(editOf));
        const findings = await this.#judge.compare(some.map(subjectOf), others);
        for (const [index, change] of some.entries()) {
          found.set(change, findings[index]?.filter((each) => standsAgainst(change, each)) ?? []);
        }
      }
    }
    return found;
  }

  /** The server can't compare changes of different bases, so the page shows what checkouts find. */
  async #share(update: Update, found: Map<Change, Finding[]>): Promise<void> {
    const told = [...found].filter(
      ([change, findings]) => this.#conflicted.delete(changeKey(change)) || findings.length > 0,
    );
    for (const [change, findings] of told)
      if (findings.length > 0) this.#conflicted.add(changeKey(change));
    if (told.length > 0) await this.#reporter.send({ ...update, conflicts: clashesOf(told) });
  }

  #inTurn<Value>(work: () => Promise<Value>): Promise<Value> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => {});
    return result;
  }
}

/** A report has to fit in one request, however many checkouts made the same huge change. */
const CLASHES_PER_REPORT = 5000;

function clashesOf(found: [Change, Finding[]][]): NonNullable<Update["conflicts"]> {
  const each = Math.ceil(CLASHES_PER_REPORT / found.filter(([, all]) => all.length > 0).length);
  return found.map(([{ path, source }, findings]) => ({
    path,
    source,
    with: findings.slice(0, each).map(({ other: { checkout, result }, lines, certain }) => ({
      checkout,
      result,
      lines,
      certain,
    })),
  }));
}
