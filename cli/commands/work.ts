import { span } from "../../contract/brief.ts";
import { LISTEN_FLAGS, listen, unlessAborted } from "../exec/listener.ts";
import { Pacer } from "../exec/pacer.ts";
import { performTask, TRY_LATER } from "../exec/perform-task.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { misuse, parseFlags, seconds, wholeNumber } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";
import { safeLine, warn } from "../terminal/print.ts";

/** A shell's exit codes for a program that is not executable, and for one that is not found. */
const CANNOT_RUN = [126, 127];

const USAGE = {
  usage: "work QUEUE --exec CMD",
  about: `Claims a queue's tasks and runs a command for each. What it prints is the result: a JSON object at
the end is the payload, and other text the body. If it fails, the task is tried again. Exit 75 means
"not now": the task goes back without using an attempt, and the worker pauses. So does any failure
from the third task in a row on, until a task succeeds, unless the task allows only one attempt.`,
  positionals: [1, 1],
  flags: {
    "forward-to": {
      type: "string",
      value: "NAME",
      help: "Passes the result to queue:NAME or an agent",
    },
    type: { type: "string", value: "NAME", help: "The result's message type" },
    jobs: {
      type: "string",
      short: "j",
      value: "N",
      default: "1",
      help: "How many tasks to run at once",
    },
    lease: {
      type: "string",
      value: "TIME",
      default: "2m",
      help: "How soon a task is offered again if this worker dies",
    },
    ...LISTEN_FLAGS,
  },
} as const;

export async function run(args: string[]): Promise<number> {
  const {
    values,
    positionals: [queue = ""],
  } = parseFlags(args, USAGE);
  if (!values.exec) throw misuse(USAGE, "Give the command to run, with --exec CMD.");
  const jobs = wholeNumber("--jobs", values.jobs, 1, 100);
  const lease_seconds = seconds("--lease", values.lease);
  const onward = { forward_to: values["forward-to"], message_type: values.type };
  const pacer = new Pacer();
  const terms = { command: values.exec, lease_seconds, onward, pacer };

  return listen(values, async (listener) => {
    const { mail, agent, stopping } = listener;
    const broken = new AbortController();
    const ending = AbortSignal.any([stopping, broken.signal]);
    const path = `queues/${encodeURIComponent(queue)}/claims?agent_name=${encodeURIComponent(agent)}`;
    const waiting = listener.waitingOn(path, ending);
    let left = listener.count;
    let exitCode: number = EXIT.ok;

    /** Says whether to go on afterwards. A drain does not wait for an empty queue. */
    async function pause(): Promise<boolean> {
      if (values.drain && (await mail.call("list_tasks", { queue, limit: 1 })).result.length === 0)
        return false;
      warn(`Pausing for ${span(pacer.secondsLeft)}, since the command can't do tasks now.`);
      await pacer.wait(ending);
      return true;
    }

    /** Null if a pause has begun while it waited. */
    async function claim(wait_seconds: number) {
      if (pacer.secondsLeft > 0) return null;
      const asked = { agent_name: agent, queue, lease_seconds, wait_seconds };
      const claimed = await unlessAborted(ending, (options) =>
        mail.call("claim_task", asked, options),
      );
      return claimed?.task ?? undefined;
    }

    async function worker(): Promise<void> {
      while (left > 0 && !ending.aborted) {
        if (pacer.secondsLeft > 0) {
          if (await pause()) continue;
          return;
        }
        // Counted before the wait, so that several workers can't claim more than --count.
        left -= 1;
        const task = await waiting.until(claim);
        if (!task) {
          left += 1;
          if (values.drain) return;
          continue;
        }
        const { exitCode: commandCode = 0, ...report } = await performTask(listener, task, terms);
        const { task_id, state, error } = report;
        show(values.json, report, () =>
          safeLine(`Task ${task_id}: ${state}. ${error ?? ""}`.trim()),
        );
        if (error && exitCode !== EXIT.failed)
          exitCode = commandCode === TRY_LATER ? TRY_LATER : EXIT.failed;
        // A mistyped command would use up the attempts of every task in the queue.
        if (CANNOT_RUN.includes(commandCode))
          throw new CliError("Stopped, because the shell can't run the command. Check --exec.");
      }
    }
    // One worker's fault stops the others, but only once they have finished what they hold.
    await Promise.all(
      Array.from({ length: jobs }, () => worker().catch((error) => broken.abort(error))),
    );
    broken.signal.throwIfAborted();
    return stopping.aborted ? EXIT.ok : exitCode;
  });
}
