import { eq, gt, inArray, sql } from "drizzle-orm";
import { logFailure } from "../../../common/log.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import { checkIndex, type Searchable, updateIndex } from "../../../history/search-index.ts";
import { Follower } from "../core/follower.ts";
import { eventField } from "../core/log.ts";
import { events } from "../core/schema.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { MessageRow } from "../mail/schema.ts";
import { messages } from "../mail/schema.ts";

declare module "../core/tx.ts" {
  interface Services {
    history: Indexer;
  }
}

const EVENTS_PER_BATCH = 1000;
const BYTES_PER_BATCH = 1_000_000;
const BYTES_PER_DELETION = 1000;

/** The storage key of the ids that the index rejects. */
const REJECTED = "rejected";
/** Fewer failures than this are taken for bad luck, and more rejections for an outage. */
const FAILURES_BEFORE_BLAME = 2;
const MOST_REJECTED = 20;
const RETRY_MS = 60_000;

/** Each event, with a JSON list of the messages that it adds, changes or deletes. */
const logged = statement((p: Params<{ afterSeq: number }>) => {
  const ids = sql<string>`case
    when ${eq(events.type, "message.sent")} then json_array(${eventField("id")})
    when ${inArray(events.type, ["message.redacted", "message.purged"])} then ${eventField("ids")}
    else '[]' end`;
  return db
    .select({ seq: events.seq, ids })
    .from(events)
    .where(gt(events.seq, p.afterSeq))
    .orderBy(events.seq)
    .limit(EVENTS_PER_BATCH);
});
const searchable = statement((p: Params<{ id: number }>) => {
  const { subject, body, payload, error, size } = messages;
  return db
    .select({ subject, body, payload, error, size })
    .from(messages)
    .where(eq(messages.id, p.id));
});

/** A message's error and payload as words. JSON's own text would glue `\n` to the next word. */
export function dataText({ payload, error }: Pick<MessageRow, "payload" | "error">): string {
  const words = error === null ? [] : [error];
  const gather = (value: unknown): void => {
    if (typeof value !== "object" || value === null) words.push(String(value));
    else if (Array.isArray(value)) value.forEach(gather);
    else for (const [key, inner] of Object.entries(value)) gather([`${key}:`, inner]);
  };
  if (payload !== null) gather(JSON.parse(payload));
  return words.join(" ");
}

/** What the index must be told for it to match what is stored now, whatever the events say. */
interface Changes {
  present: Searchable[];
  gone: number[];
}

/** Follows the log into the search index. A message that the index keeps rejecting is set aside. */
export class Indexer {
  readonly follower: Follower;
  readonly #storage: DurableObjectStorage;
  readonly #env: Env;
  readonly #project: ProjectRecord;
  #rejected: number[];
  #retryAtMs = 0;

  constructor(storage: DurableObjectStorage, env: Env, project: ProjectRecord) {
    this.#storage = storage;
    this.#env = env;
    this.#project = project;
    this.#rejected = storage.kv.get<number[]>(REJECTED) ?? [];
    this.follower = new Follower(storage, {
      name: "history",
      delayMs: 1000,
      write: (afterSeq) => this.#write(afterSeq),
    });
  }

  get status(): { lag_events: number; failures: number; rejected?: number[] } {
    const rejected = this.#rejected;
    return { ...this.follower.status, ...(rejected.length > 0 && { rejected }) };
  }

  /** Indexes every message again, those that were set aside too. */
  rebuild(): void {
    this.#saveRejected([]);
    this.follower.rewind();
  }

  async #write(afterSeq: number): Promise<number> {
    await this.#retryRejected();
    const changes: Changes = { present: [], gone: [] };
    let lastSeq = afterSeq;
    let bytes = 0;
    for (const { seq, ids } of logged.stream(this.#storage, { afterSeq })) {
      lastSeq = seq;
      for (const id of JSON.parse(ids) as number[]) {
        // A retry that seemed to fail may have landed, with text that this event erases.
        if (this.#rejected.includes(id)) changes.gone.push(id);
        else bytes += this.#add(changes, id);
      }
      if (bytes > BYTES_PER_BATCH) break;
    }
    try {
      await this.#store(changes);
      return lastSeq;
    } catch (error) {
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
    const message = searchable.get(this.#storage, { id });
    if (!message) gone.push(id);
    else
      present.push({
        id,
        subject: message.subject,
        body: message.body,
        payload: dataText(message),
      });
    return message?.size ?? BYTES_PER_DELETION;
  }

  #store({ present, gone }: Changes): Promise<void> {
    return updateIndex(this.#env, this.#project, present, gone);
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
    await checkIndex(this.#env, this.#project);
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

  #saveRejected(ids: number[]): void {
    this.#storage.kv.put(REJECTED, ids);
    this.#rejected = ids;
    this.#retryAtMs = Date.now() + RETRY_MS;
  }
}
