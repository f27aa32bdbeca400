import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { unreachable } from "../../client/error.ts";
import type { Arguments, Result } from "../../client/index.ts";
import { withRetries } from "../../client/retry.ts";
import { LONGEST_WAIT_SECONDS, WEEK_SECONDS } from "../../contract/limits.ts";
import type { Conflict } from "../../contract/reservations.ts";
import type { Client } from "../connection/client.ts";
import type { Connection } from "../connection/connect.ts";
import { registerIfNew } from "../connection/identity.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { logged } from "../system/log.ts";

/** A holder that is killed frees its names after this long. */
const HOLD_SECONDS = 55;
/** A grant lasts this long until it is confirmed, since its caller may have died while it waited. */
const UNCONFIRMED_SECONDS = 10;
const RENEW_EVERY_MS = 10_000;
/** A holder that can't renew gives up this much early, so that it has stopped when the next starts. */
export const STOPPING_MS = 5000;
/** How long an answer may take, beyond the wait that was asked for. */
const ANSWER_MS = 5000;

interface Waiting {
  waitSeconds: number;
  signal?: AbortSignal | undefined;
  onWaiting?: ((conflicts: Conflict[]) => void) | undefined;
}

/** Tries again through outages and lost answers, until `untilMs`. `limitMs` is for each try. */
function persist<Value>(
  terms: { untilMs: number; limitMs: number; signal: AbortSignal | undefined },
  call: (options: { signal: AbortSignal }) => Promise<Value>,
): Promise<Value> {
  const { untilMs, limitMs, signal } = terms;
  function onRetry(error: Error): void {
    if (Date.now() >= untilMs) throw error;
  }
  return withRetries({ retries: Infinity, signal, onRetry }, () => {
    const timeout = AbortSignal.timeout(limitMs);
    return call({ signal: signal ? AbortSignal.any([signal, timeout]) : timeout }).catch(
      (error) => {
        throw timeout.aborted ? unreachable("The server gave no answer.", true) : error;
      },
    );
  });
}

/** Waits for longer than one call can. Every call has the same key, and so the same place in line. */
export async function reserveInOrder(
  mail: Client,
  request: Arguments<"file_reservation_paths">,
  { waitSeconds, signal, onWaiting }: Waiting,
): Promise<Result<"file_reservation_paths">> {
  const untilMs = Date.now() + waitSeconds * 1000;
  const keep_place_seconds = Math.min(waitSeconds, WEEK_SECONDS) || undefined;
  const asked = { ...request, idempotency_key: randomUUID(), keep_place_seconds };
  // The first call does not wait, so that the caller hears at once who is in the way.
  for (let longest = 0; ; longest = LONGEST_WAIT_SECONDS) {
    const limitMs = (longest || LONGEST_WAIT_SECONDS / 2) * 1000 + ANSWER_MS;
    const grant = await persist({ untilMs, limitMs, signal }, (options) => {
      const wait_seconds = Math.min(longest, Math.max(1, Math.ceil((untilMs - Date.now()) / 1000)));
      return mail.call("file_reservation_paths", { ...asked, wait_seconds }, options);
    });
    if (!grant.code || Date.now() >= untilMs) return grant;
    onWaiting?.(grant.conflicts);
  }
}

interface Terms extends Waiting {
  paths: string[];
  reason?: string | undefined;
  any?: boolean | undefined;
  /** The default is the configured agent, or `anonymous`. */
  agent?: string | undefined;
}

export type Hold =
  | { held: false; conflicts: Conflict[] }
  /** `lost` aborts, with a `CliError`, if the names may soon be someone else's. */
  | { held: true; paths: string[]; lost: AbortSignal; release(): Promise<void> };

/** Holds names for as long as this process lives. Two holds exclude each other under any names. */
export async function holdReservation(connection: Connection, terms: Terms): Promise<Hold> {
  const { mail, settings } = connection;
  const { paths, reason, any, signal } = terms;
  const named = terms.agent ?? settings.agent ?? (await mail.call("health_check", {})).agent;
  const agent_name = named ?? "anonymous";
  await registerIfNew({ ...connection, agent: agent_name });
  const askedAtMs = Date.now();
  const request = { agent_name, paths, reason, any, tied: true, ttl_seconds: UNCONFIRMED_SECONDS };
  const { granted, conflicts, code } = await reserveInOrder(mail, request, terms);
  if (code) return { held: false, conflicts };

  const own = { agent_name, file_reservation_ids: granted.map(({ id }) => id) };
  const [lost, released] = [new AbortController(), new AbortController()];
  let renewedAtMs = askedAtMs;
  /** Says whether the names are still held. */
  async function renew(untilMs: number, ending: AbortSignal | undefined): Promise<boolean> {
    return persist({ untilMs, limitMs: ANSWER_MS, signal: ending }, async (options) => {
      const sentAtMs = Date.now();
      const asked = { ...own, extend_seconds: HOLD_SECONDS };
      const { renewed } = await mail.call("renew_file_reservations", asked, options);
      renewedAtMs = sentAtMs;
      return renewed === granted.length;
    });
  }
  async function keepRenewing(): Promise<never> {
    for (;;) {
      await sleep(RENEW_EVERY_MS, undefined, { signal: released.signal, ref: false });
      const leftMs = renewedAtMs + HOLD_SECONDS * 1000 - STOPPING_MS - Date.now();
      const ending = AbortSignal.any([released.signal, AbortSignal.timeout(Math.max(0, leftMs))]);
      if (await renew(Infinity, ending)) continue;
      throw new CliError("The reservation was released by someone else.", EXIT.conflict);
    }
  }
  async function release(): Promise<void> {
    released.abort();
    const options = { signal: AbortSignal.timeout(ANSWER_MS) };
    // If this fails, the reservation runs out by itself.
    await mail.call("release_file_reservations", own, options).catch(logged("Releasing a hold"));
  }

  if (!(await renew(Date.now() + HOLD_SECONDS * 1000, signal))) {
    const waitedMs = Date.now() - askedAtMs;
    const waitSeconds = Math.max(0, terms.waitSeconds - Math.ceil(waitedMs / 1000));
    return holdReservation(connection, { ...terms, waitSeconds });
  }
  keepRenewing().catch((error: unknown) => {
    if (released.signal.aborted) return;
    logged("Renewing a hold")(error);
    const away = new CliError("The reservation could not be renewed in time.", EXIT.unavailable);
    lost.abort(error instanceof CliError ? error : away);
  });
  const held = granted.map(({ path_pattern }) => path_pattern);
  return { held: true, paths: held, lost: lost.signal, release };
}
