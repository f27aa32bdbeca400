import type { InputOf, ResultOf } from "../../contract/operation.ts";
import type { ProjectOperation } from "../../contract/operations.ts";
import { createAgentIdentity, deregisterAgent, registerAgent } from "./agents/registration.ts";
import { listAgents, listRecentAgents, whois } from "./agents/roster.ts";
import * as blobs from "./attachments/blobs.ts";
import * as contacts from "./contacts/contacts.ts";
import { contactHandshake } from "./contacts/handshake.ts";
import type { CallTx, TimedJob } from "./core/tx.ts";
import { purgeOldMessages } from "./erasure/purge.ts";
import { redactMessage } from "./erasure/redact.ts";
import { listEvents } from "./events.ts";
import { ensureProject, prepareThread, reservationCycle, startSession } from "./macros.ts";
import { lapseHolds } from "./mail/holds.ts";
import { getThread, listUnacknowledged, readInbox, waitForMail } from "./mail/inbox.ts";
import * as types from "./mail/message-types.ts";
import { acknowledgeMessage, getMessage, markMessageRead } from "./mail/read-state.ts";
import { replyMessage, sendMessage, sendMessageBatch } from "./mail/send.ts";
import { summarizeThread } from "./mail/summary.ts";
import { fetchOutbox, fetchTopic, listMail } from "./mail/views.ts";
import { listReservationWaits } from "./reservations/blocking.ts";
import { expireReservations } from "./reservations/expiry.ts";
import * as manage from "./reservations/manage.ts";
import { checkReservations, reservePaths } from "./reservations/reserve.ts";
import { restoreProject } from "./restore/restore.ts";
import { rebuildSearchIndex, searchMessages } from "./search/search.ts";
import { projectStatus } from "./status.ts";
import * as claims from "./tasks/claims.ts";
import { collectReplies } from "./tasks/collect.ts";
import * as queues from "./tasks/queues.ts";
import { advanceTasks } from "./tasks/retries.ts";

/** These wait on another store, so they may only read. Every other rule is synchronous. */
type Asynchronous = "search_messages" | "get_attachment";

type Rules = {
  [Op in ProjectOperation as Op["name"]]: (
    tx: CallTx,
    input: InputOf<Op>,
  ) => Op["name"] extends Asynchronous ? Promise<ResultOf<Op>> : ResultOf<Op>;
};

export const rules: Rules = {
  macro_start_session: startSession,
  ensure_project: ensureProject,
  project_status: projectStatus,
  register_agent: registerAgent,
  create_agent_identity: createAgentIdentity,
  deregister_agent: deregisterAgent,
  whois,
  list_agents: listAgents,
  list_recent_agents: listRecentAgents,
  list_events: listEvents,
  send_message: sendMessage,
  send_message_batch: sendMessageBatch,
  reply_message: replyMessage,
  fetch_inbox: readInbox,
  wait_for_mail: waitForMail,
  get_message: getMessage,
  get_thread: getThread,
  summarize_thread: summarizeThread,
  macro_prepare_thread: prepareThread,
  fetch_topic: fetchTopic,
  fetch_outbox: fetchOutbox,
  list_messages: listMail,
  mark_message_read: markMessageRead,
  acknowledge_message: acknowledgeMessage,
  list_unacknowledged: listUnacknowledged,
  search_messages: searchMessages,
  upload_attachment: blobs.registerUpload,
  download_attachment: blobs.describeBlob,
  get_attachment: blobs.readBlob,
  set_contact_policy: contacts.setContactPolicy,
  request_contact: contacts.requestContact,
  respond_contact: contacts.respondContact,
  list_contacts: contacts.listContacts,
  macro_contact_handshake: contactHandshake,
  redact_message: redactMessage,
  purge_old_messages: purgeOldMessages,
  rebuild_search_index: rebuildSearchIndex,
  restore_project: restoreProject,
  define_message_type: types.defineMessageType,
  list_message_types: types.listMessageTypes,
  get_message_type: types.getMessageType,
  collect_replies: collectReplies,
  claim_task: claims.claimTask,
  extend_claim: claims.extendClaim,
  finish_task: claims.finishTask,
  cancel_task: queues.cancelTask,
  requeue_task: queues.requeueTask,
  list_queues: queues.listQueues,
  list_tasks: queues.listTasks,
  file_reservation_paths: reservePaths,
  check_file_reservations: checkReservations,
  list_file_reservations: manage.listReservations,
  list_reservation_waits: listReservationWaits,
  renew_file_reservations: manage.renewReservations,
  release_file_reservations: manage.releaseReservations,
  transfer_file_reservations: manage.transferReservations,
  force_release_file_reservation: manage.forceReleaseReservation,
  macro_file_reservation_cycle: reservationCycle,
};

export const timedJobs: readonly TimedJob[] = [expireReservations, lapseHolds, advanceTasks];
