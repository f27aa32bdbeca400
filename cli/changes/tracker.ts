import { inGroups } from "../../common/groups.ts";
import { CHANGE_LIMITS, changeKey, isGitPath, WORKING_TREE } from "../../contract/change-terms.ts";
import type { OthersChange } from "../../contract/changes.ts";
import { limits } from "../../contract/limits.ts";
import { mergeUnits } from "../checkout/counted.ts";
import { checkoutId, checkoutProof } from "../checkout/id.ts";
import type { Status } from "../checkout/status.ts";
import { logged } from "../system/log.ts";
import { type Change, changesOf, isReportable, type Work, workingTreeOf } from "./describe.ts";
import { movesOf } from "./history.ts";
import { checkoutOf, type Finding, judge, type Subject } from "./judge.ts";
import { landedAmong } from "./landed.ts";
import { goneNeighbours, leaveNote } from "./neighbours.ts";
import { type SharedNumber, sharedNumbers } from "./numbers.ts";
import { onDisk } from "./overlay.ts";
import { type NamedEdit, namesFor, type Plan, planOf } from "./plan.ts";
import { Reporter, type Server, type Update } from "./reporter.ts";
import { Scratch } from "./scratch.ts";
import { sidesOf } from "./sides.ts";
import { changedBetween, type Standing, watchStanding } from "./standing.ts";

export type Refresh = Pick<Update, "agent_name" | "went_ahead" | "settled">;

/** What comparing some of a checkout's changes has found. */
export interface Comparison {
  standing: Standing;
  findings: (Finding & { source: string })[];
  numbers: SharedNumber[];
}

/** All that some work has done to these files since it left the target. */
function wholeOf(top: string, work: Work, names: Subject["names"], status: Status): Subject {
  const dirty = work.source === WORKING_TREE ? status.files.map(({ path }) => path) : [];
  const commit: Subject["commit"] = async (scratch) => {
    const overlay = await onDisk(
      scratch,
      top,
      dirty.filter((path) => names.has(path)),
    );
    const start = work.base ?? work.own.start;
    const [before = "", after = ""] = await scratch.commit([
      { parents: start ? [start] : [], overlay: new Map() },
      { parents: work.heads, overlay },
    ]);
    return { before, after };
  };
  return { work, names, commit };
}

/** Keeps the server told of one checkout's changes, and compares them with others'. */
export class ChangeTracker {
  readonly checkout: string;
  readonly standing: () => Promise<Standing>;
  readonly #mail: Server;
  readonly #proof: string;
  readonly #reporter: Reporter;
  /** As of the last report that went through. */
  #last: { standing: Standing; changes: Change[]; stamps: string; gone: string } | undefined;

  constructor(mail: Server, top: string) {
    this.checkout = checkoutId(top);
    this.standing = watchStanding(top);
    this.#mail = mail;
    this.#proof = checkoutProof(top);
    this.#reporter = new Reporter(mail, top);
  }

  /** Works out what an edit tool will do to these files, named as git names them. */
  async plan(edits: NamedEdit[]): Promise<Plan> {
    const changes = this.#last?.changes.filter(({ work }) => work.source === WORKING_TREE);
    return planOf(await this.standing(), this.checkout, changes ?? [], edits);
  }

  /** After a lost connection, the server may be another or have been restored. */
  reconnected(): void {
    this.#reporter.forget();
    this.#last = undefined;
  }

