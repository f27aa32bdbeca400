import type { Arguments, OperationName, ProjectEvent } from "../../client/index.ts";
import type { EventType } from "../../contract/events.ts";
import type { PassingKind } from "../../contract/sockets.ts";

// What can change each answer that the page shows. It has no need of a browser, so that the cost
// benchmark can use it too.

type EventGroup = EventType extends `${infer Group}.${string}` ? Group : never;

export type ChangeKind =
  | EventType
  | EventGroup
  | PassingKind
  | `agent:${string}`
  | `message:${number}`
  | `thread:${string}`
  /** Projects and keys, which have no socket. */
  | "directory"
  /** An erasure or a lost connection, after which any answer may be wrong. */
  | "everything";

const NEW_MAIL = ["message.sent", "message.delivered"] as const;
const ABOUT_READING = [...NEW_MAIL, "message.read", "message.acknowledged"] as const;

/** The page can load an operation only if it is listed here, so no list can be left stale. */
const RELOADS = {
  check_file_reservations: () => ["reservation"],
  fetch_inbox: ({ agent_name = "" }) => [agentKind(agent_name)],
  // A blocked task shows the states of those that it waits for.
  get_message: ({ message_id }) => [
    `message:${message_id}`,
    "task.cancelled",
    "task.died",
    "task.offered",
  ],
  get_message_type: () => ["type"],
  get_thread: ({ thread_id }) => [`thread:${thread_id}`],
  list_conflicts: () => ["conflict"],
  list_dismissed_branches: () => ["branch"],
  list_edited_files: () => ["work"],
  list_file_reservations: () => ["reservation"],
  list_keys: () => ["directory"],
  list_landings: () => ["landing"],
  list_messages: () => ["message.sent"],
  list_pins: () => ["message.pinned", "message.unpinned"],
  list_projects: () => ["directory"],
  list_queues: () => ["task", "worker"],
  list_recent_agents: () => ["agent", "session", "activity", ...ABOUT_READING],
  // The feed adds new events to the other lists of events itself.
  list_recent_events: ({ about }) => (about ? [agentKind(about)] : []),
  list_reservation_waits: () => ["line", "reservation"],
  list_sessions: () => ["work"],
  list_skipped_events: () => ["webhook"],
  list_stuck_tasks: () => ["task.queued", "task.cancelled", "task.offered", "task.postponed"],
  list_tasks: () => ["task"],
  list_threads: () => ["message.sent"],
  list_unacknowledged: () => [...NEW_MAIL, "message.acknowledged"],
  list_webhooks: () => ["webhook"],
  project_status: () => ["webhook"],
  search_messages: () => ["message.sent"],
  whois: () => ["agent", "session", "activity"],
} satisfies { [Name in OperationName]?: (args: Arguments<Name>) => ChangeKind[] };

export type LiveName = keyof typeof RELOADS;

export function reloadsOn<Name extends LiveName>(name: Name, args: Arguments<Name>): ChangeKind[] {
  return RELOADS[name](args as never);
}

function agentKind(name: string): ChangeKind {
  return `agent:${name.toLowerCase()}`;
}

export function recipientsOf({ to, cc, bcc }: Record<"to" | "cc" | "bcc", string[]>): string[] {
  return [...to, ...cc, ...bcc];
}

export interface InThread {
  id: number;
  thread_id: string | null;
}

/** A message with no thread starts the one that is named after it. */
export function threadOf({ id, thread_id }: InThread): string {
  return thread_id ?? String(id);
}

function agentsIn(event: ProjectEvent): string[] {
  if (event.type === "message.sent") return [event.from, ...recipientsOf(event)];
  const { agent, worker, by } = event as { agent?: string; worker?: string; by?: string };
  return [agent, worker, by].flatMap((name) => name ?? []);
}

export function kindsOf(event: ProjectEvent): ChangeKind[] {
  if ("ids" in event) return ["everything"];
  const group = event.type.split(".")[0] as EventGroup;
  const kinds = [group, event.type, ...agentsIn(event).map(agentKind)];
  if ("id" in event && group !== "reservation") kinds.push(`message:${event.id}`);
  if ("thread_id" in event) kinds.push(`thread:${threadOf(event)}`);
  return kinds;
}
