import { and, sql } from "drizzle-orm";
import { didYouMean, nearNames } from "../../../common/suggest.ts";
import { nameKey } from "../../../contract/access.ts";
import { MailError, quoted } from "../../../contract/errors.ts";
import { type EventType, eventData } from "../../../contract/events.ts";
import { inSpan, type LogSpan } from "../core/log.ts";
import { selectBy } from "../core/queries.ts";
import { type EventRow, events } from "../core/schema.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import { deliveries } from "../mail/schema.ts";
import type { WebhookRow } from "./schema.ts";

/** Mail that was held for a name arrives with the second. */
export const MAIL_EVENTS: readonly string[] = [
  "message.sent",
  "message.delivered",
] satisfies EventType[];

const TYPES = Object.keys(eventData);

const candidates = statement((p: Params<LogSpan & { patterns: string }>) =>
  db
    .select()
    .from(events)
    .where(
      and(
        inSpan(p),
        sql`exists (select 1 from json_each(${p.patterns}) where ${events.type} glob value)`,
      ),
    )
    .orderBy(events.seq),
);
const delivery = selectBy(deliveries, "agentId", "messageId");

/** A mistyped event would make a webhook that never fires. */
export function checkEvents(patterns: readonly string[]): void {
  const known = [...new Set(["*", ...TYPES, ...TYPES.map((type) => type.replace(/\..*/, ".*"))])];
  const unknown = patterns.find((pattern) => !known.includes(pattern));
  if (unknown === undefined) return;
  const groups = known.filter((pattern) => pattern.endsWith("*")).join(", ");
  throw new MailError(
    "INVALID_ARGUMENT",
    `There is no event type ${quoted(unknown)}.${didYouMean(nearNames(unknown, known))} Give whole types, or any of ${groups}.`,
  );
}

function isFor(database: Database, { agentId, agent }: WebhookRow, event: EventRow): boolean {
  if (agentId === null || agent === null) return !event.confidential;
  const data: { id: number; agent?: string } = JSON.parse(event.data);
  // A message concerns its sender too, who must not be woken by its own mail.
  if (event.type === "message.sent") {
    return delivery.get(database, { agentId, messageId: data.id }) !== undefined;
  }
  // A confidential event names a bcc recipient, and only that agent's own webhook may learn of it.
  if (event.type !== "message.delivered" && !event.confidential) return true;
  return nameKey(data.agent ?? "") === nameKey(agent);
}

/** The events in a span of the log that the webhook carries, oldest first. */
export function* eventsOf(
  database: Database,
  hook: WebhookRow,
  firstSeq: number,
  lastSeq: number,
): Generator<EventRow, undefined> {
  const span = { firstSeq, lastSeq, agentId: hook.agentId, patterns: hook.events };
  for (const event of candidates.stream(database, span)) {
    if (isFor(database, hook, event)) yield event;
  }
}
