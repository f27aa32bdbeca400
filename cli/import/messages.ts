import { crc32 } from "node:zlib";
import type { z } from "zod";
import { cutSubject } from "../../common/subject.ts";
import { quoted } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import {
  type Importance,
  importance,
  importanceSynonyms,
  type RecipientKind,
  recipientKinds,
  SUBJECT_CHARACTERS,
  threadId,
  topic,
} from "../../contract/mail.ts";
import type { FrontMatter } from "../../contract/restore.ts";
import { addressOf, type Context, entry, isLocal, type Unnumbered } from "./context.ts";
import { contentOf } from "./files.ts";
import type { Agent } from "./roster.ts";
import { microsOf, type SourceRow, textOf } from "./source.ts";

export function kindOf(recipient: SourceRow): RecipientKind {
  return recipientKinds.find((kind) => kind === textOf(recipient.kind).toLowerCase()) ?? "to";
}

function importanceOf({ notes }: Context, row: SourceRow): Importance {
  const given = textOf(row.importance).trim().toLowerCase() || "normal";
  const known = importance.safeParse(given).data;
  if (known) return known;
  const nearest = importanceSynonyms.get(given) ?? "normal";
  notes.add(`An unknown importance became ${nearest}`, `${quoted(given)} in message ${row.id}`);
  return nearest;
}

function subjectOf({ notes }: Context, row: SourceRow): string {
  const given = textOf(row.subject);
  const subject = cutSubject(given);
  if (subject !== given) {
    notes.add(`A subject was cut to ${SUBJECT_CHARACTERS} characters`, `message ${row.id}`);
  }
  return subject;
}

/** A thread id or topic. One that is not valid here is respelled the same way in each message. */
function labelOf(
  { notes }: Context,
  what: string,
  given: string,
  schema: z.ZodType<string>,
): string | undefined {
  if (given.trim() === "") return undefined;
  const valid = schema.safeParse(given).data;
  if (valid) return valid;
  const stem = (given.match(/[A-Za-z0-9]+/g) ?? ["x"]).join("-").slice(0, 50);
  const respelled = `${stem}-${crc32(given).toString(36)}`;
  notes.add(`A ${what} that is not valid here was respelled`, `${quoted(given)} is ${respelled}`);
  return respelled;
}

/** The entry that sends a message at `atUs`, and the agents of this project that it names. */
export function sendOf(
  context: Context,
  row: SourceRow,
  recipients: readonly SourceRow[],
  atUs: number,
): [Unnumbered, Agent[]] {
  const { roster, notes } = context;
  const id = Number(row.id);
  if (atUs !== microsOf(row.created_ts)) {
    notes.add("A time was moved, since times must rise with ids", `message ${id}`);
  }
  if (atUs > context.nowMs * 1000) {
    notes.add("A time in the future became the time of the import", `message ${id}`);
  }
  const sender = roster.get(Number(row.sender_id));
  if (!sender) notes.add("A sender that no longer exists became unknown@deleted", `message ${id}`);
  const named = [sender];
  const addresses: Record<RecipientKind, string[]> = { to: [], cc: [], bcc: [] };
  for (const recipient of recipients) {
    const agent = roster.get(Number(recipient.agent_id));
    const list = addresses[kindOf(recipient)];
    if (!agent) notes.add("A recipient that no longer exists was left out", `message ${id}`);
    else if (list.length === limits.recipients.max) {
      notes.add(`A recipient past the first ${list.length} was left out`, `message ${id}`);
    } else {
      list.push(addressOf(context, agent));
      named.push(agent);
    }
  }
  const [body_md, files] = contentOf(context, row);
  const summary = {
    id,
    from: sender ? addressOf(context, sender) : "unknown@deleted",
    subject: subjectOf(context, row),
    importance: importanceOf(context, row),
    ...addresses,
  };
  const thread_id = labelOf(context, "thread id", textOf(row.thread_id), threadId);
  const agents = named.filter((agent) => isLocal(context, agent));
  const data = { ...summary, thread_id: thread_id ?? null };
  const audience = agents.map((agent) => agent.id);
  const sent = entry("message.sent", atUs, data, audience);
  const front_matter: FrontMatter = {
    ...summary,
    created: sent.ts,
    thread_id,
    topic: labelOf(context, "topic", textOf(row.topic), topic),
    ack_required: Boolean(Number(row.ack_required)),
    attachments: files.map(({ attachment }) => attachment),
  };
  return [{ ...sent, front_matter, body_md }, agents];
}
