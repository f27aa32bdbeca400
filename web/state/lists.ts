import type { Result, Row } from "../../client/index.ts";
import { type List, useList } from "./paging.ts";
import { type Query, SLOW_POLL_MS, useCall } from "./query.ts";

export type Agent = Row<"list_agents">;
export type Mail = Row<"list_messages">;
export type Message = Result<"get_message">;
export type Reservation = Omit<Row<"list_file_reservations">, "created_ts" | "released_ts">;
export type Wait = Row<"list_reservation_waits">;
export type Session = Row<"list_sessions">;
export type Refusal = Result<"list_refusals">["result"][number];
export type Queue = Row<"list_queues">;

export function useAgents(): List<Agent> {
  return useList(
    "list_recent_agents",
    { limit: 50 },
    { on: ["agent", "message", "reservation", "task", "session"], everyMs: SLOW_POLL_MS },
  );
}

/** A session on a lost network is noticed only when someone asks, so this also polls. */
export function useSessions(): List<Session> {
  return useList(
    "list_sessions",
    { limit: Number.POSITIVE_INFINITY },
    { on: ["session"], everyMs: SLOW_POLL_MS },
  );
}

export function useRefusals(): Query<{ result: Refusal[] }> {
  return useCall("list_refusals", {}, { on: ["session", "reservation"], everyMs: SLOW_POLL_MS });
}

export function useMail(): List<Mail> {
  return useList("list_messages", { limit: 100 }, { on: ["message.sent"] });
}

export function useMessage(id: number): Query<Message> {
  return useCall("get_message", { message_id: id }, { on: [`message:${id}`] });
}

export function useReservations(args: { holder?: string; limit: number }): List<Reservation> {
  return useList("list_file_reservations", args, { on: ["reservation"] });
}

export function useWaits(): List<Wait> {
  return useList("list_reservation_waits", { limit: 50 }, { on: ["reservation"] });
}

/** All of them, since any may hold a dead task. */
export function useQueues(): List<Queue> {
  return useList(
    "list_queues",
    { limit: Number.POSITIVE_INFINITY },
    { on: ["task"], everyMs: SLOW_POLL_MS },
  );
}
