import type { Row } from "../../client/index.ts";
import { type List, useList } from "./paging.ts";
import { SLOW_POLL_MS } from "./query.ts";

export type Agent = Row<"list_agents">;
export type Mail = Row<"list_messages">;
export type Reservation = Omit<Row<"list_file_reservations">, "created_ts" | "released_ts">;
export type Wait = Row<"list_reservation_waits">;
export type Queue = Row<"list_queues">;

export function useAgents(): List<Agent> {
  return useList(
    "list_recent_agents",
    { limit: 50 },
    { on: ["agent", "message", "reservation", "task"], everyMs: SLOW_POLL_MS },
  );
}

export function useMail(): List<Mail> {
  return useList("list_messages", { limit: 100 }, { on: ["message.sent"] });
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
