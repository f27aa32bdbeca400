import { hasRole, visibleBcc } from "../../../contract/access.ts";
import { isForeign } from "../../../contract/address.ts";
import { MailError } from "../../../contract/errors.ts";
import { type Message, QUEUE_PREFIX, recipientKinds } from "../../../contract/mail.ts";
import { isShownWhole } from "../../../contract/mail-brief.ts";
import type * as contract from "../../../contract/mail-reading.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestampOrNull } from "../../../contract/time.ts";
import { actorOf, findAgent, type Named } from "../agents/records.ts";
import { emit } from "../core/log.ts";
import { selectBy, updateBy } from "../core/queries.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { foreignState } from "../peers/queue.ts";
import { findTask } from "../queues/records.ts";
import { findDelayed } from "./delayed.ts";
import { isHeldFor } from "./holds.ts";
import { type Addresses, messageView, requireHead, requireMessage } from "./messages.ts";
import { findPin } from "./pins.ts";
import { taskDetail } from "./results.ts";
import { type DeliveryRow, deliveries } from "./schema.ts";
import { countUnread } from "./unread.ts";

type Shown = ResultOf<typeof contract.getMessage>;
type ReadState = Pick<Shown["recipients"][number], "read_at" | "acknowledged_at">;

const find = selectBy(deliveries, "agentId", "messageId");
const save = updateBy(
  deliveries,
  ["agentId", "messageId"],
  ["readAtMs", "acknowledgedAtMs", "owesAck"],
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

/** Marks the mail in a result read, but for any that a brief answer shows only in part. */
export function markShown<View extends Message>(tx: CallTx, shown: View[]): View[] {
  const whole = tx.fit === "brief" ? shown.filter(isShownWhole) : shown;
  for (const { id } of whole) mark(tx, actorOf(tx), id, "read");
  return whole;
}

type Marked = Omit<ResultOf<typeof contract.acknowledgeMessage>, "acknowledged">;

function markNamed(
  tx: CallTx,
  { message_id, message_ids }: InputOf<typeof contract.markMessageRead>,
  as: "read" | "acknowledged",
): Marked & { all: boolean } {
  const ids = new Set([message_id ?? [], message_ids ?? []].flat());
  const states = Array.from(ids, (id) => ({ message_id: id, ...mark(tx, actorOf(tx), id, as) }));
  if (!states[0]) throw new MailError("INVALID_ARGUMENT", "message_id or message_ids is required.");
  const warnings = states.flatMap((state) => state.warnings ?? []);
  const marked = states.filter((state) => !state.warnings).map((state) => state.message_id);
  return {
    ...states[0],
    all: warnings.length === 0,
    message_ids: message_ids && marked,
    warnings: warnings.length > 0 ? warnings : undefined,
  };
}

export function markMessageRead(
  tx: CallTx,
  input: InputOf<typeof contract.markMessageRead>,
): ResultOf<typeof contract.markMessageRead> {
  const { all, acknowledged_at: _, ...marked } = markNamed(tx, input, "read");
  return { ...marked, read: all };
}

export function acknowledgeMessage(
  tx: CallTx,
  input: InputOf<typeof contract.acknowledgeMessage>,
): ResultOf<typeof contract.acknowledgeMessage> {
  const { all, ...marked } = markNamed(tx, input, "acknowledged");
  return { ...marked, acknowledged: all };
}

export function recipientState(
  tx: Tx,
  name: string,
  messageId: number,
): Omit<Shown["recipients"][number], "name" | "kind"> {
  if (isForeign(name))
    return { state: foreignState(tx, messageId, name).state, ...readStateOf(undefined) };
  const agent = findAgent(tx, name);
  const delivery = agent && find.get(tx, { agentId: agent.id, messageId });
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
  const task = findTask(tx, message_id);
  const draft = task && findDelayed(tx, message_id);
  function stateOf(name: string): ReturnType<typeof recipientState> {
    if (draft?.sentId !== null) return recipientState(tx, name, draft?.sentId ?? message_id);
    return {
      state: task?.state === "delayed" ? "delayed" : "cancelled",
      ...readStateOf(undefined),
    };
  }
  const recipients = recipientKinds.flatMap((kind) =>
    addresses[kind]
      .filter((name) => !name.startsWith(QUEUE_PREFIX))
      .map((name) => ({ name, kind, ...stateOf(name) })),
  );
  const own = recipients.find(({ name }) => name === tx.actor?.name);
  if (own?.state === "delivered") tx.unreadShown = 1;
  return {
    ...messageView(tx, message),
    ...addresses,
    recipients,
    pinned: findPin(tx, message_id) && true,
    task: task && taskDetail(tx, task),
    origin_id: message.originId ?? undefined,
  };
}
