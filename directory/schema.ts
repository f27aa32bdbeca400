import { sql } from "drizzle-orm";
import {
  index,
  integer,
  primaryKey,
  sqliteTable,
  text,
  uniqueIndex,
} from "drizzle-orm/sqlite-core";
import { roles } from "../contract/access.ts";

export const projects = sqliteTable(
  "projects",
  {
    id: integer().primaryKey({ autoIncrement: true }),
    uid: text().notNull(),
    workspace: text().notNull(),
    slug: text().notNull(),
    humanKey: text().notNull(),
    /** The canonical git remote, once one is known. */
    remote: text(),
    /** The repository's first commit, by which a checkout with another remote can be told. */
    firstCommit: text(),
    historyBinding: text().notNull(),
    /** 0 until a project from before the history table is known to have put its mail there. */
    inHistory: integer().notNull().default(0),
    createdAtMs: integer().notNull(),
  },
  (table) => [
    uniqueIndex("projects_by_slug").on(table.workspace, table.slug),
    uniqueIndex("projects_by_remote").on(table.workspace, table.remote),
    index("projects_by_workspace").on(table.workspace),
    index("projects_to_move").on(table.workspace, table.inHistory).where(sql`inHistory = 0`),
  ],
);

/** The paths, plain names and further remotes that reach a project. Two projects may claim one path. */
export const aliases = sqliteTable(
  "aliases",
  {
    workspace: text().notNull(),
    alias: text().notNull(),
    projectId: integer().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspace, table.alias, table.projectId] })],
);

/** Keys, and the OAuth apps that were approved with them. An app's tokens are kept in KV. */
export const keys = sqliteTable(
  "keys",
  {
    id: text().primaryKey(),
    tokenHash: text().notNull(),
    name: text().notNull(),
    workspace: text().notNull(),
    projectId: integer(),
    agent: text(),
    role: text({ enum: roles }).notNull(),
    createdAtMs: integer().notNull(),
    revokedAtMs: integer(),
    usedAtMs: integer(),
    /** Set only for an app: the id of the key that approved it. */
    approvedBy: text(),
    /** For an app that the root token approved, a hash that tells which root token it was. */
    rootMark: text(),
    /** When an app's grant ends, unless the app refreshes it. */
    expiresAtMs: integer(),
  },
  (table) => [
    uniqueIndex("keys_by_token").on(table.tokenHash),
    index("keys_by_workspace").on(table.workspace, table.id),
    index("keys_bound")
      .on(table.workspace, table.projectId, table.agent)
      .where(sql`agent is not null and revokedAtMs is null`),
  ],
);

/** Idempotency keys of the writes that no project's object sees. */
export const receipts = sqliteTable(
  "receipts",
  {
    keyId: text().notNull(),
    idempotencyKey: text().notNull(),
    fingerprint: text().notNull(),
    seed: text().notNull(),
    expiresAtMs: integer().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.keyId, table.idempotencyKey] }),
    index("receipts_by_expiry").on(table.expiresAtMs),
  ],
);

/** The audit trail of deleted projects, whose own logs are gone. */
export const deletions = sqliteTable(
  "deletions",
  {
    id: integer().primaryKey(),
    workspace: text().notNull(),
    slug: text().notNull(),
    keyId: text().notNull(),
    /** Tells a retry of the call that deleted it. */
    seed: text().notNull(),
    deletedAtMs: integer().notNull(),
  },
  (table) => [
    index("deletions_by_workspace").on(table.workspace),
    uniqueIndex("deletions_by_seed").on(table.seed),
  ],
);
