import type { ProjectEvent } from "../../client/index.ts";
import { MAIL_QUEUE } from "../../contract/task-record.ts";
import { overlap } from "../support/model/reservations.ts";
import { differences, firstDifference } from "./claims.ts";
import type { Evidence } from "./evidence.ts";
import { QUEUES, signatureOf } from "./writer.ts";

/** Gives what is wrong in a project. `other` is the project that it exchanges mail with. */
type Checker = (own: Evidence, other: Evidence) => string[];

export function eventsOf<Type extends ProjectEvent["type"]>({ log }: Evidence, ...types: Type[]) {
  return log.filter((event): event is Extract<ProjectEvent, { type: Type }> =>
    types.includes(event.type as Type),
  );
}

export function isForeign(address: string): boolean {
  return address.includes("@");
}

/** Every message, whether it is in an inbox or a queue. A task's body is not listed. */
function messagesOf({ mail, tasks }: Evidence) {
  const queued = tasks.map((task) => ({ ...task, to: `queue:${task.queue}`, body_md: undefined }));
  return [...mail, ...queued];
}

/** Every call was retried until answered, so the journal is all that should be there. */
function writesKeptOnce(own: Evidence): string[] {
  const { journal } = own;
  const fromTasks = new Set(journal.finished.map(({ nextId }) => nextId));
  const letter = ({ id, from, to, subject }: Evidence["journal"]["sent"][number]) => [
    id,
    from,
    to,
    subject,
  ];
  const stored = messagesOf(own).filter(
    ({ id, from }) => from !== "postmaster" && !isForeign(from) && !fromTasks.has(id),
  );
  return [
    ...differences(
      "message",
      journal.sent.filter(({ to }) => !isForeign(to)).map(letter),
      stored.map(letter),
    ),
    ...differences(
      "acknowledgement",
      [...new Set(journal.acknowledged.map(({ id, agent }) => `${id} ${agent}`))],
      own.mail.filter((row) => row.acknowledged_at).map(({ id, to }) => `${id} ${to}`),
    ),
    ...differences(
      "reservation",
      [...new Set(journal.granted)],
      eventsOf(own, "reservation.granted").map(({ id }) => id),
    ),
    ...differences(
      "count of releases",
      [journal.released],
      [eventsOf(own, "reservation.released").length],
    ),
    ...differences(
      "claim",
      journal.claimed,
      eventsOf(own, "task.claimed").map(({ id, attempt }) => ({ id, attempt })),
    ),
    ...differences(
      "finish",
      journal.finished,
      own.tasks
        .filter(({ state }) => state !== "dead" && state !== "blocked")
        .map(({ id, next_id }) => ({ id, nextId: next_id })),
    ),
  ];
}

function reservationsExclusive({ log }: Evidence): string[] {
  const problems: string[] = [];
  const live = new Map<number, Extract<ProjectEvent, { type: "reservation.granted" }>>();
  for (const event of log) {
    if (!("path_pattern" in event) || event.type === "reservation.renewed") continue;
    if (event.type !== "reservation.granted") {
      live.delete(event.id);
    } else if (event.exclusive) {
      for (const { id, agent, path_pattern } of live.values()) {
        if (agent !== event.agent && overlap(path_pattern, event.path_pattern)) {
          problems.push(`reservation ${event.id} was granted while ${id} was live`);
        }
      }
      live.set(event.id, event);
    }
  }
  return problems;
}

/** The notice of a task's death counts as its result. */
function oneResultEach(own: Evidence): string[] {
  const tasks = own.tasks.filter(({ state }) => state !== "blocked");
  return [
    ...differences(
      "ending of task",
      tasks.map(({ id }) => id),
      eventsOf(own, "task.done", "task.forwarded", "task.died")
        .filter(({ queue }) => queue !== MAIL_QUEUE)
        .map(({ id }) => id),
    ),
    ...differences(
      "result",
      tasks.filter(({ queue }) => queue === QUEUES[0]).map(({ id, from }) => [id, from]),
      own.mail.filter(({ reply_to }) => reply_to).map(({ reply_to, to }) => [reply_to, to]),
    ),
  ];
}

