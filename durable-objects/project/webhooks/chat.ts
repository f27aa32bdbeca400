import { facts, some } from "../../../contract/brief.ts";
import type { Importance } from "../../../contract/mail.ts";
import { shortened } from "../../../contract/text.ts";
import type { Payload } from "./payload.ts";

/** With the subject, at three bytes a character, this stays within ntfy's 4,096 bytes. */
const BODY_CHARACTERS = 1000;
const LINE_CHARACTERS = 250;

/** An event as a person reads it. Only `link` can be a link, and nothing can mention anyone. */
export interface ChatMessage {
  heading: string;
  subject: string;
  body: string;
  link: string;
  importance: Importance;
}

/**
 * Chat apps and phones make links of bare addresses, and no escape stops them all. So the marks that
 * links and mentions need are swapped for characters that only look like them.
 */
function inert(text: string, characters: number): string {
  return shortened(text, characters - 1)
    .replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "")
    .replace(/(?<=\S)[.。．｡](?=[\p{L}\p{N}\p{Cf}])/gu, "\u2024")
    .replace(/:(?=[/\\])|(?<=[a-z]):(?=\S)/gi, "\u2236")
    .replaceAll("@", "\uff20")
    .replaceAll("<", "‹")
    .replaceAll(">", "›")
    .trim();
}

function line(text: string): string {
  return inert(text.replace(/\s+/g, " "), LINE_CHARACTERS);
}

/** What tells one event from another of its type, for those that are not mail. */
const DETAILS = ["agent", "from", "to", "queue", "worker", "name", "path_pattern", "last_error"];

export function chatMessageOf({ type, data }: Payload): ChatMessage {
  const { project, from, subject, importance = "normal" } = data;
  const isMail = from !== undefined && subject !== undefined;
  const to = some([data.to ?? data.agent ?? []].flat(), 3);
  const rank = importance === "normal" ? "" : ` (${importance})`;
  const details = DETAILS.map((name) => name in data && `${name} ${data[name]}`);
  return {
    heading: line(`${isMail ? `${from}${to && ` to ${to}`}` : type} in ${project}${rank}`),
    subject: line(subject ?? facts(data.id !== undefined && `#${data.id}`, ...details)) || "…",
    body: inert(data.body_md ?? "", BODY_CHARACTERS),
    link: data.url,
    importance,
  };
}
