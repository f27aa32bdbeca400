import { and, count, desc, eq, gt, lte } from "drizzle-orm";
import { splitAddress } from "../../../contract/address.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import { Follower } from "../core/follower.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import type { Store } from "../core/store.ts";
import type { BackgroundJob, Tx } from "../core/tx.ts";
import { addressesOf, attachmentsOf, findMessage } from "../mail/messages.ts";
import { isInterim } from "../mail/post.ts";
import type { MessageRow } from "../mail/schema.ts";
import { callPeer } from "../peers/protocol.ts";
import { BY_SLUG } from "../peers/queue.ts";
import { outbox } from "../peers/schema.ts";
import { addressBySlug, bounceAll } from "./addressing.ts";
import type { Envelope, Parcel, PeerRequest } from "./envelope.ts";

declare module "../core/tx.ts" {
  interface Services {
    outbox: Outbox;
  }
}

const ENTRIES_PER_BATCH = 200;
const BYTES_PER_BATCH = 2_000_000;
/** The other project spends up to three of its call's 1,000 subrequests on each. */
const ATTACHMENTS_PER_BATCH = 250;
/** A send flushes its own mail. The alarm is for what that leaves. */
const DELAY_MS = 1000;
const BATCHES_PER_FLUSH = 4;

const lastOf = statement((p: Params<{ projectId: number }>) =>
  db
    .select()
    .from(outbox)
    .where(eq(outbox.projectId, p.projectId))
    .orderBy(desc(outbox.id))
    .limit(1),
);
const batch = statement((p: Params<{ projectId: number; afterId: number }>) =>
  db
    .select()
    .from(outbox)
    .where(and(eq(outbox.projectId, p.projectId), gt(outbox.id, p.afterId)))
    .orderBy(outbox.id)
    .limit(ENTRIES_PER_BATCH),
);
const remove = statement((p: Params<{ projectId: number; lastId: number }>) =>
  db.delete(outbox).where(and(eq(outbox.projectId, p.projectId), lte(outbox.id, p.lastId))),
);
const backlog = statement(() =>
  db
    .select({ projectId: outbox.projectId, slug: outbox.slug, waiting: count() })
    .from(outbox)
    .groupBy(outbox.projectId, outbox.slug),
);

/** Sends other projects their mail, in order. Each has its own follower, so none blocks another. */
export class Outbox implements BackgroundJob {
  readonly #database: Database;
  readonly #env: Env;
  readonly #store: () => Store;
  readonly #followers = new Map<number, Follower>();

  constructor(database: Database, env: Env, store: () => Store) {
    this.#database = database;
    this.#env = env;
    this.#store = store;
    for (const { projectId } of backlog.all(database)) this.#notice(projectId);
  }

  get dueAtMs(): number {
    let dueAtMs = Number.POSITIVE_INFINITY;
    for (const follower of this.#followers.values()) dueAtMs = Math.min(dueAtMs, follower.dueAtMs);
    return dueAtMs;
  }

  get status(): { project: string; waiting: number; failures: number }[] {
    return backlog.all(this.#database).map(({ projectId, slug: project, waiting }) => ({
      project,
      waiting,
      failures: this.#followers.get(projectId)?.status.failures ?? 0,
    }));
  }

  committed({ changed }: Tx): void {
    for (const key of changed) {
      if (key.startsWith("outbox:")) this.#notice(Number(key.slice("outbox:".length)));
    }
  }

  catchUp(batches: number): Promise<unknown> {
    const due = [...this.#followers.values()].filter(({ dueAtMs }) => dueAtMs <= Date.now());
    return Promise.all(due.map((follower) => follower.catchUp(batches)));
  }

  flush(projectIds: ReadonlySet<number>): Promise<unknown> {
    return Promise.all(
      [...projectIds].map((id) => this.#followers.get(id)?.catchUp(BATCHES_PER_FLUSH)),
    );
  }

  #notice(projectId: number): void {
    const last = lastOf.get(this.#database, { projectId });
    if (!last) return;
    let follower = this.#followers.get(projectId);
    if (!follower) {
      const peer: ProjectRecord = JSON.parse(last.project);
      const write = (afterId: number): Promise<number> =>
        projectId === BY_SLUG
          ? addressBySlug(this.#store(), this.#env, afterId)
          : this.#send(peer, afterId);
      follower = new Follower(this.#database, {
        name: `outbox.${projectId}`,
        firstAtMs: () => Date.now(),
        delayMs: () => DELAY_MS,
        write,
      });
      this.#followers.set(projectId, follower);
    }
    follower.notice(last.id);
  }

  async #send(peer: ProjectRecord, afterId: number): Promise<number> {
    const store = this.#store();
    const tx = store.begin();
    const envelopes: Envelope[] = [];
    let lastId = afterId;
    let bytes = 0;
    let attachments = 0;
    for (const { id, messageId, note } of batch.stream(tx, { projectId: peer.id, afterId })) {
      lastId = id;
      const message = messageId === null ? undefined : findMessage(tx, messageId);
      if (message) envelopes.push({ id, ...parcelFor(tx, peer, message) });
      else if (note !== null) envelopes.push({ id, ...JSON.parse(note) });
      bytes += message ? message.size + message.addresses.length : 0;
      attachments += message ? attachmentsOf(message).length : 0;
      if (bytes > BYTES_PER_BATCH || attachments > ATTACHMENTS_PER_BATCH) break;
    }
    const reply = await callPeer(this.#env, peer, {
      source: store.project,
      envelopes,
    } satisfies PeerRequest);
    store.write((after) => {
      for (const envelope of "gone" in reply ? envelopes : []) {
        if (envelope.kind === "message") bounceAll(after, peer.slug, envelope.message.id);
      }
      remove.run(after, { projectId: peer.id, lastId });
    });
    return lastId;
  }
}

function isIn(peer: ProjectRecord, address: string): boolean {
  return splitAddress(address).project === peer.slug;
}

/** A project learns only its own bcc recipients. */
function parcelFor(tx: Tx, peer: ProjectRecord, message: MessageRow): Parcel {
  const { to, cc, bcc } = addressesOf(tx, message.id);
  const addresses = JSON.stringify({ to, cc, bcc: bcc.filter((address) => isIn(peer, address)) });
  const request = message.replyTo === null ? undefined : findMessage(tx, message.replyTo);
  const answers =
    request && isIn(peer, request.sender) ? (request.foreignId ?? undefined) : undefined;
  const interim = isInterim(tx, message.id);
  return { kind: "message", message: { ...message, addresses }, answers, interim };
}
