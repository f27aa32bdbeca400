import { and, eq } from "drizzle-orm";
import { hasRole, visibleBcc } from "../../../contract/access.ts";
import { isForeign } from "../../../contract/address.ts";
import type * as contract from "../../../contract/mail.ts";
import { QUEUE_PREFIX, recipientKinds } from "../../../contract/mail.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestampOrNull } from "../../../contract/time.ts";
import { actorOf, findAgent, type Named } from "../agents/records.ts";
import { emit } from "../core/log.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { db, param, statement } from "../core/untyped.ts";
import { foreignState } from "../peers/queue.ts";
import { findTask, taskView } from "../queues/records.ts";
import { isHeldFor } from "./holds.ts";
import { type Addresses, messageView, requireHead, requireMessage } from "./messages.ts";
import { type DeliveryRow, deliveries } from "./schema.ts";
import { countUnread } from "./unread.ts";

type Shown = ResultOf<typeof contract.getMessage>;
type ReadState = Pick<Shown["recipients"][number], "read_at" | "acknowledged_at">;

const theDelivery = and(
  eq(deliveries.agentId, param("agentId")),
  eq(deliveries.messageId, param("messageId")),
);
const find = statement(db.select().from(deliveries).where(theDelivery));
const save = statement(
  db
    .update(deliveries)
    .set({
      readAtMs: param("readAtMs"),
      acknowledgedAtMs: param("acknowledgedAtMs"),
      owesAck: param("owesAck"),
    })
    .where(theDelivery),
);

function readStateOf(delivery: DeliveryRow | undefined): ReadState {
  return {
    read_at: toTimestampOrNull(delivery?.readAtMs ?? null),
    acknowledged_at: toTimestampOrNull(delivery?.acknowledgedAtMs ?? null),
  };
}

/** A repeat keeps the first time. For someone who is not a recipient, nothing changes. */
export function mark(
  tx: Tx,
  agent: Named,
  messageId: number,
  as: "read" | "acknowledged",
): ReadState & { warnings?: string[] } {
  const { senderId } = requireHead(tx, messageId);
  const before = find.get(tx, { agentId: agent.id, messageId });
  if (!before) {
    const warning = `${agent.name} is not a recipient of message ${messageId}, so nothing changed.`;
    return { ...readStateOf(undefined), warnings: [warning] };
  }
  if ((as === "read" ? before.readAtMs : before.acknowledgedAtMs) !== null) {
    return readStateOf(before);
  }
  const after = {
    ...before,
    readAtMs: before.readAtMs ?? tx.nowMs,
    acknowledgedAtMs: as === "acknowledged" ? tx.nowMs : null,
    owesAck: as === "acknowledged" ? 0 : before.owesAck,
  };
  save.run(tx, after);
  if (before.readAtMs === null) countUnread(tx, agent.id, -1, before.urgent);
  emit(
    tx,
    `message.${as}`,
    { id: messageId, agent: agent.name },
    { agents: [senderId, agent.id], confidential: before.kind === "bcc" },
  );
  return readStateOf(after);
}

export function markMessageRead(
  tx: CallTx,
  { message_id }: InputOf<typeof contract.markMessageRead>,
): ResultOf<typeof contract.markMessageRead> {
  const { read_at, warnings } = mark(tx, actorOf(tx), message_id, "read");
  return { message_id, read: read_at !== null, read_at, warnings };
}

export function acknowledgeMessage(
  tx: CallTx,
  { message_id }: InputOf<typeof contract.acknowledgeMessage>,
): ResultOf<typeof contract.acknowledgeMessage> {
  const state = mark(tx, actorOf(tx), message_id, "acknowledged");
  return { message_id, acknowledged: state.acknowledged_at !== null, ...state };
}

export function recipientState(
  tx: Tx,
  name: string,
  messageId: number,
): Omit<Shown["recipients"][number], "name" | "kind"> {
  if (isForeign(name))
    return { state: foreignState(tx, messageId, name).state, ...readStateOf(undefined) };
  const delivery = find.get(tx, { agentId: findAgent(tx, name)?.id, messageId });
  const times = readStateOf(delivery);
  if (!delivery) return { state: isHeldFor(tx, name, messageId) ? "held" : "lapsed", ...times };
  if (times.acknowledged_at) return { state: "acknowledged", ...times };
  return { state: times.read_at ? "read" : "delivered", ...times };
}

export function getMessage(tx: CallTx, { message_id }: InputOf<typeof contract.getMessage>): Shown {
  const message = requireMessage(tx, message_id);
  const addresses: Addresses = JSON.parse(message.addresses);
  const viewer = { admin: hasRole(tx.caller, "admin"), name: tx.actorName };
  addresses.bcc = visibleBcc(addresses.bcc, message.sender, viewer);
  const recipients = recipientKinds.flatMap((kind) =>
    addresses[kind]
      .filter((name) => !name.startsWith(QUEUE_PREFIX))
      .map((name) => ({ name, kind, ...recipientState(tx, name, message_id) })),
  );
  const task = findTask(tx, message_id);
  return { ...messageView(tx, message), ...addresses, recipients, task: task && taskView(task) };
}
