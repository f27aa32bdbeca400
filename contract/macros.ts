import { z } from "zod";
import { joinedLine, profile, registration } from "./agents.ts";
import { warningLines } from "./brief.ts";
import { briefing } from "./briefing.ts";
import { briefingText } from "./briefing-text.ts";
import { link, linkLine, requestContact, respondContact } from "./contacts.ts";
import { MailError } from "./errors.ts";
import {
  asAgent,
  duration,
  inProject,
  maybeAsAgent,
  note,
  pageSize,
  plainName,
  warnings,
} from "./fields.ts";
import { body, inboxMessage, threadId } from "./mail.ts";
import { sentLine, waitingMail } from "./mail-brief.ts";
import { sendMessage } from "./mail-sending.ts";
import { digestLines, threadDigest } from "./mail-views.ts";
import { type ArgumentsOf, defineOperation, type InputOf } from "./operation.ts";
import { joinProject, project } from "./projects.ts";
import { grant, patterns, releaseReservations, reservePaths } from "./reservations.ts";
import { grantLines } from "./reservations-brief.ts";

export const startSession = defineOperation({
  name: "macro_start_session",
  description:
    "Start here: join the project and see what waits for you. agent_name resumes an agent.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/sessions"],
  actor: "agent_name",
  creates: ["project", "agent"],
  rare: [
    "file_reservation_paths",
    "file_reservation_reason",
    "file_reservation_ttl_seconds",
    "inbox_limit",
  ],
  input: {
    ...joinProject,
    ...profile,
    agent_name: plainName.optional(),
    file_reservation_paths: patterns.optional(),
    file_reservation_reason: note.default("macro-session"),
    file_reservation_ttl_seconds: duration.default(3600),
    inbox_limit: pageSize(10),
  },
  output: z.object({
    project: project.extend({ warnings }),
    agent: registration,
    file_reservations: grant,
    inbox: z.array(inboxMessage),
    briefing,
  }),
  brief: ({ project, agent, briefing, file_reservations, inbox }, { nowMs }) => [
    `The project is ${project.slug}. ${briefingText(briefing)}`,
    grantLines(file_reservations, nowMs),
    waitingMail(inbox, nowMs),
    warningLines(project.warnings, agent.warnings),
  ],
});

export const prepareThread = defineOperation({
  name: "macro_prepare_thread",
  description:
    "Pick up a thread: register (or resume agent_name), summarize it and fetch the inbox.",
  listed: "all",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/threads/{thread_id}/prepare"],
  actor: "agent_name",
  creates: ["agent"],
  input: {
    ...maybeAsAgent,
    thread_id: threadId,
    ...profile,
    register_if_missing: z.boolean().default(true),
    include_examples: z.boolean().default(true),
    inbox_limit: pageSize(10),
    include_inbox_bodies: z.boolean().default(false),
  },
  output: z.object({
    project,
    agent: registration,
    thread: threadDigest.extend({ total_messages: z.int() }),
    inbox: z.array(inboxMessage),
  }),
  brief: ({ agent, thread, inbox }, { nowMs }) => [
    joinedLine(agent),
    digestLines(thread, nowMs),
    waitingMail(inbox, nowMs),
    warningLines(agent.warnings),
  ],
});

const { paths, ttl_seconds, exclusive } = reservePaths.input.shape;

export const reservationCycle = defineOperation({
  name: "macro_file_reservation_cycle",
  description: "Reserve paths, all or none. auto_release lets them go again at once.",
  listed: "all",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/reservations/cycle"],
  actor: "agent_name",
  input: {
    ...asAgent,
    paths,
    ttl_seconds,
    exclusive,
    reason: note.default("macro-file_reservation"),
    auto_release: z.boolean().default(false),
  },
  output: z.object({
    file_reservations: grant,
    released: releaseReservations.output.nullable(),
    code: grant.shape.code,
  }),
  brief: ({ file_reservations, released }, { nowMs }) => [
    grantLines(file_reservations, nowMs),
    released && "Released them again.",
  ],
});

const asking = requestContact.input.shape;

export const contactHandshake = defineOperation({
  name: "macro_contact_handshake",
  description:
    "Ask target for contact, and mail a welcome. auto_accept approves as target, so your key must be able to act as it.",
  listed: "all",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/contacts/handshakes"],
  actor: "requester",
  ignored: requestContact.ignored,
  input: {
    ...inProject,
    requester: plainName,
    target: asking.to_agent,
    to_project: asking.to_project,
    reason: asking.reason,
    ttl_seconds: asking.ttl_seconds,
    auto_accept: z.boolean().default(false),
    welcome_subject: body.optional(),
    welcome_body: body.optional(),
    thread_id: threadId.optional(),
  },
  output: z.object({
    request: link,
    // mcp_agent_mail gives a link here in some cases and an answer in others, so this is both.
    response: link.extend(respondContact.output.shape).nullable(),
    welcome_message: sendMessage.output.nullable(),
    warnings,
  }),
  brief: ({ request, response, welcome_message }) => [
    linkLine(response ?? request),
    welcome_message && sentLine(welcome_message),
    warningLines(request.warnings, welcome_message?.warnings),
  ],
});

/** The message that a handshake sends to the address `to`, if it has one. */
export function welcomeOf(
  handshake: InputOf<typeof contactHandshake>,
  to: string,
): ArgumentsOf<typeof sendMessage> | undefined {
  const { requester, welcome_subject: subject, welcome_body: body_md, thread_id } = handshake;
  if (subject === undefined && body_md === undefined) return undefined;
  if (subject === undefined || body_md === undefined) {
    throw new MailError(
      "INVALID_ARGUMENT",
      "Give both welcome_subject and welcome_body, or neither.",
    );
  }
  return { sender_name: requester, to: [to], subject, body_md, thread_id };
}
