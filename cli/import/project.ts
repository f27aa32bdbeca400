import { frontMatter, LARGEST_ID } from "../../contract/restore.ts";
import { timestampToMicros } from "../../contract/time.ts";
import { attachmentsOf } from "../backup/folder.ts";
import { replayLog } from "../backup/restore.ts";
import type { Client } from "../connection/client.ts";
import { ifFound } from "../connection/identity.ts";
import { CliError } from "../system/exit.ts";
import type { Context } from "./context.ts";
import { contentOf } from "./files.ts";
import { logOf } from "./log.ts";
import { type Note, Notes } from "./notes.ts";
import { microsOf, textOf } from "./source.ts";

export type Job = Omit<Context, "notes">;

export interface Survey {
  agents: number;
  messages: number;
  attachments: number;
  contacts: number;
  reservations: number;
  events: number;
  notes: Note[];
}

/** The tables of features that have no counterpart here. */
const NOT_IMPORTED = {
  product_project_links: "A link to a product was left out",
  window_identities: "A window identity was left out",
  message_summaries: "A stored summary was left out",
};

/** Reads the whole project first, since an import that can't finish would leave it closed to writes. */
export function survey(job: Job): Survey {
  const { source, project } = job;
  const notes = new Notes();
  const counts = new Map<string, number>();
  let [events, attachments] = [0, 0];
  for (const entry of logOf({ ...job, notes })) {
    const id = Number(entry.data.id ?? entry.audience[0] ?? 1);
    const isSend = entry.type === "message.sent";
    if (
      id < 1 ||
      id > LARGEST_ID ||
      (isSend && !frontMatter.safeParse(entry.front_matter).success)
    ) {
      throw new CliError(`${project.slug} can't be imported: ${entry.type} ${id} is not valid.`);
    }
    counts.set(entry.type, (counts.get(entry.type) ?? 0) + 1);
    attachments += attachmentsOf(entry).length;
    events += 1;
  }
  for (const [table, what] of Object.entries(NOT_IMPORTED)) {
    notes.add(what, undefined, source.count(table, `project_id = ${project.id}`));
  }
  return {
    agents: counts.get("agent.registered") ?? 0,
    messages: counts.get("message.sent") ?? 0,
    attachments,
    contacts: counts.get("contact.changed") ?? 0,
    reservations: counts.get("reservation.granted") ?? 0,
    events,
    notes: notes.all,
  };
}

export function importProject(server: Client, job: Job, { events }: Survey): Promise<void> {
  const context = { ...job, notes: new Notes() };
  const mail = server.inProject(job.project.target);
  return replayLog(mail, job.project.target, {
    noun: "import",
    lastSeq: events,
    entriesFrom: (seq) => logOf(context, seq),
    async upload(sha256, entry) {
      const [row = {}] = job.source.rows("messages", `id = ${Number(entry.data.id)}`);
      const file = contentOf(context, row)[1].find(
        ({ attachment }) => attachment.sha256 === sha256,
      );
      if (!file) throw new CliError(`A file of message ${row.id} has changed. Run it again.`);
      await mail.upload(() => file.content);
    },
  });
}

/** Whether the source's newest message is other than the one that the project has under its id. */
export async function hasGained(server: Client, { source, project }: Job): Promise<boolean> {
  const newest = `id = (select max(id) from messages where project_id = ${project.id})`;
  const [row] = source.rows("messages", newest);
  if (!row) return false;
  const mail = server.inProject(project.target);
  const here = await ifFound(mail.call("get_message", { message_id: Number(row.id) }));
  const isSame =
    here !== undefined &&
    (timestampToMicros(here.created_ts) === microsOf(row.created_ts) ||
      here.body_md === textOf(row.body_md));
  return !isSame;
}
