import { POSTMASTER } from "../../contract/access.ts";
import type { InboxMessage } from "../../contract/mail.ts";
import {
  isRejection,
  LISTEN_FLAGS,
  type Listener,
  listen,
  unlessAborted,
} from "../exec/listener.ts";
import { letter } from "../mail/letter.ts";
import { EXIT } from "../system/exit.ts";
import { git } from "../system/git.ts";
import { misuse, parseFlags, type ValuesOf, wholeNumber } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";
import { safeLine, warn } from "../terminal/print.ts";

const USAGE = {
  usage: "watch [--exec CMD]",
  about: `Waits for your unread mail, oldest first, and prints it or runs a command for each message.
A message is marked read once the command succeeds, and otherwise left for the next watch.`,
  flags: {
    reply: { type: "boolean", help: "Sends what the command prints as the reply" },
    ack: { type: "boolean", help: "Acknowledges each message that the command succeeds for" },
    "keep-unread": { type: "boolean", help: "Marks nothing read" },
    thread: { type: "string", value: "ID", help: "Only this thread" },
    type: { type: "string", value: "NAME", help: "Only this message type" },
    after: { type: "string", value: "ID", default: "0", help: "Only what came after this message" },
    ...LISTEN_FLAGS,
  },
} as const;

type Values = ValuesOf<typeof USAGE.flags>;

export async function run(args: string[]): Promise<number> {
  const { values } = parseFlags(args, USAGE);
  const { exec } = values;
  if (!exec && (values.reply || values.ack)) throw misuse(USAGE, "--reply and --ack need --exec.");
  if (values.ack && values["keep-unread"]) throw misuse(USAGE, "--ack marks a message read.");
  let after_id = wholeNumber("--after", values.after, 0);

  return listen(values, async (listener) => {
    const { mail, agent, stopping } = listener;
    let exitCode: number = EXIT.ok;
    const waiting = listener.waitingOn(`agents/${encodeURIComponent(agent)}/inbox/wait`, stopping);
    for (let left = listener.count; left > 0 && !stopping.aborted; ) {
      const asked = {
        agent_name: agent,
        after_id,
        thread_id: values.thread,
        message_type: values.type,
        // One at a time, since a command may itself deal with the mail that follows.
        limit: exec ? 1 : Math.min(left, 100),
      };
      const messages = await waiting.until(async (wait_seconds) => {
        const page = await unlessAborted(stopping, (options) =>
          mail.call("wait_for_mail", { ...asked, wait_seconds }, options),
        );
        return page?.result.length ? page.result : undefined;
      });
      if (!messages) break;
      for (const message of messages) {
        if (!exec) show(values.json, message, () => `${letter(message)}\n`);
        const error = exec && (await handle(listener, exec, message, values));
        if (error) {
          warn(safeLine(`Message ${message.id} stays unread. ${error}`));
          exitCode = EXIT.failed;
        }
        after_id = message.id;
        left -= 1;
      }
    }
    return stopping.aborted ? EXIT.ok : exitCode;
  });
}

/** Differs after a commit, or a change to a file that git tracks here. */
async function trackedState(): Promise<string> {
  // `git diff` would rewrite the index. Status 128 means no repository, or no commit yet.
  const asked = [
    ["rev-parse", "HEAD"],
    ["diff-index", "--patch", "HEAD", "--"],
  ];
  return (await Promise.all(asked.map((args) => git(".", args, { allow: [128] })))).join();
}

/** Gives what went wrong, if anything did. */
async function handle(
  listener: Listener,
  command: string,
  message: InboxMessage,
  values: Values,
): Promise<string | undefined> {
  const { mail, agent, quitting: signal } = listener;
  // Only a reply can be part of a loop, and a reply that changes files is not.
  const mayLoop = values.reply && message.reply_to !== undefined;
  const before = mayLoop && (await trackedState());
  const outcome = await listener.run(command, message, { capture: values.reply ?? false, signal });
  if (outcome.error !== undefined) return outcome.error;
  const { id: message_id, from } = message;
  // The postmaster takes no mail, and a reply to oneself would come straight back, for ever.
  const isAnswerable = ![POSTMASTER, agent.toLowerCase()].includes(from.toLowerCase());
  try {
    if (isAnswerable && Object.keys(outcome.content).length > 0) {
      const changed_files = mayLoop && before !== (await trackedState());
      await mail.call(
        "reply_automatically",
        { ...outcome.content, message_id, sender_name: agent, changed_files },
        { signal },
      );
    }
    if (values["keep-unread"]) return;
    const mark = values.ack ? "acknowledge_message" : "mark_message_read";
    await mail.call(mark, { agent_name: agent, message_id }, { signal });
  } catch (error) {
    if (signal.aborted) return "The server was not told in time.";
    if (isRejection(error)) return `${error.code}: ${error.message}`;
    throw error;
  }
}