/** At rest, a task is still blocked only if something that it depends on never got a result. */
function startedInTurn(own: Evidence): string[] {
  const starts = eventsOf(own, "task.claimed", "task.forwarded").toReversed();
  const started = new Map(starts.map((event) => [event.id, event]));
  const stageAfter = new Map(
    eventsOf(own, "task.forwarded").map((task) => [task.id, task.next_id]),
  );
  const doneSeqs = new Map(eventsOf(own, "task.done").map(({ id, seq }) => [id, seq]));
  const doneSeq = (id: number) => doneSeqs.get(stageAfter.get(id) ?? id) ?? Infinity;
  const { dependencies, delayed } = own.journal;
  const stuck = new Set(
    dependencies.filter(({ onId }) => doneSeq(onId) === Infinity).map(({ id }) => id),
  );
  return [
    ...dependencies
      .filter(({ id, onId }) => (started.get(id)?.seq ?? Infinity) < doneSeq(onId))
      .map(({ id, onId }) => `task ${id} started before ${onId} was done`),
    ...delayed
      .filter(({ id, due_ts }) => !(Date.parse(started.get(id)?.ts ?? "") >= Date.parse(due_ts)))
      .map(({ id }) => `${id} started before its time, or never`),
    ...differences(
      "blocked task",
      [...stuck],
      own.tasks.filter(({ state }) => state === "blocked").map(({ id }) => id),
    ),
  ];
}

function forwardedWhenFinished({ tasks }: Evidence): string[] {
  return differences(
    "next stage",
    tasks.filter(({ state }) => state === "forwarded").map((task) => [task.next_id, task.subject]),
    tasks.filter(({ queue }) => queue === QUEUES[1]).map(({ id, subject }) => [id, subject]),
  );
}

function crossedOnceInOrder(own: Evidence, other: Evidence): string[] {
  return firstDifference(
    `mail from ${other.project}`,
    other.journal.sent
      .filter(({ to }) => isForeign(to))
      .sort((a, b) => a.id - b.id)
      .map(({ from, to, subject }) => [`${from}@${other.project}`, to, subject]),
    own.mail
      .filter(({ from }) => isForeign(from))
      .sort((a, b) => a.id - b.id)
      .map(({ from, to, subject }) => [from, `${to}@${own.project}`, subject]),
  );
}

function searchAgrees(own: Evidence): string[] {
  // What went only to another project is in no inbox here, and is still found here.
  const senders = new Map(
    [...messagesOf(own), ...own.journal.sent].map(({ id, from }) => [id, from]),
  );
  return differences(
    "hit",
    [...senders]
      .filter(([, from]) => from !== "postmaster")
      .map(([id, from]) => ({ word: signatureOf(from.replace(/@.*/, "")), id })),
    own.hits,
  );
}

function streamAgrees(own: Evidence): string[] {
  const sent = eventsOf({ ...own, log: own.streamed }, "message.sent");
  return [
    ...firstDifference("the stream", own.log, own.streamed),
    ...firstDifference(
      "the stream's numbering",
      own.streamed.map((_, index) => index + 1),
      own.streamed.map(({ seq }) => seq),
    ),
    ...differences(
      "streamed message",
      messagesOf(own).map(({ id, from, to, subject }) => [id, from, to, subject]),
      sent.flatMap(({ id, from, to, subject }) =>
        to.filter((name) => !isForeign(name)).map((name) => [id, from, name, subject]),
      ),
    ),
  ];
}

function cloneAgrees(own: Evidence): string[] {
  const filed = own.clone.messages.flatMap(({ frontMatter: { id, from, to, subject }, body }) =>
    (to as string[])
      .filter((name) => !isForeign(name))
      .map((name) => [id, from, name, subject, name.startsWith("queue:") ? undefined : body]),
  );
  return [
    ...differences(
      "message file",
      messagesOf(own).map(({ id, from, to, subject, body_md }) => [id, from, to, subject, body_md]),
      filed,
    ),
    ...firstDifference(
      "the clone's log",
      own.log,
      own.clone.log.map(({ seq, type, ts, data }) => ({ seq, type, ts, ...data })),
    ),
  ];
}

const checkers = {
  "no acknowledged write is lost or doubled": writesKeptOnce,
  "no overlapping exclusive reservations are ever live": reservationsExclusive,
  "every task has exactly one result": oneResultEach,
  "no task starts before its dependencies or its time": startedInTurn,
  "finishing is never separated from forwarding": forwardedWhenFinished,
  "mail between projects arrives once and in order": crossedOnceInOrder,
  "search agrees with the inboxes": searchAgrees,
  "the event stream agrees with the inboxes": streamAgrees,
  "a git clone agrees with the inboxes": cloneAgrees,
} satisfies Record<string, Checker>;

export type CheckerName = keyof typeof checkers;

export function problemsWith(name: CheckerName, evidence: Evidence[]): string[] {
  const checker: Checker = checkers[name];
  return evidence.flatMap((own, index) =>
    checker(own, evidence.at(index - 1) as Evidence).map((problem) => `${own.project}: ${problem}`),
  );
}
