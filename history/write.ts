import { getTableColumns } from "drizzle-orm";
import { inGroups } from "../common/groups.ts";
import type { ProjectRecord } from "../contract/call.ts";
import { databaseOf, keyOf, keysOf } from "./database.ts";
import { periodsAt } from "./periods.ts";
import { type HistoryRow, messages } from "./schema.ts";
import { ANY_MESSAGE, fieldTerm, tagged, tagOf, termsOf, withStems } from "./terms.ts";

type Derived = "key" | "workspace" | "project" | "bytes" | "recipients" | "attachments";

/** A message as its project hands it over. */
export interface Searchable extends Omit<HistoryRow, Derived> {
  recipients: string[];
  attachments: string[];
}

export interface Changes {
  present: readonly Searchable[];
  gone: readonly number[];
  /** What a workspace search should say about the project's missing messages. */
  warning: string | null;
}

/** D1 refuses a value over 2,000,000 bytes, and a character is up to three. */
const STATEMENT_CHARACTERS = 600_000;
const ROW_BYTES = 1_990_000;
/**
 * A project's total is written only once it has doubled or grown by this much, which saves most
 * sends two rows. Without the doubling, any number of small projects would count as nothing.
 */
const UNCOUNTED_BYTES = 100_000;
/** FTS5 keeps the terms themselves, and about half as much again to find them by. */
const BYTES_PER_TERM_BYTE = 1.5;

const COLUMNS = Object.keys(getTableColumns(messages)) as (keyof HistoryRow)[];

/** Takes its rows as one JSON list of lists, since a statement has at most 100 parameters. */
function insertInto(table: string, columns: readonly string[]): string {
  const values = columns.map((_, at) => `value ->> ${at}`);
  return `insert or replace into ${table} (${columns}) select ${values} from json_each(?)`;
}

const INSERT_MESSAGES = insertInto("messages", COLUMNS);
const INSERT_TERMS = insertInto("message_index", ["rowid", "subject", "body", "payload", "labels"]);

const NOTE_PROJECT = `insert into projects (id, workspace, bytes, countedKey, warning)
  values (?1, ?2, 0, ?3, ?4)
  on conflict do update set warning = ?4 where warning is not ?4`;

/** Corrects the total for rows that it already counts. Each item is a key and its new size. */
const RECOUNT = `update projects set bytes = bytes + (
    select total(value ->> 1) - total(old.bytes)
    from json_each(?2) left join messages old on old.key = value ->> 0
    where value ->> 0 <= countedKey)
  where id = ?1 and countedKey >= ?3`;

const uncounted = (value: string): string => `(select ${value} from messages
  where key > countedKey and key <= cast(?2 as integer))`;
const COUNT = `update projects
  set (bytes, countedKey) = ${uncounted("projects.bytes + sum(messages.bytes), max(key)")}
  where id = ?1 and ${uncounted("sum(messages.bytes)")} >= min(bytes, ${UNCOUNTED_BYTES})`;

/** Removing a message's terms takes time in proportion to its size. */
const BYTES_PER_CLEARING = 3_000_000;
const KEYS_IN_RANGE = `select key from (
    select key, sum(bytes) over (order by key) - bytes as earlier from (
      select key, bytes from messages
      where key between cast(?1 as integer) and cast(?2 as integer) order by key limit 1000))
  where earlier < ${BYTES_PER_CLEARING}`;

function deletions(keys: string): string[] {
  return [
    `delete from message_index where rowid in (${keys})`,
    `delete from messages where key in (${keys})`,
  ];
}

function labelsOf(message: Searchable): string[] {
  const { id, threadId, topic, messageType, sender, recipients, attachments } = message;
  return [
    ...withStems(termsOf([threadId, topic, ...attachments].join(" "))),
    ANY_MESSAGE,
    fieldTerm("from", sender),
    ...recipients.map((name) => fieldTerm("to", name)),
    // A message is also in the thread that its own id names.
    fieldTerm("thread", String(id)),
    ...(threadId === null ? [] : [fieldTerm("thread", threadId)]),
    ...(topic === null ? [] : [fieldTerm("topic", topic)]),
    ...(messageType === null ? [] : [fieldTerm("type", messageType)]),
    ...periodsAt(message.createdAtUs),
  ];
}

