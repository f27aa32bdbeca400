import { MailError } from "../../../contract/errors.ts";
import type { EventData, EventType } from "../../../contract/events.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type { ProjectOperation } from "../../../contract/operations.ts";
import type { RestoreEntry } from "../../../contract/restore.ts";
import { timestampToMicros } from "../../../contract/time.ts";
import type { CallTx, TimedJob } from "./tx.ts";

/** A write runs in a synchronous transaction. Only a read may wait for another store. */
export type Rules = {
  [Op in ProjectOperation as Op["name"]]: (
    tx: CallTx,
    input: InputOf<Op>,
  ) => ResultOf<Op> | (Op["effect"] extends "read" ? Promise<ResultOf<Op>> : never);
};

/** Redoes an archived event during a restore, with the functions that did it the first time. */
export type Replay<Data> = (tx: CallTx, data: Data, entry: RestoreEntry) => void;
export type Replays = { [Type in EventType]: Replay<EventData[Type]> };

interface Feature {
  rules?: Partial<Rules>;
  replays?: Partial<Replays>;
  timedJobs?: readonly TimedJob[];
}

/** Declares what a folder adds to a project. List the result in features.ts. */
export function defineFeature<Declared extends Feature>(feature: Declared): Declared & Feature {
  return feature;
}

/** The replay of an event whose effect is in another event or a message file, or did not last. */
export function nothingToReplay(): void {}

/** What a replay throws when the archive is at fault. */
export function damaged(problem: string): MailError {
  return new MailError("INVALID_ARGUMENT", problem);
}

/** Reads a time in an archived event. */
export function msOf(timestamp: string): number {
  const micros = timestampToMicros(timestamp);
  if (Number.isNaN(micros)) throw damaged("A time in it is not ISO-8601.");
  return Math.floor(micros / 1000);
}
