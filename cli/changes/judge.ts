import { LRUCache } from "lru-cache";
import { describeLines, touchedBy, without } from "../../common/hunks.ts";
import type { Diff, Hunk, OthersChange } from "../../contract/changes.ts";
import { pastVersions } from "./history.ts";
import type { Pair } from "./line-diff.ts";
import type { Scanner } from "./scan.ts";
import type { Version } from "./versions.ts";

/** What this checkout does to a file: one edit, or all of its change. */
export interface Subject {
  path: string;
  before: Version;
  after: Version;
  /** The version whose line numbers the finding gives. */
  shown: Version;
  /** The blob that the file has where the checkout left its target. */
  base: string;
  heads: string[];
  whole: boolean;
}

/** A file as it stands, with no change in mind. */
export function subjectAt(path: string, now: Version, base: string, heads: string[]): Subject {
  return { path, before: now, after: now, shown: now, base, heads, whole: true };
}

export interface Finding {
  other: OthersChange;
  /** Empty for the whole file. */
  lines: string;
  /** The rest of the lines that the other checkout has changed in the file, if there are any. */
  otherLines: string;
  /** False if this checkout lacks the version that the other change began at. */
  certain: boolean;
  /** The blob that the file has where this checkout left its target. */
  base: string;
}

const WHOLE_FILE = { lines: "", otherLines: "" };

/** How many of a file's past versions are searched for another's hunks. */
const VERSIONS_SEARCHED = 10;

/** The versions that came after `base` here. If this history never had `base`, that may be any. */
function since(past: string[], base: string): string[] {
  return past.includes(base) ? past.slice(0, past.indexOf(base)) : past;
}

/** The latest version that both sides have had, which is where git's merge would start. */
function commonDiff(other: OthersChange, past: string[]): Diff | undefined {
  return other.diffs.findLast(({ base }) => past.includes(base)) ?? other.diffs[0];
}

/** Whether the file has been here as the other change leaves it. */
function hasResult(other: OthersChange, past: string[]): boolean {
  const base = other.diffs[0]?.base ?? "";
  // Every file was absent once, which does not make this checkout the later one.
  if (other.result === "" && !past.includes(base)) return false;
  return since(past, base).includes(other.result);
}

/** Decides which of other checkouts' changes would conflict with this one's, as git's merge would. */
export class Judge {
  readonly #scanner: Scanner;
  readonly #past = new LRUCache<string, string[]>({ max: 2000 });

  constructor(scanner: Scanner) {
    this.#scanner = scanner;
  }

