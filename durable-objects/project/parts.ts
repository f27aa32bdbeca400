import type { ProjectRecord } from "../../contract/call.ts";
import { moveLine, noteRestart } from "./arbitration/line/turns.ts";
import { Archive } from "./archive/archive.ts";
import { BlobSweeper } from "./attachments/sweeper.ts";
import { Store } from "./core/store.ts";
import type { Services, Tx } from "./core/tx.ts";
import { Outbox } from "./cross-project/outbox.ts";
import { Dispatcher } from "./dispatcher.ts";
import { Scrubber } from "./erasure/scrubber.ts";
import { replays, timedJobs } from "./features.ts";
import { hasFutureMail, mendFutureDates } from "./restore/future-dates.ts";
import { Indexer } from "./search/indexer.ts";
import { SessionSockets } from "./sessions/sockets.ts";
import { EventSockets } from "./sockets/event-sockets.ts";
import { Listeners } from "./sockets/listeners.ts";
import { Subscriptions } from "./sockets/subscriptions.ts";
import { Waits } from "./sockets/waits.ts";
import { WebhookSender } from "./webhooks/sender.ts";

export interface Parts {
  store: Store;
  services: Services;
  dispatcher: Dispatcher;
  streams: EventSockets;
  subscriptions: Subscriptions;
  waits: Waits;
  listeners: Listeners;
  sessions: SessionSockets;
}

/** Wires a project's object together, each time that it wakes. */
export function assemble(
  ctx: DurableObjectState,
  env: Env,
  project: ProjectRecord,
  alarmAtMs: number | null,
): Parts {
  const { storage } = ctx;
  const history = new Indexer(storage, env, project);
  const archive = new Archive(storage, env, project);
  const outbox = new Outbox(storage, env, () => store);
  const blobs = new BlobSweeper(storage, env, project);
  const scrubber = new Scrubber(storage, () => store, archive);
  const streams = new EventSockets(ctx, env, project);
  const subscriptions = new Subscriptions(ctx, () => store);
  const waits = new Waits(subscriptions);
  const line = { committed: (tx: Tx) => moveLine(store, tx) };
  const listeners = new Listeners(subscriptions, env, () => store);
  const sessions = new SessionSockets(subscriptions, () => store);
  const webhooks = new WebhookSender(ctx, env, () => store);
  const store: Store = new Store(storage, project, {
    jobs: timedJobs,
    followers: [history.follower, archive.follower],
    backgroundJobs: [outbox, blobs, webhooks, scrubber, sessions],
    listeners: [
      streams,
      subscriptions,
      listeners,
      outbox,
      blobs,
      sessions,
      webhooks,
      scrubber,
      line,
    ],
    alarmAtMs,
  });
  noteRestart(store, (ticket) => waits.isConnected(ticket));
  const services = { env, history, archive, outbox, blobs, webhooks, scrubber, replays };
  if (hasFutureMail(store)) store.write((tx) => mendFutureDates(tx, services));
  return {
    store,
    services,
    streams,
    subscriptions,
    waits,
    listeners,
    sessions,
    dispatcher: new Dispatcher(store, { waits, listeners, sessions }, services),
  };
}
