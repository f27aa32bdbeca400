import { and, eq, notExists, sql } from "drizzle-orm";
import { nameKey } from "../../../contract/access.ts";
import type { TaskDetail } from "../../../contract/mail.ts";
import { STUCK, type WaitingFor } from "../../../contract/task-record.ts";
import { indexedBy, selectRaw } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { attemptsOf } from "../queues/attempts.ts";
import { type Dependency, dependenciesOf } from "../queues/dependencies.ts";
import { findTask, lastStageOf, taskView } from "../queues/records.ts";
import type { TaskRow } from "../queues/schema.ts";
import { addressesOf, findHead, type MessageHead } from "./messages.ts";
import { deliveries, interimReplies, messages } from "./schema.ts";

const finalRepliesTo = statement((p: Params<{ id: number; agentId: number }>) =>
  selectRaw(
    { id: messages.id, sender: messages.sender, error: messages.error },
    sql`from ${indexedBy(messages, "messages_by_reply")} cross join ${deliveries}
      where ${and(
        eq(messages.replyTo, p.id),
        eq(deliveries.agentId, p.agentId),
        eq(deliveries.messageId, messages.id),
        notExists(db.select().from(interimReplies).where(eq(interimReplies.id, messages.id))),
      )}
      order by ${messages.id}`,
  ),
);

/** Each agent's latest reply, by name key, so that a result can follow a question or a failure. */
export function latestReplies(
  tx: Tx,
  request: MessageHead,
): Map<string, Pick<MessageHead, "id" | "error">> {
  const replies = finalRepliesTo.all(tx, { id: request.id, agentId: request.senderId });
  return new Map(replies.map((reply) => [nameKey(reply.sender), reply]));
}

/** The message that is a pipeline's result, once it has one. */
export function resultIdOf(tx: Tx, firstId: number): number | undefined {
  const first = findTask(tx, firstId);
  const { state, nextId = null } = first ? lastStageOf(tx, first) : {};
  if (nextId === null) return undefined;
  if (state === "done") return nextId;
  // The last stage is an agent, whose reply is the result.
  const request = state === "forwarded" && findHead(tx, nextId) && findHead(tx, firstId);
  if (!request) return undefined;
  const [agent = ""] = addressesOf(tx, nextId).to;
  const reply = latestReplies(tx, request).get(nameKey(agent));
  return reply && reply.id > nextId && reply.error === null ? reply.id : undefined;
}

export function dependencyOn(tx: Tx, onId: number): Dependency {
  return { onId, met: Number(resultIdOf(tx, onId) !== undefined) };
}

export function waitingFor(tx: Tx, task: TaskRow): WaitingFor | undefined {
  if (task.state !== "blocked") return undefined;
  return dependenciesOf(tx, task.id)
    .filter(({ met }) => !met)
    .map(({ onId: id }) => {
      const first = findTask(tx, id);
      return { id, state: first ? lastStageOf(tx, first).state : "purged" };
    })
    .sort((a, b) => Number(STUCK.includes(b.state)) - Number(STUCK.includes(a.state)));
}

export function taskDetail(tx: Tx, task: TaskRow): TaskDetail {
  const dependsOn = dependenciesOf(tx, task.id).map(({ onId }) => onId);
  const attempts = attemptsOf(tx, task.id);
  return {
    ...taskView(task),
    depends_on: dependsOn.length > 0 ? dependsOn : undefined,
    waiting_for: waitingFor(tx, task),
    attempts: attempts.length > 0 ? attempts : undefined,
  };
}