/**
 * Only a body and a payload that are both full of text as dense as `a©a©…` outgrow a row. The
 * payload then keeps each of its words once, which always fits and loses only their order.
 */
function termsRow(key: number, tag: string, message: Searchable): string {
  const start = [message.subject, message.body].map((text) =>
    tagged(tag, withStems(termsOf(text))),
  );
  const labels = tagged(tag, labelsOf(message));
  const rowWith = (terms: string[]): string =>
    JSON.stringify([key, ...start, tagged(tag, terms), labels]);
  const terms = withStems(termsOf(message.payload));
  const row = rowWith(terms);
  const fits = row.length <= STATEMENT_CHARACTERS || Buffer.byteLength(row) <= ROW_BYTES;
  return fits ? row : rowWith([...new Set(terms)]);
}

function rowsOf(project: ProjectRecord, tag: string, message: Searchable) {
  const key = keyOf(project.id, message.id);
  const terms = termsRow(key, tag, message);
  const row = {
    ...message,
    key,
    workspace: project.workspace,
    project: project.slug,
    recipients: JSON.stringify(message.recipients),
    attachments: JSON.stringify(message.attachments),
    bytes: Math.ceil(BYTES_PER_TERM_BYTE * Buffer.byteLength(terms)),
  } satisfies HistoryRow;
  for (const column of COLUMNS) row.bytes += Buffer.byteLength(String(row[column]));
  return { key, bytes: row.bytes, terms, row: JSON.stringify(COLUMNS.map((name) => row[name])) };
}

/** JSON lists of the rows, each small enough to be one parameter. */
function listsOf(rows: readonly string[]): string[] {
  const groups = inGroups(rows, STATEMENT_CHARACTERS, (row) => row.length + 1);
  return Array.from(groups, (group) => `[${group.join(",")}]`);
}

/** Stores and deletes messages in one atomic batch. Doing either twice is harmless. */
export async function updateHistory(
  env: Env,
  project: ProjectRecord,
  { present, gone, warning }: Changes,
): Promise<void> {
  const database = databaseOf(env, project);
  const run = (query: string, ...values: unknown[]): D1PreparedStatement =>
    database.prepare(query).bind(...values);
  const tag = tagOf(project.workspace);
  const stored = present.map((message) => rowsOf(project, tag, message));
  const goneKeys = gone.map((id) => keyOf(project.id, id));
  const sizes = new Map(stored.map(({ key, bytes }) => [key, bytes]));
  for (const key of goneKeys) sizes.set(key, 0);
  const { low, high } = keysOf(project.id);
  const lowest = sizes.keys().reduce((least, key) => Math.min(least, key), high);
  await database.batch([
    run(NOTE_PROJECT, project.id, project.workspace, low, warning),
    run(RECOUNT, project.id, JSON.stringify([...sizes]), lowest),
    ...listsOf(stored.map(({ row }) => row)).map((list) => run(INSERT_MESSAGES, list)),
    ...listsOf(stored.map(({ terms }) => terms)).map((list) => run(INSERT_TERMS, list)),
    ...(gone.length > 0 ? deletions("select value from json_each(?)") : []).map((query) =>
      run(query, JSON.stringify(goneKeys)),
    ),
    run(COUNT, project.id, high),
  ]);
}

/** Deletes some of a project's rows, few enough for D1's 30 seconds, and says whether any were left. */
export async function clearHistory(env: Env, project: ProjectRecord): Promise<boolean> {
  const database = databaseOf(env, project);
  const { low, high } = keysOf(project.id);
  const results = await database.batch([
    ...deletions(KEYS_IN_RANGE).map((query) => database.prepare(query).bind(low, high)),
    database.prepare("delete from projects where id = ?").bind(project.id),
  ]);
  return results.some(({ meta }) => meta.changes > 0);
}