  /** Gives each subject's findings. */
  async compare(subjects: Subject[], others: OthersChange[]): Promise<Finding[][]> {
    const byPath = Map.groupBy(others, ({ path }) => path);
    const contested = subjects.filter(({ path }) => byPath.has(path));
    const bases = others.flatMap(({ diffs, earlier = [] }) =>
      [...diffs, ...earlier].map(({ base }) => base),
    );
    const [stored] = await Promise.all([
      this.#scanner.versions.find(bases),
      this.#recall(contested),
    ]);
    const cases = contested.flatMap((subject) => {
      const past = this.#pastOf(subject);
      return (byPath.get(subject.path) ?? []).flatMap((other) => {
        const diff = commonDiff(other, past);
        const { id } = subject.after;
        const agree = other.result === id || diff?.base === id || hasResult(other, past);
        const certain = diff?.base === "" || stored.has(diff?.base ?? "");
        if (!diff || agree) return [];
        const usable = certain ? diff : other.earlier?.find(({ base }) => stored.has(base));
        return [{ subject, other, diff: usable ?? { base: diff.base }, past, certain }];
      });
    });
    // One run of git prepares what most cases need.
    await this.#scanner.diff.between(
      cases.flatMap(({ subject, diff }): Pair[] =>
        diff.hunks ? [subject.before, subject.after].map((version) => [diff.base, version]) : [],
      ),
    );
    const findings = new Map(subjects.map((subject) => [subject, [] as Finding[]]));
    for (const { subject, other, diff, past, certain } of cases) {
      const met = await this.#linesInConflict(subject, diff, past);
      // A diff from an earlier version can clear an edit. Its lines may be anyone's, so it names none.
      const lines = certain ? met : WHOLE_FILE;
      if (met && lines)
        findings.get(subject)?.push({ other, ...lines, certain, base: subject.base });
    }
    return [...findings.values()];
  }

  async #linesInConflict(subject: Subject, { base, hunks }: Diff, past: string[]) {
    if (!hunks || subject.whole) return WHOLE_FILE;
    const { diff } = this.#scanner;
    const [before = [], after, shown] = await diff.between(
      [subject.before, subject.after, subject.shown].map((version) => [base, version]),
    );
    // Both sides are now hunks of the other's base, however far this copy's lines have moved.
    const theirs = without(hunks, [...before, ...(after ?? [])]);
    const met = await this.#neverHad(
      after ? touchedBy(theirs, without(after, before)) : theirs,
      base,
      past,
    );
    if (met.length === 0) return undefined;
    const rest = await this.#neverHad(without(theirs, met), base, past);
    return { lines: describeLines(met, shown), otherLines: describeLines(rest, shown) };
  }

  /** A squash, a rebase or a cherry-pick brings a hunk here without the file that it was made in. */
  async #neverHad(hunks: Hunk[], base: string, past: string[]): Promise<Hunk[]> {
    if (hunks.length === 0) return hunks;
    const versions = since(past, base).slice(0, VERSIONS_SEARCHED);
    const had = await this.#scanner.diff.between(versions.map((id) => [base, { id }]));
    return without(
      hunks,
      had.flatMap((each = []) => each),
    );
  }

  /** The changes of which the checkout lacks some part. Each subject's `after` is its copy now. */
  async lacked(subjects: Subject[], others: OthersChange[]): Promise<OthersChange[]> {
    await this.#recall(subjects);
    const byPath = new Map(subjects.map((subject) => [subject.path, subject]));
    const cases = others.flatMap((other) => {
      const subject = byPath.get(other.path);
      const past = subject ? this.#pastOf(subject) : [];
      const diff = commonDiff(other, past);
      if (!subject || !diff || other.result === subject.after.id) return [];
      return hasResult(other, past) ? [] : [{ other, now: subject.after, diff, past }];
    });
    const own = await this.#scanner.diff.between(
      cases.map(({ diff, now }) => [diff.hunks ? diff.base : "", now]),
    );
    const lacked: OthersChange[] = [];
    for (const [at, { other, diff, past }] of cases.entries()) {
      const rest = diff.hunks && without(diff.hunks, own[at] ?? []);
      if (!rest || (await this.#neverHad(rest, diff.base, past)).length > 0) lacked.push(other);
    }
    return lacked;
  }

  /** The changes that the subjects' history has gone through, from their beginning to their end. */
  async passedThrough(subjects: Subject[], others: OthersChange[]): Promise<OthersChange[]> {
    const lacked = new Set(await this.lacked(subjects, others));
    const pasts = new Map(subjects.map((subject) => [subject.path, this.#pastOf(subject)]));
    return others.filter(
      (other) => !lacked.has(other) && pasts.get(other.path)?.includes(other.diffs[0]?.base ?? ""),
    );
  }

  #pastOf({ heads, path, before, base }: Subject): string[] {
    const committed = this.#past.get(`${heads} ${path}`) ?? [];
    const uncommitted = before.read && !committed.includes(before.id) ? [before.id] : [];
    return [...uncommitted, ...committed, base];
  }

  async #recall(subjects: Subject[]): Promise<void> {
    const unknown = subjects.filter(({ heads, path }) => !this.#past.has(`${heads} ${path}`));
    for (const [key, group] of Map.groupBy(unknown, ({ heads }) => `${heads}`)) {
      const paths = group.map(({ path }) => path);
      for (const [path, past] of await pastVersions(
        this.#scanner.top,
        group[0]?.heads ?? [],
        paths,
      )) {
        this.#past.set(`${key} ${path}`, past);
      }
    }
  }
}
