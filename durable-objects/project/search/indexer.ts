import { and, eq, gt, inArray, sql } from "drizzle-orm";
import { logFailure } from "../../../common/log.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import { hasRoom, isDatabaseFull, usageOf } from "../../../history/room.ts";
import { type Searchable, updateHistory } from "../../../history/write.ts";
import { Follower } from "../core/follower.ts";
import { eventField } from "../core/log.ts";
import { events } from "../core/schema.ts";
import { db, type Params, statement } from "../core/statement.ts";
import { findDelayed } from "../mail/delayed.ts";
import { findMessage } from "../mail/messages.ts";
import { indexingBytes, searchableOf } from "./searchable.ts";

declare module "../core/tx.ts" {
  interface Services {
    history: Indexer;
  }
}

const EVENTS_PER_BATCH = 1000;
const BYTES_PER_BATCH = 1_000_000;
/** Each is two of the 50 D1 queries that the free plan allows one call. */
const BATCHES_PER_SEARCH = 20;

/** The storage key of the layout that the cursor counts for. Another one is filled from the start. */
const LAYOUT = "history layout";
const CURRENT_LAYOUT = 2;
/** The storage key of the first message that was left out for lack of room. */
const LEFT_OUT = "left out";

/** The storage key of the ids that the index rejects. */
const REJECTED = "rejected";
/** Fewer failures than this are taken for bad luck, and more rejections for an outage. */
const FAILURES_BEFORE_BLAME = 2;
const MOST_REJECTED = 20;
const RETRY_MS = 60_000;

const ERASURES = ["message.redacted", "message.purged"] as const;

const firstAboutMail = statement((p: Params<{ afterSeq: number }>) =>
  db
    .select({ atMs: events.atMs })
    .from(events)
    .where(and(gt(events.seq, p.afterSeq), inArray(events.type, ["message.sent", ...ERASURES])))
    .orderBy(events.seq)
    .limit(1),
);

/** Each event, with a JSON list of the messages that it adds, changes or deletes. */
const logged = statement((p: Params<{ afterSeq: number }>) => {
  const ids = sql<string>`case
    when ${eq(events.type, "message.sent")} then json_array(${eventField("id")})
    when ${inArray(events.type, ERASURES)} then ${eventField("ids")}
    else '[]' end`;
  return db
    .select({ seq: events.seq, type: events.type, ids })
    .from(events)
    .where(gt(events.seq, p.afterSeq))
    .orderBy(events.seq)
    .limit(EVENTS_PER_BATCH);
});

/** What the index must be told for it to match what is stored now, whatever the events say. */
interface Changes {
  present: Searchable[];
  gone: number[];
}

/** Stands in for a message, to tell whether the index takes any row. No message has its id. */
const PROBE: Searchable = {
  id: 0,
  createdAtUs: 0,
  threadId: null,
  topic: null,
  messageType: null,
  sender: "",
  importance: "low",
  ackRequired: 0,
  subject: "check",
  recipients: [],
  attachments: [],
  payload: "",
  body: "",
};

interface LeftOut {
  id: number;
  afterSeq: number;
  /** The size of the database, if it was full as a whole. */
  fullAtBytes?: number;
}

function leftOutWarning({ id, fullAtBytes }: LeftOut): string {
  const [cause, remedy] =
    fullAtBytes === undefined
      ? [
          "The workspace has used up its share of the search index",
          "raise AGENT_MAIL_HISTORY_BYTES",
        ]
      : ["The search database is full", "call rebuild_search_index once it has a higher limit"];
  return `${cause}, so this search left out mail from message ${id} on. An admin can purge old mail, or ${remedy}.`;
}

/**
 * Follows the log into the history. A message that the index keeps rejecting is set aside. While the
 * workspace or the database has no room, new mail is left out and erasures go on.
 */
export class Indexer {
  readonly follower: Follower;
  readonly #storage: DurableObjectStorage;
  readonly #env: Env;
  readonly #project: ProjectRecord;
  #rejected: number[];
  #retryAtMs = 0;
  #leftOut: LeftOut | undefined;
  /** The warning that the history was last given. */
  #storedWarning: string | null = null;

  constructor(storage: DurableObjectStorage, env: Env, project: ProjectRecord) {
    this.#storage = storage;
    this.#env = env;
    this.#project = project;
    this.#rejected = storage.kv.get<number[]>(REJECTED) ?? [];
    this.#leftOut = storage.kv.get<LeftOut>(LEFT_OUT);
    this.follower = new Follower(storage, {
      name: "history",
      firstAtMs: (afterSeq) => firstAboutMail.get(storage, { afterSeq })?.atMs,
      delayMs: () => 1000,
      write: (afterSeq) => this.#write(afterSeq),
    });
    if (storage.kv.get(LAYOUT) !== CURRENT_LAYOUT) {
      this.rebuild();
      storage.kv.put(LAYOUT, CURRENT_LAYOUT);
    }
  }

