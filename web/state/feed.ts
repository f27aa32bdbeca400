import { signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { AgentMail, ProjectEvent, Result, StreamStatus } from "../../client/index.ts";
import type { REDACTED } from "../../contract/erasure.ts";
import { type Failure, toFailure } from "./failure.ts";
import { threadOf } from "./route.ts";
import { forgetKeptValues } from "./visit.ts";

/** How much of the log is read on opening, whatever its length. */
const OPENING_EVENTS = 100;
const EARLIER_EVENTS = 1000;
/** Events that arrive within this time are drawn together. */
const GATHER_MS = 100;
/** After more events at once than anyone can read, drawing often would only make the page slow. */
const FLOOD_EVENTS = 20;
const FLOOD_GATHER_MS = 1000;

const ERASED: typeof REDACTED = "[redacted]";

/** A kind of event, or one agent, message or thread. `everything` reaches every listener. */
export type ChangeKind =
  | "everything"
  | "agent"
  | "message"
  | "message.sent"
  | "message.pinned"
  | "message.unpinned"
  | "reservation"
  | "task"
  | "search"
  | "session"
  | `agent:${string}`
  | `message:${number}`
  | `thread:${string}`;

export function recipientsOf({ to, cc, bcc }: Record<"to" | "cc" | "bcc", string[]>): string[] {
  return [...to, ...cc, ...bcc];
}

function agentsIn(event: ProjectEvent): (string | undefined)[] {
  if (event.type === "message.sent") return [event.from, ...recipientsOf(event)];
  const { agent, worker, by } = event as { agent?: string; worker?: string; by?: string };
  return [agent, worker, by];
}

function kindsOf(event: ProjectEvent): string[] {
  if ("ids" in event) return ["everything"];
  const [kind = ""] = event.type.split(".");
  const kinds = [kind, event.type, ...agentsIn(event).map((name) => `agent:${name}`)];
  if ("id" in event && kind !== "reservation") kinds.push(`message:${event.id}`);
  if ("thread_id" in event) kinds.push(`thread:${threadOf(event)}`);
  return kinds;
}

/** The server scrubs its log, and this copy of it must not go on showing what was erased. */
function scrubbed(erased: Set<number>, events: ProjectEvent[]): ProjectEvent[] {
  return events.map((event) =>
    "subject" in event && erased.has(event.id) ? { ...event, subject: ERASED } : event,
  );
}

/** The recent end of one project's log, kept current over its socket. */
export class Feed {
  readonly client: AgentMail;
  readonly project: Result<"project_status">;
  /** Newest first. */
  readonly events = signal<ProjectEvent[]>([]);
  /** The log before `events` ends at this seq. 0 means that there is none. */
  readonly earlierSeq = signal(0);
  readonly status = signal<"connecting" | Exclude<StreamStatus, "restored">>("connecting");
  /** Why the stream ended for good. */
  readonly failure = signal<Failure | undefined>(undefined);
  /** While the reader holds the log still, new events wait in `#unseen`. */
  readonly paused = signal(false);
  readonly #listeners = new Set<(kinds: Set<string>) => void>();
  #arrived: ProjectEvent[] = [];
  #unseen: ProjectEvent[] = [];
  #gatherMs = GATHER_MS;
  #room = EARLIER_EVENTS;

  private constructor(client: AgentMail, project: Result<"project_status">) {
    this.client = client;
    this.project = project;
    this.earlierSeq.value = project.last_seq;
  }

  static async open(client: AgentMail): Promise<Feed> {
    const feed = new Feed(client, await client.call("project_status", {}));
    await feed.#readEarlier(OPENING_EVENTS);
    return feed;
  }

  async showEarlier(): Promise<void> {
    this.#room += EARLIER_EVENTS;
    await this.#readEarlier(EARLIER_EVENTS);
  }

  setPaused(paused: boolean): void {
    this.paused.value = paused;
    if (!paused) this.#showUnseen();
  }

  /** After `onRestored`, all that this feed has shown may be wrong, and a new one must be opened. */
  async follow(signal: AbortSignal, onRestored: () => void): Promise<void> {
    const onStatus = (status: StreamStatus): void => {
      if (status === "open" && this.status.value === "reconnecting") this.tell(["everything"]);
      if (status === "restored") onRestored();
      else this.status.value = status;
    };
    this.client.watchSessions(() => this.tell(["session"]), { signal });
    try {
      for await (const event of this.client.events({
        after: this.project.last_seq,
        signal,
        onStatus,
      })) {
        if (this.#arrived.push(event) === 1) setTimeout(() => this.#takeArrived(), this.#gatherMs);
      }
    } catch (error) {
      this.failure.value = toFailure(error);
    }
  }

  /** Gives the function that stops listening. */
  listen(kinds: readonly ChangeKind[], changed: () => void): () => void {
    const listener = (touched: Set<string>): void => {
      if (touched.has("everything") || kinds.some((kind) => touched.has(kind))) changed();
    };
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async #readEarlier(count: number): Promise<void> {
    const endSeq = this.earlierSeq.value;
    const page = await this.client.call("list_recent_events", { before: endSeq + 1, limit: count });
    // New events may have pushed old ones out meanwhile, and these would then follow a gap.
    if (this.earlierSeq.value !== endSeq) return;
    this.events.value = [...this.events.value, ...(page.result as ProjectEvent[])];
    this.earlierSeq.value = page.has_more ? Number(page.next?.before) - 1 : 0;
  }

  #takeArrived(): void {
    const arrived = this.#arrived.reverse();
    this.#arrived = [];
    this.#gatherMs = arrived.length > FLOOD_EVENTS ? FLOOD_GATHER_MS : GATHER_MS;
    // One more than is kept, so that `#showUnseen` sees that some were dropped, and where.
    this.#unseen = arrived.concat(this.#unseen).slice(0, EARLIER_EVENTS + 1);
    const erased = new Set(arrived.flatMap((event) => ("ids" in event ? event.ids : [])));
    if (erased.size > 0) {
      forgetKeptValues();
      this.#unseen = scrubbed(erased, this.#unseen);
      this.events.value = scrubbed(erased, this.events.value);
    }
    if (!this.paused.value) this.#showUnseen();
    this.tell(arrived.flatMap(kindsOf));
  }

  #showUnseen(): void {
    if (this.#unseen.length > EARLIER_EVENTS) this.#room = EARLIER_EVENTS;
    const events = this.#unseen.concat(this.events.value);
    this.#unseen = [];
    this.earlierSeq.value = events[this.#room]?.seq ?? this.earlierSeq.value;
    this.events.value = events.slice(0, this.#room);
  }

  /** Has the views that listen for any of these load again. */
  tell(kinds: string[]): void {
    const touched = new Set(kinds);
    for (const listener of this.#listeners) listener(touched);
  }
}

export const FeedContext = createContext<Feed | undefined>(undefined);

export function useFeed(): Feed {
  const feed = useContext(FeedContext);
  if (!feed) throw new Error("useFeed is for the views of a project.");
  return feed;
}
