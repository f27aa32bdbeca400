import { toErrorBody } from "../../../common/failure.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import { MailError } from "../../../contract/errors.ts";
import type { Slice } from "../../../git/pack.ts";
import { Follower } from "../core/follower.ts";
import { eventAt } from "../core/log.ts";
import {
  commitsOfAgent,
  draftCommit,
  forgetCommits,
  headOf,
  newestAmong,
  type RecentCommit,
  saveCommit,
} from "./commits.ts";
import { Packs } from "./packs.ts";
import {
  type ArchiveReply,
  type ArchiveRequest,
  type Plan,
  READ_LEASE_MS,
  type Stretch,
} from "./requests.ts";
import { stateOf, updateState } from "./state.ts";
import { PackUpkeep } from "./upkeep.ts";

declare module "../core/tx.ts" {
  interface Services {
    archive: Archive;
  }
}

/** Within one request's CPU time and subrequests. The alarm drains a longer backlog. */
const BATCHES_PER_FETCH = 150;

/**
 * A batch writes about 20 rows however little it holds, so a few events wait long for company.
 * Many are written soon, so that a clone, which first writes what is waiting, has little to do.
 */
function batchDelayMs(waiting: number): number {
  if (waiting >= 200) return 30_000;
  return waiting >= 40 ? 600_000 : 3_600_000;
}

function rewritten(): MailError {
  return new MailError(
    "NOT_FOUND",
    "The archive has no such commit. An erasure may have rewritten it: clone it again.",
  );
}

/** A project's git archive: follows the log into R2, and tells the Worker what to stream. */
export class Archive {
  readonly follower: Follower;
  readonly #storage: DurableObjectStorage;
  readonly #packs: Packs;
  readonly #upkeep: PackUpkeep;

  constructor(storage: DurableObjectStorage, env: Env, project: ProjectRecord) {
    this.#storage = storage;
    this.#packs = new Packs(storage, env.ARCHIVE, `${project.uid}/git/`);
    this.#upkeep = new PackUpkeep(storage, this.#packs);
    this.follower = new Follower(storage, {
      name: "archive",
      firstAtMs: (afterSeq) => eventAt.get(storage, { seq: afterSeq + 1 })?.atMs,
      delayMs: batchDelayMs,
      write: (afterSeq) => this.#write(afterSeq),
      upkeep: this.#upkeep,
    });
  }

  async serve(request: ArchiveRequest): Promise<ArchiveReply> {
    try {
      switch (request.kind) {
        case "head":
          return { answer: await this.#freshHead() };
        case "plan":
          return { answer: this.#plan(request) };
        case "slices":
          return { answer: this.#lease(request) };
      }
    } catch (error) {
      return { error: toErrorBody(error) };
    }
  }

  /** Newest first. */
  recentCommits(agent: string, limit: number): RecentCommit[] {
    return commitsOfAgent(this.#storage, agent, limit);
  }

  /**
   * Drops the whole history, to be rebuilt from the log as it now is. Call it inside the
   * transaction that scrubs the log: the alarm that follows rebuilds, and deletes the old packs.
   */
  restart(): void {
    const generation = stateOf(this.#storage).generation + 1;
    updateState(this.#storage, { generation, pinnedSeq: 0, readUntilMs: 0, upkeepRetryAtMs: 0 });
    forgetCommits(this.#storage);
    this.#packs.retireAll();
    this.#upkeep.noticeChange();
    this.follower.rewind();
  }

  async #write(afterSeq: number): Promise<number> {
    const storage = this.#storage;
    const { pinnedSeq } = stateOf(storage);
    const head = headOf(storage);
    // A crash can come between saving a commit and saving the cursor.
    if (head && head.lastSeq > afterSeq) return head.lastSeq;
    const draft = draftCommit(storage, head, pinnedSeq);
    if (!draft) return afterSeq;

    const { lastSeq } = draft.commit;
    updateState(storage, { pinnedSeq: lastSeq });
    try {
      const added = await this.#packs.add(
        draft.pack,
        (key) => this.#packs.bucket.put(key, draft.packContent),
        () => saveCommit(storage, draft),
      );
      return added ? lastSeq : 0;
    } finally {
      this.#upkeep.noticeChange();
    }
  }

  async #freshHead(): Promise<string> {
    const head = (await this.follower.drain(BATCHES_PER_FETCH)) && headOf(this.#storage);
    if (head) return head.id;
    throw new MailError(
      "UNAVAILABLE",
      "The archive's storage is down or it is still catching up. Mail is not affected. Try again shortly.",
    );
  }

  #plan({ wants, haves, thin }: Extract<ArchiveRequest, { kind: "plan" }>): Plan {
    const storage = this.#storage;
    const wanted = newestAmong(storage, wants);
    if (!wanted || !wants.every((id) => newestAmong(storage, [id]))) throw rewritten();
    const common = newestAmong(storage, haves);
    // New entries are deltas against old ones. A client that can't take that gets them all.
    let start = thin ? common : undefined;
    if (common && common.lastSeq >= wanted.lastSeq) start = wanted;
    return {
      generation: stateOf(storage).generation,
      common: common?.id,
      fromByte: start?.endByte ?? 0,
      toByte: wanted.endByte,
      objects: wanted.endObject - (start?.endObject ?? 0),
    };
  }

  #lease({ generation, fromByte, toByte }: Stretch): Slice[] {
    if (generation !== stateOf(this.#storage).generation) throw rewritten();
    updateState(this.#storage, { readUntilMs: Date.now() + READ_LEASE_MS });
    return this.#packs.slicesBetween(fromByte, toByte);
  }
}
