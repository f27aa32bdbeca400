import { nameKey } from "../../../contract/access.ts";
import { count, some } from "../../../contract/brief.ts";
import { COMMITTER } from "../../../git/objects.ts";
import type { BatchEvent } from "./files.ts";

const TITLE_CHARACTERS = 72;
const LINE_CHARACTERS = 200;
const LINES_IN_A_BODY = 50;
const NAMES_IN_A_LIST = 3;

export interface Summary {
  author: string;
  message: string;
  /** One line for each agent that acted, by name key. It never reveals a bcc recipient. */
  byAgent: Map<string, string>;
}

function text(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** Control characters would break the line or drive a terminal, and git refuses NUL. */
function oneLine(line: string, most: number): string {
  const plain = line.replace(/[\p{Cc}\p{Bidi_Control}\s]+/gu, " ").trim();
  return (plain.length > most ? `${plain.slice(0, most - 1)}…` : plain).toWellFormed();
}

function actorOf({ data }: BatchEvent): string | undefined {
  return text(data.from) ?? text(data.agent);
}

/** Any key may read these words through whois, so of an unknown type they name no text. */
function describe(event: BatchEvent): string {
  const { type, data } = event;
  const who = actorOf(event);
  const pattern = text(data.path_pattern);
  switch (type) {
    case "project.created":
      return `Project ${data.slug} created`;
    case "project.path_added":
      return `Checkout ${data.path} added`;
    case "project.path_removed":
      return `Checkout ${data.path} removed`;
    case "agent.registered":
      return `${who} joined (${data.program}, ${data.model})`;
    case "agent.updated":
      return `${who} resumed (${data.program}, ${data.model})`;
    case "message.sent": {
      const open = [data.to ?? [], data.cc ?? []].flat();
      const subject = text(data.subject) ?? `message ${data.id}`;
      return `${who} ${open.length > 0 ? `to ${some(open, NAMES_IN_A_LIST)}` : "sent"}: ${subject}`;
    }
    case "message.delivered":
      return `${who} received held message ${data.id}`;
    case "message.lapsed":
      return `Message ${data.id} lapsed before ${who} joined`;
    case "message.read":
      return `${who} read message ${data.id}`;
    case "message.acknowledged":
      return `${who} acknowledged message ${data.id}`;
    case "reservation.granted":
      return `${who} reserved ${pattern}${data.exclusive ? "" : " (shared)"}`;
    case "reservation.expired":
      return `${who}'s reservation of ${pattern} expired`;
    case "reservation.transferred":
      return `${who} handed ${pattern} to ${text(data.by) ?? "another agent"}`;
    case "reservation.forced":
      return `${text(data.by) ?? "An admin"} forced the release of ${who}'s ${pattern}`;
  }
  const [noun, ...rest] = type.replaceAll("_", " ").split(".");
  const verb = rest.join(" ");
  if (who && pattern) return `${who} ${verb} ${pattern}`;
  const what = `${noun}${typeof data.id === "number" ? ` ${data.id}` : ""} ${verb}`;
  return who ? `${who}: ${what}` : what.charAt(0).toUpperCase() + what.slice(1);
}

function actorsOf(events: readonly BatchEvent[]): string[] {
  return [...new Set(events.map(actorOf).filter((name) => name !== undefined))];
}

function titleOf(events: readonly BatchEvent[]): string {
  const [first] = events;
  if (first && events.length === 1) return oneLine(describe(first), TITLE_CHARACTERS);
  const sent = events.filter(({ type }) => type === "message.sent").length;
  const reserved = events.filter(({ type }) => type === "reservation.granted").length;
  const others = events.length - sent - reserved;
  const what = [
    sent > 0 && count(sent, "message"),
    reserved > 0 && count(reserved, "reservation"),
    others > 0 && count(others, others < events.length ? "other event" : "event"),
  ].filter(Boolean);
  return oneLine(
    `${some(actorsOf(events), NAMES_IN_A_LIST) || COMMITTER}: ${what.join(", ")}`,
    TITLE_CHARACTERS,
  );
}

function messageOf(events: readonly BatchEvent[]): string {
  const title = titleOf(events);
  const lines = events
    .slice(0, LINES_IN_A_BODY)
    .map((event) => `- ${oneLine(describe(event), LINE_CHARACTERS)}`);
  if (events.length > lines.length) lines.push(`- and ${events.length - lines.length} more`);
  const body = lines.join("\n");
  return body === `- ${title}` ? title : `${title}\n\n${body}`;
}

export function summarize(events: readonly BatchEvent[]): Summary {
  const [actor = COMMITTER, second] = actorsOf(events);
  const open = events.filter((event) => !event.confidential && actorOf(event));
  const grouped = Map.groupBy(open, (event) => nameKey(actorOf(event) ?? ""));
  return {
    author: second === undefined ? actor : COMMITTER,
    message: messageOf(events),
    byAgent: new Map([...grouped].map(([key, own]) => [key, titleOf(own)])),
  };
}
