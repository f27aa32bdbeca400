import { and, gt, notInArray, notLike } from "drizzle-orm";
import { forgetAgent } from "../agents/cache.ts";
import { isGenerated } from "../agents/names.ts";
import { registeredAgents } from "../agents/records.ts";
import { agents } from "../agents/schema.ts";
import { edits } from "../arbitration/schema.ts";
import { deleteBy } from "../core/queries.ts";
import { events } from "../core/schema.ts";
import { db, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { webhooks } from "../webhooks/schema.ts";

const usingEvent = and(
  notLike(events.type, "project.%"),
  notInArray(events.type, ["agent.registered", "agent.updated"]),
);

/** Edits and webhooks refer to agents, and are in no event. */
const signsOfUse = [
  statement(() => db.select({ id: events.seq }).from(events).where(usingEvent).limit(1)),
  statement(() => db.select({ id: edits.agentId }).from(edits).limit(1)),
  statement(() =>
    db.select({ id: webhooks.agentId }).from(webhooks).where(gt(webhooks.agentId, 0)).limit(1),
  ),
];
const remove = deleteBy(agents, "id");

/**
 * Whether a restore would replace nothing but generated names. Many prompts tell a model to register
 * as soon as it starts, so that alone does not count as use.
 */
export function isEmpty(tx: Tx): boolean {
  if (signsOfUse.some((sign) => sign.get(tx))) return false;
  return [...registeredAgents(tx)].every(({ name, unused }) => unused || isGenerated(name));
}

/** A restore's agents bring their own ids. */
export function removeAgents(tx: Tx): void {
  for (const agent of [...registeredAgents(tx)]) {
    remove.run(tx, agent);
    forgetAgent(tx, agent);
  }
}
