import { inGroups } from "../../common/groups.ts";
import { CHANGE_LIMITS, changeKey, isGitPath, WORKING_TREE } from "../../contract/change-terms.ts";
import type { OthersChange } from "../../contract/changes.ts";
import { limits } from "../../contract/limits.ts";
import { handWritten } from "../checkout/counted.ts";
import { checkoutId, checkoutProof } from "../checkout/id.ts";
import type { Status } from "../checkout/status.ts";
import { logged } from "../system/log.ts";
import { type Comparison, clashesOf, compare } from "./compare.ts";
import { type Change, changesOf, isReportable } from "./describe.ts";
import { movesOf } from "./history.ts";
import { landedIn } from "./landed.ts";
import { goneNeighbours, leaveNote, unattended } from "./neighbours.ts";
import { type NamedEdit, type Plan, planOf } from "./plan.ts";
import { Reporter, type Server, type Update } from "./reporter.ts";
import { planStamp } from "./sides.ts";
import { changedBetween, type Standing, watchStanding } from "./standing.ts";
import { withSteps } from "./unfetched.ts";

export type Refresh = Pick<Update, "agent_name" | "went_ahead" | "settled">;

/** Keeps the server told of one checkout's changes, and compares them with others'. */
export class ChangeTracker {
  readonly checkout: string;
  readonly standing: () => Promise<Standing>;
  readonly #mail: Server;
  readonly #proof: string;
  readonly #reporter: Reporter;
  readonly #byProxy: boolean;
  /** As of the last report that went through. */
  #last: { standing: Standing; changes: Change[]; stamps: string; gone: string } | undefined;

  /** With `byProxy`, it reports for a worktree that is not its own. */
  constructor(mail: Server, top: string, byProxy = false) {
    this.#byProxy = byProxy;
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

  /** Reports what has changed since the last report, and compares that and `again`. One at a time. */
  async refresh(
    status: Status,
    refresh: Refresh = {},
    again = new Set<string>(),
  ): Promise<Comparison> {
    const standing = await this.standing();
    const { top, position, heads, doings } = standing;
    if (status.head !== heads[0]) throw new StaleScan();
    const last = this.#last;
    const stamps = JSON.stringify(status.files.map(({ path, stamp }) => [path, stamp]));
    const isSame = last?.standing === standing && last.stamps === stamps;
    const changes = isSame ? last.changes : await changesOf(standing, status.files);
    if (last?.standing !== standing) {
      await leaveNote(this.checkout, this.#proof, standing, this.#byProxy).catch(
        logged("Noting a checkout"),
      );
      if (!this.#byProxy) await this.#reportFor(standing);
    }

    // A fetch or a pull can cause or settle a conflict without changing the file.
    const hasMoved = last?.standing.tip !== standing.tip || last?.standing.base !== standing.base;
    const versionOf = ({ sent, result }: Change): string => `${changeKey(sent)} ${result}`;
    const judged = new Set(hasMoved ? [] : last?.changes.map(versionOf));
    const touched = changes.filter(
      (change) => !judged.has(versionOf(change)) || again.has(change.sent.path),
    );
    const seen = last?.standing.position.tip?.id;
    const tip = position.tip?.id;
    const moves = tip && tip !== seen ? await movesOf(top, tip, seen, doings) : [];
    const removed = goneNeighbours(standing).slice(0, limits.paths.max);
    const gone = JSON.stringify(removed);
    const update = { proof: this.#proof, position, agent_name: refresh.agent_name };
    const { contested, planned = [] } = await this.#reporter.send(changes, {
      ...update,
      ...refresh,
      moves: await withSteps(standing, moves),
      removed: gone === last?.gone ? [] : removed,
      touched: touched.map(({ sent }) => sent.path),
    });

    const others = await this.othersIn(contested);
    const comparison = await compare(standing, status, touched, others);
    const landed = moves.length > 0 ? await landedIn(standing, others) : [];
    // An empty list takes back an earlier finding, which only a contested file can have.
    const isContested = new Set(contested);
    const conflicts = clashesOf(touched, comparison).filter(
      (each) => each.with.length > 0 || isContested.has(each.path),
    );
    // A sidecar that was killed during an edit never says that it was made.
    const settled = planned.filter(({ path, stamp }) => stamp !== planStamp(top, path));
    await this.#reporter.send(changes, { ...update, conflicts, landed, settled });
    this.#last = { standing, changes, stamps, gone };
    return comparison;
  }

  /** Every conflict of the checkout, also in commits that it has only checked out. It reports nothing. */
  async conflicts(status: Status): Promise<Comparison> {
    const standing = await this.standing();
    const { top, base, heads } = standing;
    const changes = await changesOf(standing, status.files);
    const committed = [...(await changedBetween(top, base, heads[0])).keys()].filter(isGitPath);
    const dirty = status.files.filter(isReportable).map(({ path }) => path);
    const more = [...(await handWritten(top, [...committed, ...dirty]))];
    const others = await this.othersIn([
      ...new Set([...more, ...changes.map(({ sent }) => sent.path)]),
    ]);
    return compare(standing, status, changes, others, more);
  }

  /** The agent that made each of these changes of the working tree, if it is known and online. */
  async authorsOf(paths: string[]): Promise<Map<string, string>> {
    const all = await this.othersIn([...new Set(paths)], "anyone");
    const own = all.filter(
      ({ checkout, source }) => checkout === this.checkout && source === WORKING_TREE,
    );
    return new Map(
      own.flatMap(({ path, agent, presence }) =>
        agent && presence !== "offline" ? [[path, agent]] : [],
      ),
    );
  }

  /** What the server has of the changes to these files, other than those of `checkout`. */
  async othersIn(paths: string[], checkout = this.checkout): Promise<OthersChange[]> {
    const others: OthersChange[] = [];
    for (const some of inGroups(paths, CHANGE_LIMITS.filesCompared)) {
      const { position } = await this.standing();
      const asked = { checkout, position, paths: some };
      others.push(...(await this.#mail.call("compare_changes", asked)).changes);
    }
    return others;
  }

  /** No session runs in these worktrees, so their commits would go unseen. */
  async #reportFor(standing: Standing): Promise<void> {
    for (const { top, head } of unattended(standing)) {
      const tracker = new ChangeTracker(this.#mail, top, true);
      const status = { head, branch: undefined, files: [] };
      await tracker.refresh(status).catch(logged("Reporting for another worktree"));
    }
  }
}

/** HEAD has moved since the scan, so another commit's files would pass for changes. */
export class StaleScan extends Error {
  constructor() {
    super("HEAD moved while the checkout was read. Try again.");
  }
}
