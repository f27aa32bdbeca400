import { setTimeout as sleep } from "node:timers/promises";
import { AgentMailError } from "../../client/index.ts";
import {
  AGENT_FLAGS,
  type AgentConnection,
  connectAsAgent,
  registerIfNew,
} from "../connection/identity.ts";
import { loadSettings } from "../connection/settings.ts";
import { toldToStop } from "../system/signals.ts";
import { seconds, type ValuesOf, wholeNumber } from "../terminal/flags.ts";
import { warn } from "../terminal/print.ts";
import { type Job, type Outcome, runCommand } from "./run-command.ts";
import { WakeUps } from "./wake-ups.ts";

const NOTICE_STEP_MS = 60_000;
/** One Ctrl-C arrives again from each parent that forwards it. */
const ECHO_MS = 300;

/** What `watch` and `work` share. */
export const LISTEN_FLAGS = {
  exec: {
    type: "string",
    short: "x",
    value: "CMD",
    help: "A shell command, given each one as JSON on standard input",
  },
  timeout: {
    type: "string",
    value: "TIME",
    help: "Ends a command that runs for longer, as a failure",
  },
  count: { type: "string", value: "N", help: "Exits after this many" },
  drain: { type: "boolean", help: "Exits once none is waiting" },
  ...AGENT_FLAGS,
} as const;

export interface Listener extends AgentConnection {
  count: number;
  /** How to wait for what the call at `path` takes. With --drain, there is only one try. */
  waitingOn(path: string, ending: AbortSignal): Pick<WakeUps, "until">;
  /** The first Ctrl-C: take nothing new. */
  stopping: AbortSignal;
  /** The second: give up what is under way. */
  quitting: AbortSignal;
  run(
    command: string,
    message: { id: number },
    options: Pick<Job, "capture" | "signal"> & Partial<Pick<Job, "env">>,
  ): Promise<Outcome>;
}

/** Gives `work` a connection that outlasts the server's absences, and ends quietly when told to. */
export async function listen(
  values: ValuesOf<typeof LISTEN_FLAGS>,
  work: (listener: Listener) => Promise<number>,
): Promise<number> {
  const count = values.count ? wholeNumber("--count", values.count) : Infinity;
  const timeoutSeconds = values.timeout ? seconds("--timeout", values.timeout) : undefined;
  let noticedAtMs = 0;
  const connection = await connectAsAgent(values, {
    sameVersion: true,
    // It works by itself, even if a coding agent started it.
    settings: loadSettings(),
    retries: values.drain ? 4 : Infinity,
    onRetry({ message }) {
      if (Date.now() - noticedAtMs < NOTICE_STEP_MS) return;
      noticedAtMs = Date.now();
      warn(`${message} Still trying.`);
    },
  });
  await registerIfNew(connection);

  const [stop, quit] = [new AbortController(), new AbortController()];
  let running = 0;
  toldToStop().then(async () => {
    if (running > 0) warn("Letting the command finish. Press Ctrl-C again to end it.");
    stop.abort();
    await sleep(ECHO_MS, undefined, { ref: false });
    await toldToStop();
    quit.abort();
  });
  const run: Listener["run"] = (command, input, options) => {
    const env = {
      AGENT_NAME: connection.agent,
      AGENT_MAIL_PROJECT: connection.project,
      AGENT_MAIL_MESSAGE_ID: String(input.id),
      ...options.env,
    };
    running += 1;
    return runCommand({ ...options, command, input, env, timeoutSeconds }).finally(() => running--);
  };
  const done = new AbortController();
  const waitingOn: Listener["waitingOn"] = (path, ending) =>
    values.drain
      ? { until: (take) => take(0) }
      : new WakeUps(connection, path, AbortSignal.any([ending, done.signal]));
  return work({
    ...connection,
    count,
    waitingOn,
    stopping: stop.signal,
    quitting: quit.signal,
    run,
  }).finally(() => done.abort());
}

/** The call's result, or undefined if `signal` ended it. */
export function unlessAborted<Value>(
  signal: AbortSignal,
  call: (options: { signal: AbortSignal }) => Promise<Value>,
): Promise<Value | undefined> {
  return call({ signal }).catch((error: unknown) => {
    if (signal.aborted) return undefined;
    throw error;
  });
}

/** Whether the server turned down this one piece of work, and so would take the next. */
export function isRejection(error: unknown): error is AgentMailError {
  return error instanceof AgentMailError && !error.retryable && error.code !== "UNAUTHENTICATED";
}
