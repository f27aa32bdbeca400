import type { ProjectEvent, Result, Row } from "../../client/index.ts";
import { ALL_ROWS, type List, useList } from "./paging.ts";
import { type Query, useCall } from "./query.ts";

// The lists that several views show. Asking with the same arguments, they share one answer.

export type Agent = Row<"list_agents">;
export type Mail = Row<"list_messages">;
export type Message = Result<"get_message">;
export type Reservation = Omit<Row<"list_file_reservations">, "created_ts" | "released_ts">;
export type Wait = Row<"list_reservation_waits">;
export type Session = Row<"list_sessions">;
export type Queue = Row<"list_queues">;

export function useAgents(matching?: string): List<Agent> {
  return useList(
    "list_recent_agents",
    { matching, online_first: true, limit: 50 },
    { keepsLast: true },
  );
}

export function useSessions(): List<Session> {
  return useList("list_sessions", { limit: ALL_ROWS });
}

export function useMessage(id: number): Query<Message> {
  return useCall("get_message", { message_id: id });
}

/** Who is blocked, by whom and since when. Every view that says so asks this. */
export function useWaits(): List<Wait> {
  return useList("list_reservation_waits", { include_refused: true, limit: ALL_ROWS });
}

/** All of them, since any may hold a dead task. */
export function useQueues(): List<Queue> {
  return useList("list_queues", { limit: ALL_ROWS });
}

/** Newest first. */
export function useEvents(
  filter: {
    type?: string | undefined;
    about?: string;
    before?: number | undefined;
    limit?: number;
  } = {},
): List<ProjectEvent> {
  return useList(
    "list_recent_events",
    { limit: 100, ...filter },
    { keepsLast: true },
  ) as List<ProjectEvent>;
}

export function useLandings(): List<Row<"list_landings">> {
  return useList("list_landings", { limit: ALL_ROWS });
}
