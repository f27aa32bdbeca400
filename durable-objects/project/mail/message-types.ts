import { and, desc, eq, gt, sql } from "drizzle-orm";
import { LRUCache } from "lru-cache";
import { boundOf, takePage } from "../../../common/page.ts";
import { didYouMean, nearNames } from "../../../common/suggest.ts";
import { hasRole, nameKey } from "../../../contract/access.ts";
import type { Attaching } from "../../../contract/attachments.ts";
import { MailError, quoted } from "../../../contract/errors.ts";
import type { JsonObject } from "../../../contract/fields.ts";
import type * as contract from "../../../contract/message-types.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { attachmentFor } from "../attachments/blobs.ts";
import { emit } from "../core/log.ts";
import { insertInto } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { compileSchema, type PayloadSchema } from "../payload-schema/compile.ts";
import type { MessageHead } from "./messages.ts";
import type { Content } from "./post.ts";
import { messageTypes } from "./schema.ts";

type TypeRow = typeof messageTypes.$inferSelect;
type Summary = Omit<TypeRow, "schema" | "replySchema" | "author">;

/** With no version, the newest. */
const find = statement((p: Params<{ nameKey: string; version: number | null }>) =>
  db
    .select()
    .from(messageTypes)
    .where(
      and(
        eq(messageTypes.nameKey, p.nameKey),
        eq(messageTypes.version, sql`coalesce(${p.version}, ${messageTypes.version})`),
      ),
    )
    .orderBy(desc(messageTypes.version))
    .limit(1),
);
// With max(), SQLite takes the other columns from the row that has it.
const newestOfEach = statement((p: Params<{ after: string }>) => {
  const { nameKey, name, description, definedAtMs } = messageTypes;
  const version = sql<number>`max(${messageTypes.version})`;
  return db
    .select({ nameKey, version, name, description, definedAtMs })
    .from(messageTypes)
    .where(gt(nameKey, p.after))
    .groupBy(nameKey)
    .orderBy(nameKey);
});
const insert = insertInto(messageTypes);

/** Keyed by the schema's text, so that an entry can never be stale or another project's. */
const compiled = new LRUCache<string, PayloadSchema>({
  maxSize: 1_000_000,
  sizeCalculation: (_, text) => 1000 + text.length,
  memoMethod: (text) => compileSchema(JSON.parse(text), "schema"),
});

function requireType(tx: Tx, name: string, version?: number): TypeRow {
  const type = find.get(tx, { nameKey: nameKey(name), version: version ?? null });
  if (type) return type;
  const known = newestOfEach.all(tx, { after: "" }).map((row) => row.name);
  const which = version === undefined ? "" : ` version ${version}`;
  throw new MailError(
    "NOT_FOUND",
    `Message type ${quoted(name)}${which} not found.${didYouMean(nearNames(name, known))} Define it with define_message_type.`,
  );
}

/** What a caller says, with its payload checked against the newest version of its type. */
export function contentOf(
  tx: Tx,
  said: {
    body_md?: string;
    payload?: JsonObject;
    message_type?: string;
    error?: string;
    attachments?: Attaching[];
  },
): Content {
  const { body_md: body = "", payload, message_type, error } = said;
  const type = message_type === undefined ? undefined : requireType(tx, message_type);
  if (type) compiled.memo(type.schema).check(payload ?? {}, `type '${type.name}'`, tx.schemaBudget);
  return {
    body,
    payload,
    type,
    error,
    attachments: said.attachments?.map((file) => attachmentFor(tx, file)),
  };
}

/** Mail from another project is checked against this project's type of the same name, if it has one. */
export function checkForeignPayload(tx: Tx, { type, payload }: Content): void {
  if (type && find.get(tx, { nameKey: nameKey(type.name), version: null }))
    contentOf(tx, { payload, message_type: type.name });
}

function replySchemaOf(tx: Tx, { messageType, typeVersion }: MessageHead): string | null {
  // Another project's request has no version here. That project checks the answer.
  if (messageType === null || typeVersion === null) return null;
  // A damaged archive can name a version that it never defines, which must not stop a queue.
  return find.get(tx, { nameKey: nameKey(messageType), version: typeVersion })?.replySchema ?? null;
}

