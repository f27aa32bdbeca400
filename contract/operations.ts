import * as agents from "./agents.ts";
import * as attachments from "./attachments.ts";
import * as changes from "./changes.ts";
import * as checkouts from "./checkouts.ts";
import * as contacts from "./contacts.ts";
import * as dismissals from "./dismissals.ts";
import { listEditedFiles } from "./edited-files.ts";
import * as edits from "./edits.ts";
import * as erasure from "./erasure.ts";
import * as events from "./events.ts";
import * as guard from "./guard.ts";
import * as keys from "./keys.ts";
import * as landing from "./landing.ts";
import * as line from "./line.ts";
import * as macros from "./macros.ts";
import * as reading from "./mail-reading.ts";
import * as sending from "./mail-sending.ts";
import * as views from "./mail-views.ts";
import * as types from "./message-types.ts";
import * as news from "./news.ts";
import type { Operation } from "./operation.ts";
import * as pins from "./pins.ts";
import * as projects from "./projects.ts";
import * as reservations from "./reservations.ts";
import * as restore from "./restore.ts";
import * as search from "./search.ts";
import * as sessions from "./sessions.ts";
import * as tasks from "./tasks.ts";
import { listThreads } from "./threads.ts";
import * as webhooks from "./webhooks.ts";

/** Operations that a project's object runs, by the heading they are documented under. */
const projectGroups = {
  "Projects and agents": [
    macros.startSession,
    projects.ensureProject,
    checkouts.joinCheckout,
    projects.projectStatus,
    projects.removeProjectAlias,
    agents.registerAgent,
    agents.createAgentIdentity,
    agents.deregisterAgent,
    agents.whois,
    agents.listAgents,
    agents.listRecentAgents,
    events.listEvents,
    events.listRecentEvents,
  ],
  Sessions: [
    sessions.getBriefing,
    sessions.listSessions,
    line.listRefusals,
    sessions.openSession,
    sessions.updateSession,
    edits.checkEdit,
    edits.settleEdits,
    edits.waitForChange,
    edits.listEdits,
    listEditedFiles,
    news.takeNews,
    news.watchNews,
    sessions.endSession,
    sessions.replyAutomatically,
  ],
  Mail: [
    sending.sendMessage,
    sending.sendMessageBatch,
    sending.replyMessage,
    reading.fetchInbox,
    reading.waitForMail,
    reading.getMessage,
    reading.getThread,
    views.summarizeThread,
    macros.prepareThread,
    views.fetchTopic,
    views.fetchOutbox,
    views.listMail,
    listThreads,
    pins.pinMessage,
    pins.listPins,
    reading.markMessageRead,
    reading.acknowledgeMessage,
    reading.listUnacknowledged,
    search.searchMessages,
    attachments.uploadAttachment,
    attachments.downloadAttachment,
    attachments.getAttachment,
  ],
  Contacts: [
    contacts.setContactPolicy,
    contacts.requestContact,
    contacts.respondContact,
    contacts.listContacts,
    macros.contactHandshake,
  ],
  "Structured work": [
    types.defineMessageType,
    types.listMessageTypes,
    types.getMessageType,
    tasks.collectReplies,
    tasks.claimTask,
    tasks.extendClaim,
    tasks.watchClaim,
    tasks.finishTask,
    tasks.cancelTask,
    tasks.requeueTask,
    tasks.requeueDeadTasks,
    tasks.cancelDeadTasks,
    tasks.listQueues,
    tasks.listTasks,
    tasks.listStuckTasks,
  ],
  Reservations: [
    reservations.reservePaths,
    reservations.checkReservations,
    reservations.listReservations,
    line.listReservationWaits,
    reservations.renewReservations,
    reservations.releaseReservations,
    reservations.transferReservations,
    reservations.forceReleaseReservation,
    macros.reservationCycle,
  ],
  "Conflicts between checkouts": [
    changes.listConflicts,
    dismissals.dismissBranch,
    dismissals.listDismissedBranches,
    changes.reportChanges,
    changes.compareChanges,
  ],
  Landing: [landing.listLandings, landing.reportLanding],
  Webhooks: [
    webhooks.createWebhook,
    webhooks.listWebhooks,
    webhooks.testWebhook,
    webhooks.listSkippedEvents,
    webhooks.resendSkippedEvents,
    webhooks.deleteWebhook,
  ],
  "Erasure and restore": [
    erasure.redactMessage,
    erasure.purgeOldMessages,
    erasure.rebuildSearchIndex,
    restore.restoreProject,
  ],
} as const;

/** Operations that the Worker answers from the directory. */
const workspaceOperations = [
  projects.healthCheck,
  projects.listProjects,
  checkouts.findCheckout,
  checkouts.listProjectAliases,
  erasure.deleteProject,
  erasure.listDeletedProjects,
  search.searchWorkspace,
  guard.installGuard,
  guard.uninstallGuard,
  keys.createKey,
  keys.listKeys,
  keys.revokeKey,
] as const;

export type ProjectOperation = (typeof projectGroups)[keyof typeof projectGroups][number];
export type WorkspaceOperation = (typeof workspaceOperations)[number];
export type AnyOperation = ProjectOperation | WorkspaceOperation;

export const operationGroups: Readonly<Record<string, readonly Operation[]>> = {
  ...projectGroups,
  Workspace: workspaceOperations,
};

/** The one table that MCP tools, REST routes, OpenAPI and the tool reference derive from. */
export const operations: readonly Operation[] = Object.values(operationGroups).flat();

export const operationsByName: ReadonlyMap<string, Operation> = new Map(
  operations.map((operation) => [operation.name, operation]),
);
