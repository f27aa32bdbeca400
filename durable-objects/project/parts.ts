import type { ProjectRecord } from "../../contract/call.ts";
import { Archive } from "./archive/archive.ts";
import { BlobSweeper } from "./attachments/sweeper.ts";
import { Store } from "./core/store.ts";
import type { Services } from "./core/tx.ts";
import { Outbox } from "./cross-project/outbox.ts";
import { Dispatcher } from "./dispatcher.ts";
import { Scrubber } from "./erasure/scrubber.ts";
import { replays, timedJobs } from "./features.ts";
import { leaveLine, ticketsInLine } from "./reservations/line.ts";
import { Indexer } from "./search/indexer.ts";
import { SessionSockets } from "./sessions/sockets.ts";
import { EventSockets } from "./sockets/event-sockets.ts";
import { ListenerSockets } from "./sockets/listener-sockets.ts";
import { WaitSockets } from "./sockets/wait-sockets.ts";
import { WebhookSender } from "./webhooks/sender.ts";

export interface Parts {
  store: Store;
  services: Services;
  dispatcher: Dispatcher;
  streams: EventSockets;
  waits: WaitSockets;
  listeners: ListenerSockets;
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
  const waits = new WaitSockets(ctx);
  const listeners = new ListenerSockets(ctx, env, () => store);
  const sessions = new SessionSockets(ctx, () => store);
  const webhooks = new WebhookSender(ctx, env, () => store);
  const store: Store = new Store(storage, project, {
    jobs: timedJobs,
    followers: [history.follower, archive.follower],
    backgroundJobs: [outbox, blobs, webhooks, scrubber],
    listeners: [streams, waits, listeners, outbox, blobs, sessions, webhooks, scrubber],
    alarmAtMs,
  });
  // A restart closes sockets without calling webSocketClose, so their waiters are removed here.
  const left = ticketsInLine(store).filter((ticket) => !waits.isOpen(ticket));
  for (const ticket of left) store.write((tx) => leaveLine(tx, ticket));
  const services = { env, history, archive, outbox, blobs, webhooks, scrubber, replays };
  return {
    store,
    services,
    streams,
    waits,
    listeners,
    sessions,
    dispatcher: new Dispatcher(store, { waits, listeners, sessions }, services),
  };
}
