import { MailError } from "../../../contract/errors.ts";
import type * as macros from "../../../contract/macros.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as projects from "../../../contract/projects.ts";
import { projectView } from "../../../contract/projects.ts";
import { findSession } from "../agents/presence.ts";
import { actorOf, agentView, recordActivity } from "../agents/records.ts";
import { reservePaths } from "../arbitration/reserve.ts";
import type { CallTx } from "../core/tx.ts";
import { readInbox } from "../mail/inbox.ts";
import { digestThread } from "../mail/summary.ts";
import { registerAgent } from "../registration/registration.ts";
import { releaseReservations } from "../reservations/manage.ts";
import { rememberRoot, subFolderWarning } from "../reservations/roots.ts";
import { briefingOf } from "../sessions/briefing.ts";
import { switchTo } from "../sessions/lifecycle.ts";

/** The directory has found or made the project by now. What is left is the checkout's path. */
export function ensureProject(tx: CallTx): ResultOf<typeof projects.ensureProject> {
  rememberRoot(tx);
  const warnings = [tx.projectWarnings ?? [], subFolderWarning(tx) ?? []].flat();
  return { ...projectView(tx.project), warnings: warnings.length > 0 ? warnings : undefined };
}

export function startSession(
  tx: CallTx,
  input: InputOf<typeof macros.startSession>,
): ResultOf<typeof macros.startSession> {
  const project = ensureProject(tx);
  const agent = registerAgent(tx, { ...input, name: input.agent_name });
  const found = findSession(tx, tx.sessionId);
  const session = found && switchTo(tx, found, actorOf(tx));
  const file_reservations = reservePaths(tx, {
    paths: input.file_reservation_paths ?? [],
    ttl_seconds: input.file_reservation_ttl_seconds,
    reason: input.file_reservation_reason,
    exclusive: true,
  });
  // The agent is registered even on a conflict, so the call is done and must leave its receipt.
  tx.awaits = undefined;
  const inbox = readInbox(tx, { limit: input.inbox_limit }).result;
  const briefing = briefingOf(tx, actorOf(tx), session);
  return { project, agent, file_reservations, inbox, briefing };
}

function existingAgent(tx: CallTx): ReturnType<typeof registerAgent> {
  if (tx.actorName === undefined) {
    throw new MailError(
      "INVALID_ARGUMENT",
      "agent_name is required if register_if_missing is false.",
    );
  }
  tx.actor = actorOf(tx);
  recordActivity(tx, tx.actor);
  return { ...agentView(tx, tx.actor), resumed: true };
}

export function prepareThread(
  tx: CallTx,
  input: InputOf<typeof macros.prepareThread>,
): ResultOf<typeof macros.prepareThread> {
  const agent = input.register_if_missing
    ? registerAgent(tx, { ...input, name: input.agent_name })
    : existingAgent(tx);
  const digest = digestThread(tx, input.thread_id, { withExamples: input.include_examples });
  const query = { limit: input.inbox_limit, include_bodies: input.include_inbox_bodies };
  return {
    project: projectView(tx.project),
    agent,
    thread: { ...digest, total_messages: digest.summary.total_messages },
    inbox: readInbox(tx, query).result,
  };
}

export function reservationCycle(
  tx: CallTx,
  input: InputOf<typeof macros.reservationCycle>,
): ResultOf<typeof macros.reservationCycle> {
  const file_reservations = reservePaths(tx, input);
  const { granted, code } = file_reservations;
  const selection = {
    agent_name: input.agent_name,
    file_reservation_ids: granted.map(({ id }) => id),
  };
  const released = input.auto_release && !code ? releaseReservations(tx, selection) : null;
  return { file_reservations, released, code };
}