  /** Reports what has changed since the last report, and compares that. Call it one at a time. */
  async refresh(status: Status, refresh: Refresh = {}): Promise<Comparison> {
    const standing = await this.standing();
    const { top, position, heads, doings } = standing;
    if (status.head !== heads[0]) throw new StaleScan();
    const last = this.#last;
    const stamps = JSON.stringify(status.files.map(({ path, stamp }) => [path, stamp]));
    const isSame = last?.standing === standing && last.stamps === stamps;
    const changes = isSame ? last.changes : await changesOf(standing, status.files);
    if (last?.standing !== standing) {
      await leaveNote(this.checkout, this.#proof, standing).catch(logged("Noting a checkout"));
    }

    // A fetch or a pull can cause or settle a conflict without changing the file.
    const hasMoved = last?.standing.tip !== standing.tip || last?.standing.base !== standing.base;
    const versionOf = ({ sent, result }: Change): string => `${changeKey(sent)} ${result}`;
    const judged = new Set(hasMoved ? [] : last?.changes.map(versionOf));
    const touched = changes.filter((change) => !judged.has(versionOf(change)));
    const seen = last?.standing.position.tip?.id;
    const tip = position.tip?.id;
    const moves = tip && tip !== seen ? await movesOf(top, tip, seen, doings) : [];
    const removed = goneNeighbours(standing).slice(0, limits.paths.max);
    const gone = JSON.stringify(removed);
    const update = { proof: this.#proof, position, agent_name: refresh.agent_name };
    const contested = await this.#reporter.send(changes, {
      ...update,
      ...refresh,
      moves,
      removed: gone === last?.gone ? [] : removed,
      touched: touched.map(({ sent }) => sent.path),
    });

    const others = await this.othersIn(contested);
    const comparison = await this.#compare(standing, status, touched, others);
    const landed = moves.length > 0 ? await landedIn(standing, others) : [];
    const conflicts = clashesOf(touched, comparison, new Set(contested), this.#conflicted);
    await this.#reporter.send(changes, { ...update, conflicts, landed });
    for (const each of conflicts)
      this.#conflicted[each.with.length ? "add" : "delete"](changeKey(each));
    this.#last = { standing, changes, stamps, gone };
    return comparison;
  }

  /** The changes that were last found to conflict. */
  readonly #conflicted = new Set<string>();

  /** Every conflict of the checkout, also in commits that it has only checked out. It reports nothing. */
  async conflicts(status: Status): Promise<Comparison> {
    const standing = await this.standing();
    const { top, base, heads } = standing;
    const changes = await changesOf(standing, status.files);
    const committed = [...(await changedBetween(top, base, heads[0])).keys()].filter(isGitPath);
    const dirty = status.files.filter(isReportable).map(({ path }) => path);
    const more = [...(await mergeUnits(top, [...committed, ...dirty])).keys()];
    const others = await this.othersIn([
      ...new Set([...more, ...changes.map(({ sent }) => sent.path)]),
    ]);
    return this.#compare(standing, status, changes, others, more);
  }

  /** What the server has of others' changes to these files. */
  async othersIn(paths: string[]): Promise<OthersChange[]> {
    const others: OthersChange[] = [];
    for (const some of inGroups(paths, CHANGE_LIMITS.filesCompared)) {
      const { position } = await this.standing();
      const asked = { checkout: this.checkout, position, paths: some };
      others.push(...(await this.#mail.call("compare_changes", asked)).changes);
    }
    return others;
  }

  async #compare(
    standing: Standing,
    status: Status,
    changes: Change[],
    others: OthersChange[],
    more: string[] = [],
  ): Promise<Comparison> {
    const findings: Comparison["findings"] = [];
    const bySource = Map.groupBy(changes, ({ work }) => work.source);
    for (const source of new Set([WORKING_TREE, ...bySource.keys()])) {
      const own = bySource.get(source) ?? [];
      const paths = [...own.map(({ sent }) => sent.path), ...(source === WORKING_TREE ? more : [])];
      const work = own[0]?.work ?? workingTreeOf(standing);
      const names = namesFor(paths, own);
      const found = await judge(standing, wholeOf(standing.top, work, names, status), others);
      // The merge with the target also shows files that do not count.
      const counted = await mergeUnits(
        standing.top,
        found.map(({ path }) => path),
      );
      findings.push(
        ...found.flatMap((each) => (counted.has(each.path) ? { ...each, source } : [])),
      );
    }
    const added = (bySource.get(WORKING_TREE) ?? []).filter(({ sent }) => !sent.diff.from);
    const numbers = sharedNumbers(
      standing,
      added.map(({ sent }) => sent.path),
      others,
    );
    return { standing, findings, numbers };
  }
}

/** HEAD has moved since the scan, so another commit's files would pass for changes. */
export class StaleScan extends Error {
  constructor() {
    super("HEAD moved while the checkout was read. Try again.");
  }
}

async function landedIn(standing: Standing, others: OthersChange[]) {
  const open = others.filter(({ state }) => state !== "merged");
  if (open.length === 0) return [];
  const landed = await Scratch.use(standing, async (scratch) => {
    const sides = await sidesOf(scratch, standing, open);
    return Promise.all(sides.map((side) => landedAmong(scratch, standing.tip, side)));
  });
  return landed
    .flat()
    .slice(0, limits.paths.max)
    .map(({ checkout, source, path }) => ({ checkout, source, path }));
}

/** The server can't compare changes, so the page shows what checkouts find. */
function clashesOf(
  judged: Change[],
  { findings }: Comparison,
  contested: Set<string>,
  before: Set<string>,
) {
  const byChange = Map.groupBy(findings, changeKey);
  return judged
    .map(({ sent: { path, source } }) => ({
      path,
      source,
      with: (byChange.get(changeKey({ path, source })) ?? []).map((finding) => ({
        checkout: checkoutOf(finding),
        source: finding.other?.source ?? WORKING_TREE,
        path: finding.other?.path ?? path,
        lines: finding.lines,
        certain: finding.certain,
      })),
    }))
    .filter(
      (each) => each.with.length > 0 || contested.has(each.path) || before.has(changeKey(each)),
    );
}
