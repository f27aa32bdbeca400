import { DatabaseSync, type SQLInputValue } from "node:sqlite";

const TABLES = {
  projects: "slug, human_key, created_at",
  agents:
    "project_id, name, program, model, task_description, inception_ts, last_active_ts, contact_policy",
  messages:
    "project_id, sender_id, thread_id, topic, subject, body_md, importance, ack_required, created_ts, attachments",
  file_reservations:
    'project_id, agent_id, path_pattern, "exclusive", reason, created_ts, expires_ts, released_ts',
  agent_links:
    "a_project_id, a_agent_id, b_project_id, b_agent_id, status, reason, updated_ts, expires_ts",
};
const START_MS = Date.parse("2026-03-01T10:00:00Z");

/** A time as mcp_agent_mail stores it: UTC, with microseconds and no zone. */
export function storedTime(ms: number): string {
  return new Date(ms).toISOString().replace("T", " ").replace("Z", "123");
}

export const after = (seconds: number): string => storedTime(START_MS + seconds * 1000);

type Row = Record<string, SQLInputValue>;

/** A database with the tables of mcp_agent_mail that an import reads, open in WAL mode. */
export function referenceDatabase(path: string) {
  const database = new DatabaseSync(path);
  database.exec("pragma journal_mode = wal; pragma synchronous = off");
  for (const [table, columns] of Object.entries(TABLES)) {
    database.exec(`create table ${table} (id integer primary key, ${columns}, of_a_later_release)`);
  }
  database.exec(`create table message_recipients
    (message_id integer, agent_id integer, kind, read_ts, ack_ts, primary key (message_id, agent_id))`);
  let seconds = 0;
  function add(table: string, row: Row): number {
    const columns = Object.keys(row).map((column) => `"${column}"`);
    const insert = `insert into ${table} (${columns}) values (${columns.map(() => "?")})`;
    return Number(database.prepare(insert).run(...Object.values(row)).lastInsertRowid);
  }
  return {
    database,
    add,
    project: (human_key: string) =>
      add("projects", {
        slug:
          human_key
            .toLowerCase()
            .match(/[a-z0-9]+/g)
            ?.join("-") ?? "",
        human_key,
        created_at: after(0),
      }),
    agent: (project_id: number, name: string, row: Row = {}) =>
      add("agents", {
        ...{ project_id, name, program: "codex", model: "m", task_description: "Work" },
        ...{ inception_ts: after(seconds), last_active_ts: after(9000), ...row },
      }),
    message(project_id: number, sender_id: number, recipients: Row[], row: Row = {}): number {
      seconds += 1;
      const message_id = add("messages", {
        ...{ project_id, sender_id, subject: "Subject", body_md: "Body", importance: "normal" },
        ...{ ack_required: 0, created_ts: after(seconds), attachments: "[]", ...row },
      });
      for (const each of recipients) add("message_recipients", { message_id, kind: "to", ...each });
      return message_id;
    },
  };
}
