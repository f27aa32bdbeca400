import { sql } from "drizzle-orm";
import {
  index,
  integer,
  primaryKey,
  sqliteTable,
  text,
  uniqueIndex,
} from "drizzle-orm/sqlite-core";
import type { RecipientKind } from "../../../contract/mail.ts";

export const messages = sqliteTable(
  "messages",
  {
    id: integer().primaryKey(),
    /** 0 for an agent of another project, whose `sender` is `Name@slug`. */
    senderId: integer().notNull(),
    sender: text().notNull(),
    verified: integer().notNull(),
    createdAtUs: integer().notNull(),
    threadId: text(),
    replyTo: integer(),
    topic: text(),
    importance: integer().notNull(),
    ackRequired: integer().notNull(),
    subject: text().notNull(),
    messageType: text(),
    typeVersion: integer(),
    /** For a later stage of a pipeline, the first task, whose sender gets the result. */
    originId: integer(),
    /** For mail from another project, its id there. */
    foreignId: integer(),
    error: text(),
    attachments: text(),
    /** The bytes that its content adds to a page. */
    size: integer().notNull(),
    // The long columns come last, so that a listing never reads their overflow pages.
    /** JSON: the names under `to`, `cc` and `bcc`. */
    addresses: text().notNull(),
    payload: text(),
    body: text().notNull(),
  },
  (table) => [
    index("messages_by_thread").on(table.threadId).where(sql`threadId is not null`),
    index("messages_by_reply").on(table.replyTo).where(sql`replyTo is not null`),
    index("messages_by_type")
      .on(sql`messageType collate nocase`)
      .where(sql`messageType is not null`),
    index("messages_by_topic").on(sql`topic collate nocase`).where(sql`topic is not null`),
  ],
);

export const deliveries = sqliteTable(
  "deliveries",
  {
    agentId: integer().notNull(),
    messageId: integer().notNull(),
    kind: text().$type<RecipientKind>().notNull(),
    urgent: integer().notNull(),
    owesAck: integer().notNull(),
    readAtMs: integer(),
    acknowledgedAtMs: integer(),
  },
  (table) => [
    primaryKey({ columns: [table.agentId, table.messageId] }),
    index("deliveries_unread").on(table.agentId, table.messageId).where(sql`readAtMs is null`),
    // Only flagged mail has a row in these.
    index("deliveries_urgent").on(table.agentId, table.messageId).where(sql`urgent = 1`),
    index("deliveries_urgent_unread")
      .on(table.agentId, table.messageId)
      .where(sql`urgent = 1 and readAtMs is null`),
    index("deliveries_owed").on(table.agentId, table.messageId).where(sql`owesAck = 1`),
  ],
);

/** Mail that waits for an agent to register. */
export const holds = sqliteTable(
  "holds",
  {
    nameKey: text().notNull(),
    messageId: integer().notNull(),
    name: text().notNull(),
    kind: text().$type<RecipientKind>().notNull(),
    expiresAtMs: integer().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.nameKey, table.messageId] }),
    index("holds_by_expiry").on(table.expiresAtMs),
  ],
);

/** The messages that are drafts of delayed mail. */
export const delayedMail = sqliteTable(
  "delayed_mail",
  {
    id: integer().primaryKey(),
    holdSeconds: integer(),
    /** JSON: the slugs of the other projects that it may go to. */
    projects: text().notNull(),
    sentId: integer(),
  },
  (table) => [index("delayed_mail_by_sent").on(table.sentId).where(sql`sentId is not null`)],
);

/** Replies sent with `final: false`. A column would lie behind the body, where it is slow to read. */
export const interimReplies = sqliteTable("interim_replies", { id: integer().primaryKey() });

/** Standing decisions, in the order that they were pinned. */
export const pins = sqliteTable(
  "pins",
  {
    position: integer().primaryKey(),
    messageId: integer().notNull(),
    agent: text().notNull(),
    atMs: integer().notNull(),
  },
  (table) => [uniqueIndex("pins_by_message").on(table.messageId)],
);

/** Every version is kept, so that a reply is held to the schema that its request was sent under. */
export const messageTypes = sqliteTable(
  "message_types",
  {
    nameKey: text().notNull(),
    version: integer().notNull(),
    name: text().notNull(),
    description: text().notNull(),
    definedAtMs: integer().notNull(),
    schema: text().notNull(),
    replySchema: text(),
    /** The agent whose bound key defined this version. */
    author: text(),
  },
  (table) => [primaryKey({ columns: [table.nameKey, table.version] })],
);

export type MessageRow = typeof messages.$inferSelect;

export type DeliveryRow = typeof deliveries.$inferSelect;
