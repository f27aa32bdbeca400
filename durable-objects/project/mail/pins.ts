import type { Named } from "../agents/records.ts";
import { emit } from "../core/log.ts";
import { deleteBy, selectBy } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { pins } from "./schema.ts";

const byMessage = selectBy(pins, "messageId");
const insert = statement((p: Params<{ messageId: number; agent: string; atMs: number }>) =>
  db.insert(pins).values({ messageId: p.messageId, agent: p.agent, atMs: p.atMs }),
);
const remove = deleteBy(pins, "messageId");

export function findPin(tx: Tx, messageId: number): typeof pins.$inferSelect | undefined {
  return byMessage.get(tx, { messageId });
}

/** A repeat keeps the first pin. */
export function pin(tx: Tx, messageId: number, { id, name }: Named): void {
  if (findPin(tx, messageId)) return;
  insert.run(tx, { messageId, agent: name, atMs: tx.nowMs });
  emit(tx, "message.pinned", { id: messageId, agent: name }, { agents: [id] });
}

export function unpin(tx: Tx, messageId: number, { id, name }: Named): void {
  if (!findPin(tx, messageId)) return;
  remove.run(tx, { messageId });
  emit(tx, "message.unpinned", { id: messageId, agent: name }, { agents: [id] });
}
