import { unreachable } from "./error.ts";

/** How far a reader has come. The time tells this event from one that got its `seq` after a restore. */
export interface LogPosition {
  seq: number;
  ts: string;
}

export interface Log {
  /** Throws if the server refuses the stream. */
  status(): Promise<{ last_seq: number; restoring: boolean }>;
  /** The events up to this `seq`, newest first. `count` of them are fetched at a time. */
  upTo(seq: number, count: number): AsyncIterable<LogPosition>;
}

const START: LogPosition = { seq: 0, ts: "" };

async function firstOf(
  places: AsyncIterable<LogPosition>,
  fits = (_: LogPosition) => true,
): Promise<LogPosition> {
  for await (const place of places) if (fits(place)) return { seq: place.seq, ts: place.ts };
  return START;
}

/**
 * Where a reader goes on. If a backup has replaced the log, that is after the backup's last event:
 * the reader has seen all of those, and everything since the restore is later than what it has seen.
 */
export async function findPlace(
  log: Log,
  known: Partial<LogPosition>,
): Promise<LogPosition & { wasRestored: boolean }> {
  const { last_seq: lastSeq, restoring } = await log.status();
  if (restoring) throw unreachable("The project is being restored.", true);
  const seq = known.seq ?? lastSeq;
  // The event itself, or the one before it if this key may not list it.
  const found = await firstOf(log.upTo(Math.min(seq, lastSeq), 1));
  const ts = known.ts ?? found.ts;
  const isSameLog = seq <= lastSeq && (found.seq === seq ? found.ts === ts : found.ts <= ts);
  if (isSameLog) return { seq, ts, wasRestored: false };
  const lastSeen = await firstOf(log.upTo(lastSeq, 1000), (place) => place.ts <= ts);
  return { ...lastSeen, wasRestored: true };
}
