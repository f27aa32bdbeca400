import { signal } from "@preact/signals";
import type { InfiniteData } from "@tanstack/preact-query";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type {
  AgentMail,
  Arguments,
  ProjectEvent,
  Result,
  StreamStatus,
} from "../../client/index.ts";
import type { Page } from "../../contract/fields.ts";
import { markChanged, newCache, reload } from "./cache.ts";
import { kindsOf } from "./changes.ts";
import { type Failure, toFailure } from "./failure.ts";

/** Events that arrive within this time are drawn together. */
const GATHER_MS = 100;
/** After more events at once than anyone can read, drawing often would only make the page slow. */
const FLOOD_EVENTS = 20;
const FLOOD_GATHER_MS = 1000;
/** A list of events whose first page has grown to this length is loaded afresh. */
const LONGEST_PAGE = 200;

/** One project's sockets, and the answers that they keep current. */
export class Feed {
  readonly client: AgentMail;
  readonly project: Result<"project_status">;
  readonly cache = newCache();
  readonly status = signal<"connecting" | Exclude<StreamStatus, "restored">>("connecting");
  /** Why the stream ended for good. */
  readonly failure = signal<Failure | undefined>(undefined);
  #arrived: ProjectEvent[] = [];
  #gatherMs = GATHER_MS;

  constructor(client: AgentMail, project: Result<"project_status">) {
    this.client = client;
    this.project = project;
  }

  /** After `onRestored`, all that this feed has shown may be wrong, and a new one must be opened. */
  async follow(signal: AbortSignal, onRestored: () => void): Promise<void> {
    const onStatus = (status: StreamStatus): void => {
      if (status === "open" && this.status.value === "reconnecting") {
        markChanged(this.cache, ["everything"]);
      }
      if (status === "restored") onRestored();
      else this.status.value = status;
    };
    this.client.watchSessions((kinds) => markChanged(this.cache, kinds), { signal });
    try {
      const after = this.project.last_seq;
      for await (const event of this.client.events({ after, signal, onStatus })) {
        if (this.#arrived.push(event) === 1) setTimeout(() => this.#takeArrived(), this.#gatherMs);
      }
    } catch (error) {
      this.failure.value = toFailure(error);
    }
  }

  #takeArrived(): void {
    const arrived = this.#arrived.reverse();
    this.#arrived = [];
    this.#gatherMs = arrived.length > FLOOD_EVENTS ? FLOOD_GATHER_MS : GATHER_MS;
    markChanged(this.cache, arrived.flatMap(kindsOf));
    this.#addToLogs(arrived);
  }

  /** Puts new events at the head of each list that they belong in, which saves asking for them. */
  #addToLogs(arrived: ProjectEvent[]): void {
    for (const query of this.cache.getQueryCache().findAll({ queryKey: ["list_recent_events"] })) {
      const { about, before, type = "" } = query.queryKey[1] as Arguments<"list_recent_events">;
      const log = query.state.data as InfiniteData<Page<ProjectEvent>> | undefined;
      const [first, ...others] = log?.pages ?? [];
      const newestSeq = first?.result[0]?.seq ?? 0;
      const fresh = arrived.filter((event) => event.type.startsWith(type) && event.seq > newestSeq);
      if (about || before || fresh.length === 0) continue;
      const result = fresh.concat(first?.result ?? []);
      const isSettled = query.state.fetchStatus === "idle" && !query.state.isInvalidated;
      if (!isSettled || !first || result.length > LONGEST_PAGE) reload(this.cache, query);
      else query.setData({ ...log, pages: [{ ...first, result }, ...others] });
    }
  }
}

export const FeedContext = createContext<Feed | undefined>(undefined);

export function useFeed(): Feed {
  const feed = useContext(FeedContext);
  if (!feed) throw new Error("useFeed is for the views of a project.");
  return feed;
}
