import { z } from "zod";
import { MailError, quoted } from "../../../contract/errors.ts";
import { type EventType, eventData } from "../../../contract/events.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/restore.ts";
import { LARGEST_ID, type RestoreEntry } from "../../../contract/restore.ts";
import { columnsOf } from "../../../git/archive-format.ts";
import { damaged, type Replay, type Replays } from "../core/feature.ts";
import { appendRestored, emit, eventAt, isRestoring, lastSeqOf } from "../core/log.ts";
import { insertInto } from "../core/queries.ts";
import { events, restores } from "../core/schema.ts";
import { db, statement } from "../core/statement.ts";
import type { CallTx } from "../core/tx.ts";
import { newestMessage } from "../mail/messages.ts";
import { lastSentId } from "../mail/replay.ts";
import { endEverySession } from "../sessions/lifecycle.ts";
import { isEmpty, removeAgents } from "./empty.ts";
import { mendFutureDates } from "./future-dates.ts";

declare module "../core/tx.ts" {
  interface Services {
    /** Every feature's replays, handed in so that a restore need not import the features. */
    replays: Replays;
  }
}

const begin = insertInto(restores);
const clearLog = statement(() => db.delete(events));
const end = statement(() => db.delete(restores));

function conflict(message: string, nextSeq?: number): MailError {
  return new MailError("RESTORE_CONFLICT", message, { next_seq: nextSeq });
}

/** The project's own few events make way, so that the restored log keeps its numbers. */
function start(tx: CallTx): void {
  if (!isEmpty(tx)) {
    throw conflict(
      `Project '${tx.project.slug}' is in use, or was restored already. Restore into an empty project.`,
    );
  }
  endEverySession(tx);
  removeAgents(tx);
  clearLog.run(tx);
  tx.afterSeq = 0;
  begin.run(tx, { startedAtMs: tx.nowMs });
  tx.services.history.follower.rewind();
  tx.services.archive.restart();
}

function replay(tx: CallTx, entry: RestoreEntry): void {
  if (!Object.hasOwn(eventData, entry.type)) {
    throw damaged(
      `Its type ${quoted(entry.type)} is unknown. Update this server to the source's version.`,
    );
  }
  const type = entry.type as EventType;
  const numbers = [...Object.values(entry.data).flat(), ...entry.audience];
  if (numbers.some((value) => typeof value === "number" && Math.abs(value) > LARGEST_ID)) {
    throw damaged(`It has an id or a count over ${LARGEST_ID}.`);
  }
  const event = columnsOf(entry);
  const past = { ...tx, nowMs: Math.floor(event.atMs), replaying: true };
  (tx.services.replays[type] as Replay<unknown>)(past, eventData[type].parse(entry.data), entry);
  appendRestored(tx, { ...event, type, atMs: past.nowMs }, entry.audience);
}

/** Whatever goes wrong with an entry, the archive is at fault and not the server. */
function explain(error: unknown, { seq }: RestoreEntry): unknown {
  const at = `Log entry ${seq} can't be restored.`;
  if (error instanceof MailError)
    return new MailError(error.code, `${at} ${error.message}`, { ...error.details, seq });
  if (error instanceof z.ZodError) return damaged(`${at} ${z.prettifyError(error).slice(0, 300)}`);
  return /SQLITE_CONSTRAINT/.test(String(error))
    ? damaged(`${at} It repeats an id or a name.`)
    : error;
}

export function restoreProject(
  tx: CallTx,
  { entries, done }: InputOf<typeof contract.restoreProject>,
): ResultOf<typeof contract.restoreProject> {
  tx.rewroteLog = true;
  if (!isRestoring(tx)) {
    // Asking where to resume starts nothing.
    if (entries.length === 0 && isEmpty(tx)) return { next_seq: 1, done: false };
    start(tx);
  }
  let nextSeq = lastSeqOf(tx) + 1;
  for (const entry of entries) {
    if (entry.seq > nextSeq)
      throw conflict(`Entry ${entry.seq} leaves a gap. Go on from ${nextSeq}.`, nextSeq);
    if (entry.seq < nextSeq) {
      const { atMs, type } = columnsOf(entry);
      const known = eventAt.one(tx, { seq: entry.seq });
      if (known.atMs === Math.floor(atMs) && known.type === type) continue;
      throw conflict(
        "A restore of another archive is under way here. Finish that one, or delete the project.",
      );
    }
    try {
      replay(tx, entry);
    } catch (error) {
      throw explain(error, entry);
    }
    nextSeq += 1;
  }
  if (done) {
    // New mail is numbered on from the newest message, which a purge never takes.
    if (lastSentId(tx) > newestMessage(tx).id) {
      throw damaged("The archive is cut short: its last message has no file.");
    }
    end.run(tx);
    emit(tx, "project.restored", { key_id: tx.caller.keyId });
    mendFutureDates(tx, tx.services);
  }
  return { next_seq: nextSeq, done };
}