  get status(): Follower["status"] & { rejected?: number[]; left_out_from?: number } {
    const rejected = this.#rejected;
    return {
      ...this.follower.status,
      ...(rejected.length > 0 && { rejected }),
      ...(this.#leftOut && { left_out_from: this.#leftOut.id }),
    };
  }

  /** Says which messages a search can't find, if there are any. */
  get warning(): string | null {
    const sentences = [
      this.#rejected.length > 0 &&
        `The search index rejects message ${this.#rejected.join(", ")}, so this search left it out. Read it with get_message.`,
      this.#leftOut && leftOutWarning(this.#leftOut),
    ];
    return sentences.filter(Boolean).join(" ") || null;
  }

  /** Indexes every message again, those that were set aside too. */
  rebuild(): void {
    if (this.#rejected.length > 0) this.#saveRejected([]);
    this.#saveLeftOut(undefined);
    this.follower.rewind();
  }

  /** Writes what is logged so far, and says whether it got through it all. */
  async catchUp(): Promise<boolean> {
    if (!(await this.follower.drain(BATCHES_PER_SEARCH))) return false;
    if (!this.#leftOut || !(await this.#hasRoom())) return true;
    this.#resume();
    return this.follower.drain(1);
  }

  async #hasRoom(): Promise<boolean> {
    const usage = await usageOf(this.#env, this.#project);
    return hasRoom(this.#env, usage, this.#leftOut?.fullAtBytes);
  }

  /** Goes back for the mail that was left out. */
  #resume(): void {
    if (!this.#leftOut) return;
    this.#storedWarning = this.warning;
    this.follower.rewind(this.#leftOut.afterSeq);
    this.#saveLeftOut(undefined);
  }

  async #write(afterSeq: number): Promise<number> {
    const usage = await usageOf(this.#env, this.#project);
    const isFull = !hasRoom(this.#env, usage, this.#leftOut?.fullAtBytes);
    if (!isFull && this.#leftOut && this.#leftOut.afterSeq <= afterSeq) {
      this.#resume();
      return afterSeq;
    }
    await this.#retryRejected();
    const changes: Changes = { present: [], gone: [] };
    let lastSeq = afterSeq;
    let bytes = 0;
    let firstSent: LeftOut | undefined;
    for (const { seq, type, ids } of logged.stream(this.#storage, { afterSeq })) {
      lastSeq = seq;
      for (const id of JSON.parse(ids) as number[]) {
        if (type === "message.sent") firstSent ??= { id, afterSeq: seq - 1 };
        // A retry that seemed to fail may have landed, with text that this event erases.
        if (this.#rejected.includes(id)) changes.gone.push(id);
        else if (isFull && type === "message.sent") this.#leaveOut({ id, afterSeq: seq - 1 });
        else bytes += this.#add(changes, id);
      }
      // Purged mail has no size any more, and each of its events was sized to be one batch.
      if (bytes > BYTES_PER_BATCH || type === "message.purged") break;
    }
    try {
      await this.#store(changes);
      // An erasure may have made room, and an idle project has no later batch to notice it.
      if (isFull && changes.gone.length > 0 && (await this.#hasRoom())) this.#resume();
      return lastSeq;
    } catch (error) {
      if (isDatabaseFull(error) && !isFull && firstSent) {
        // Failing on would refuse every search, and keep the purge that makes room from its turn.
        this.#saveLeftOut({ ...firstSent, fullAtBytes: usage.databaseBytes });
        logFailure("history.full", error);
        return afterSeq;
      }
      // It had no room even for the warning.
      if (isDatabaseFull(error) && changes.present.length + changes.gone.length === 0)
        return lastSeq;
      const id = await this.#culpritAmong(changes.present);
      if (id === undefined) throw error;
      // An earlier version of it may hold text that has since been redacted.
      await this.#store({ present: [], gone: [id] });
      this.#saveRejected([...this.#rejected, id]);
      logFailure("history.rejected", error, { message_id: id });
      return afterSeq;
    }
  }

  /** Gives the bytes that it adds to a batch. */
  #add({ present, gone }: Changes, id: number): number {
    const message = findMessage(this.#storage, id);
    // A redaction also names the draft of delayed mail, which nobody may find.
    if (!message || findDelayed(this.#storage, id)) gone.push(id);
    else present.push(searchableOf(message));
    return indexingBytes(message?.size ?? 0);
  }

  async #store({ present, gone }: Changes): Promise<void> {
    const { warning } = this;
    if (present.length + gone.length === 0 && warning === this.#storedWarning) return;
    await updateHistory(this.#env, this.#project, { present, gone, warning });
    this.#storedWarning = warning;
  }

  #takes(present: Searchable[], gone: number[] = []): Promise<boolean> {
    return this.#store({ present, gone }).then(
      () => true,
      () => false,
    );
  }

  /** A message that fails alone while the index takes other rows. Throws if it takes none. */
  async #culpritAmong(messages: Searchable[]): Promise<number | undefined> {
    const persists = this.follower.status.failures >= FAILURES_BEFORE_BLAME;
    if (!persists || this.#rejected.length >= MOST_REJECTED) return undefined;
    await this.#store({ present: [PROBE], gone: [PROBE.id] });
    let suspects = messages;
    while (suspects.length > 1) {
      const half = suspects.slice(0, suspects.length >> 1);
      suspects = (await this.#takes(half)) ? suspects.slice(half.length) : half;
    }
    return (await this.#takes(suspects)) ? undefined : suspects[0]?.id;
  }

  /** They take turns, as part of a batch, so that a retry can't overtake a redaction. */
  async #retryRejected(): Promise<void> {
    const [id, ...others] = this.#rejected;
    if (id === undefined || Date.now() < this.#retryAtMs) return;
    const changes: Changes = { present: [], gone: [] };
    this.#add(changes, id);
    const taken = await this.#takes(changes.present, changes.gone);
    this.#saveRejected(taken ? others : [...others, id]);
  }

  #leaveOut(first: LeftOut): void {
    if (first.afterSeq < (this.#leftOut?.afterSeq ?? Infinity)) this.#saveLeftOut(first);
  }

  #saveLeftOut(first: LeftOut | undefined): void {
    if (first) this.#storage.kv.put(LEFT_OUT, first);
    else if (this.#leftOut) this.#storage.kv.delete(LEFT_OUT);
    this.#leftOut = first;
  }

  #saveRejected(ids: number[]): void {
    this.#storage.kv.put(REJECTED, ids);
    this.#rejected = ids;
    this.#retryAtMs = Date.now() + RETRY_MS;
  }
}
