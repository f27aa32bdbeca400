import { join } from "node:path";
import { CHANGE_LIMITS, WORKING_TREE } from "../../contract/change-terms.ts";
import type { Diff } from "../../contract/changes.ts";
import { mergeUnits } from "../checkout/counted.ts";
import { entryIfReadable } from "../checkout/disk.ts";
import { readStatus, type Status } from "../checkout/status.ts";
import { basesOf, changesElsewhere, type Lineage, lineages, type Outline } from "./committed.ts";
import { recentSteps, type Step } from "./history.ts";
import { LineDiff } from "./line-diff.ts";
import { type Standing, watchStanding } from "./position.ts";
import { Versions } from "./versions.ts";

export interface Change extends Outline {
  diffs: Diff[];
  /** From the target's older versions, which a checkout that has not fetched may still have. */
  earlier: Diff[];
  /** Git merges the file as a whole. */
  whole: boolean;
}

const SCAN_ATTEMPTS = 3;

/** Git's batch commands take a name to a line, and a name that is not UTF-8 can't be sent. */
export function canReport(path: string): boolean {
  return !/[\n\r\uFFFD]|\/$/.test(path);
}

function latest<Item extends { changedAtMs: number }>(items: Item[]): Item[] {
  return items.sort((a, b) => b.changedAtMs - a.changedAtMs).slice(0, CHANGE_LIMITS.files);
}

/** Finds what one checkout has changed against its target. It keeps what git has told it. */
export class Scanner {
  readonly top: string;
  readonly versions: Versions;
  readonly diff: LineDiff;
  readonly standing: () => Promise<Standing>;
  #dirty = new Set<string>();
  #target = { tip: "", steps: [] as Step[], byPath: new Map<string, Step[]>() };
  #committed: { standing: Standing; here: Map<string, Lineage>; elsewhere: Outline[] } | undefined;

  constructor(top: string) {
    this.top = top;
    this.versions = new Versions(top);
    this.diff = new LineDiff(this.versions);
    this.standing = watchStanding(top);
  }

  /** It asks git for the status only if it is given none, or HEAD has moved since that one. */
  async scan(given?: Status): Promise<{ standing: Standing; changes: Change[] }> {
    for (let left = SCAN_ATTEMPTS - 1; ; left--) {
      const standing = await this.standing();
      const status = given && given.head === standing.heads[0] ? given : await readStatus(this.top);
      const changes = await this.#changesAt(standing, status);
      // In the middle of a pull or a rebase, another commit's files would pass for changes.
      const { heads } = await this.standing();
      if (`${heads}` === `${standing.heads}` || left === 0) return { standing, changes };
    }
  }

  async #changesAt(standing: Standing, status: Status): Promise<Change[]> {
    const [{ here, elsewhere }] = await Promise.all([
      this.#readCommitted(standing),
      this.#readTarget(standing.position.tip?.id ?? ""),
    ]);
    this.#dirty = new Set(
      status.files.flatMap(({ path, kind }) => (kind === "folder" ? [] : path)),
    );
    const paths = [...new Set([...here.keys(), ...this.#dirty])];
    const all = [...new Set([...paths, ...elsewhere.map(({ path }) => path)])].filter(canReport);
    const units = await mergeUnits(this.top, all);
    const working = await this.#inWorkingTree(
      standing,
      here,
      paths.filter((path) => units.has(path)),
    );
    const outlines = latest([...working, ...elsewhere.filter(({ path }) => units.has(path))]);
    return this.describe(
      outlines
        .filter(({ bases, result }) => bases[0] !== result.id)
        .map((outline) => ({ ...outline, whole: units.get(outline.path) === "file" })),
    );
  }

  /** What the target had lately gone through at the last scan, newest first. */
  get targetSteps(): Step[] {
    return this.#target.steps;
  }

  /** Adds the lines. What is past the limits counts as the whole file. */
  async describe<Item extends Pick<Change, "path" | "bases" | "result" | "whole">>(items: Item[]) {
    const described = items.map((item) => ({
      ...item,
      diffs: item.bases.map((base): Diff => ({ base })),
      earlier: this.#versionsBefore(item).map((base): Diff => ({ base })),
    }));
    const lined = described.filter(({ whole }) => !whole).slice(0, CHANGE_LIMITS.filesWithLines);
    // The earlier diffs get what room is left.
    const wanted = (["diffs", "earlier"] as const).flatMap((kind) =>
      lined.flatMap((item) => item[kind].map((diff) => ({ diff, result: item.result }))),
    );
    const found = await this.diff.between(wanted.map(({ diff, result }) => [diff.base, result]));
    let room: number = CHANGE_LIMITS.hunks;
    for (const [at, { diff }] of wanted.entries()) {
      const hunks = found[at];
      if (!hunks || hunks.length > Math.min(room, CHANGE_LIMITS.hunksPerFile)) continue;
      room -= hunks.length;
      diff.hunks = hunks;
    }
    for (const item of described) item.earlier = item.earlier.filter(({ hunks }) => hunks);
    return described;
  }

  #versionsBefore({ path, bases, result }: Pick<Change, "path" | "bases" | "result">): string[] {
    const steps = this.#target.byPath.get(path) ?? [];
    const at = steps.findIndex((step) => step.new === bases[0]);
    const versions = new Set(at < 0 ? [] : steps.slice(at).map(({ old }) => old));
    return [...versions]
      .filter((id) => id && id !== result.id && !bases.includes(id))
      .slice(0, CHANGE_LIMITS.earlierPerFile);
  }

  async #readTarget(tip: string): Promise<void> {
    if (tip === this.#target.tip) return;
    const steps = tip ? await recentSteps(this.top, tip) : [];
    this.#target = { tip, steps, byPath: Map.groupBy(steps, ({ path }) => path) };
  }

  /** The blob that each path has in a commit. */
  async blobsAt(commit: string | undefined, paths: string[]): Promise<string[]> {
    const found = await this.versions.find(commit ? paths.map((path) => `${commit}:${path}`) : []);
    return paths.map((path) => found.get(`${commit}:${path}`)?.id ?? "");
  }

  async #readCommitted(standing: Standing) {
    if (this.#committed?.standing === standing) return this.#committed;
    const [here, elsewhere] = await Promise.all([
      lineages(this.top, standing.from, standing.heads[0]),
      changesElsewhere(this.top, standing, this.diff),
    ]);
    this.#committed = { standing, here, elsewhere };
    return this.#committed;
  }

  async #inWorkingTree(standing: Standing, here: Map<string, Lineage>, paths: string[]) {
    const nowMs = Date.now();
    const files = latest(
      paths.map((path) => ({
        path,
        changedAtMs: entryIfReadable(join(this.top, path))?.mtimeMs ?? nowMs,
      })),
    );
    const dirty = files.map(({ path }) => path).filter((path) => this.#dirty.has(path));
    const added = dirty.filter((path) => !here.has(path));
    const [onDisk, first] = await Promise.all([
      this.versions.onDisk(dirty),
      this.blobsAt(standing.from, added),
    ]);
    const firstOf = new Map(added.map((path, at) => [path, first[at] ?? ""]));
    return files.map(({ path, changedAtMs }): Outline => {
      const lineage = here.get(path) ?? [firstOf.get(path) ?? ""];
      const result = onDisk.get(path) ?? { id: lineage.at(-1) ?? "" };
      return {
        path,
        source: WORKING_TREE,
        state: result.id === lineage.at(-1) ? "committed" : "uncommitted",
        bases: basesOf(lineage, result.id),
        result,
        changedAtMs,
        heads: standing.heads,
      };
    });
  }
}