/** The reply schema of the first of these requests that has one. */
export function firstReplySchema(tx: Tx, requests: readonly MessageHead[]): JsonObject | undefined {
  const schema = requests.map((request) => replySchemaOf(tx, request)).find(Boolean);
  return schema ? JSON.parse(schema) : undefined;
}

/** Holds an answer to the reply schemas of what it answers. A failure or an interim reply owes no payload. */
export function checkAnswer(tx: Tx, answer: Content, requests: readonly MessageHead[]): void {
  if (answer.error !== undefined || answer.interim) return;
  for (const request of new Set(requests)) {
    const schema = replySchemaOf(tx, request);
    if (schema === null) continue;
    const context = `the reply to type '${request.messageType}'`;
    compiled.memo(schema).check(answer.payload ?? {}, context, tx.schemaBudget);
  }
}

function summaryView(type: Summary): ResultOf<typeof contract.defineMessageType> {
  const { name, version, description } = type;
  return { name, version, description, defined_ts: toTimestamp(type.definedAtMs) };
}

export function storeType(
  tx: Tx,
  type: {
    name: string;
    version: number;
    description: string;
    schema: JsonObject;
    reply_schema?: JsonObject;
    agent?: string | undefined;
  },
): TypeRow {
  const row = {
    nameKey: nameKey(type.name),
    version: type.version,
    name: type.name,
    description: type.description,
    definedAtMs: tx.nowMs,
    schema: JSON.stringify(type.schema),
    replySchema: type.reply_schema ? JSON.stringify(type.reply_schema) : null,
    author: type.agent ?? null,
  };
  insert.run(tx, row);
  return row;
}

/** A type belongs to whoever first defined it. A key that can act as anyone may change any. */
function refuseUnlessOwn(tx: CallTx, name: string): void {
  const { agent } = tx.caller;
  if (agent === null || hasRole(tx.caller, "admin")) return;
  const author = find.get(tx, { nameKey: nameKey(name), version: 1 })?.author;
  if (nameKey(author ?? "") === nameKey(agent)) return;
  throw new MailError(
    "FORBIDDEN",
    `Type '${name}' was defined by ${author ?? "a shared key"}, and this key changes only ${agent}'s types. Choose another name.`,
  );
}

export function defineMessageType(
  tx: CallTx,
  { name, schema, reply_schema, description }: InputOf<typeof contract.defineMessageType>,
): ResultOf<typeof contract.defineMessageType> {
  compileSchema(schema, "schema");
  if (reply_schema) compileSchema(reply_schema, "reply_schema");
  const newest = find.get(tx, { nameKey: nameKey(name), version: null });
  // Workers may all define their types as they start.
  const unchanged =
    newest?.schema === JSON.stringify(schema) &&
    (newest.replySchema ?? undefined) === JSON.stringify(reply_schema) &&
    newest.description === description;
  if (unchanged) return summaryView(newest);
  if (newest) refuseUnlessOwn(tx, newest.name);
  const version = (newest?.version ?? 0) + 1;
  const type = {
    name: newest?.name ?? name,
    version,
    description,
    schema,
    reply_schema,
    agent: tx.caller.agent ?? undefined,
  };
  emit(tx, "type.defined", { ...type, key_id: tx.caller.keyId });
  return summaryView(storeType(tx, type));
}

export function listMessageTypes(
  tx: Tx,
  { limit, cursor = "" }: InputOf<typeof contract.listMessageTypes>,
): ResultOf<typeof contract.listMessageTypes> {
  return takePage(newestOfEach.stream(tx, { after: cursor }), {
    limit,
    view: summaryView,
    bytes: ({ description }) => boundOf(description),
    next: (type) => ({ cursor: type.nameKey }),
  });
}

export function getMessageType(
  tx: Tx,
  { name, version }: InputOf<typeof contract.getMessageType>,
): ResultOf<typeof contract.getMessageType> {
  const type = requireType(tx, name, version);
  const reply_schema = type.replySchema === null ? undefined : JSON.parse(type.replySchema);
  return { ...summaryView(type), schema: JSON.parse(type.schema), reply_schema };
}
