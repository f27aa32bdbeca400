import type { Row } from "../../client/index.ts";
import { didYouMean, nearNames } from "../../common/suggest.ts";
import { count } from "../../contract/brief.ts";
import type { TaskState } from "../../contract/mail.ts";
import { MAIL_QUEUE } from "../../contract/task-record.ts";
import type { Client } from "../connection/client.ts";
import { connect } from "../connection/connect.ts";
import { AGENT_FLAGS, connectAsAgent, registering } from "../connection/identity.ts";
import { LIMIT_FLAGS, limitOf, showList, take } from "../connection/lists.ts";
import { loadSettings } from "../connection/settings.ts";
import { describeTask, queueTable, taskTable } from "../mail/tasks.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { misuse, parseFlags, type ValuesOf, wholeNumber } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";
import { safeLine } from "../terminal/print.ts";

const USAGE = {
  usage: "tasks [QUEUE | show ID | cancel ID | requeue ID | progress TEXT]",
  about: `Lists the queues, or one queue's unfinished and dead tasks. show gives what a task waits for, its
progress and every attempt. cancel and requeue take one task, or with --dead every dead task of
yours, in the queue that you name or in all. progress is for a command that work runs.`,
  positionals: [0, 2],
  flags: {
    state: { type: "string", value: "STATE", help: "Lists only these, such as blocked or done" },
    dead: { type: "boolean", help: "The dead tasks" },
    ...LIMIT_FLAGS,
    ...AGENT_FLAGS,
  },
} as const;

type Values = ValuesOf<typeof USAGE.flags>;

export async function run(args: string[]): Promise<undefined> {
  const {
    values,
    positionals: [first, second],
  } = parseFlags(args, USAGE);
  if (first === "cancel" || first === "requeue") {
    if (!values.dead && second === undefined) throw misuse(USAGE, "Give a task's id, or --dead.");
    await (values.dead ? steerDead(values, first, second) : steer(values, first, idOf(second)));
  } else if (first === "show") {
    await showTask(values, idOf(second));
  } else if (first === "progress" && second !== undefined) {
    await report(values, second);
  } else if (second !== undefined) {
    throw misuse(USAGE, "Give one queue, or show, cancel, requeue or progress.");
  } else {
    await list(values, first);
  }
}

function idOf(text = ""): number {
  return wholeNumber("The task's id", text.replace(/^#/, ""));
}

/** The one queue that was named, or else all of them. A typo must not read as an empty queue. */
async function queuesNamed(mail: Client, given: string | undefined): Promise<string[]> {
  const names = (await take(mail, "list_queues", {})).result.map(({ name }) => name);
  if (given === undefined) return names;
  const queue = given.toLowerCase().replace(/^queue:/, "");
  if (queue === MAIL_QUEUE || names.includes(queue)) return [queue];
  const near = didYouMean(nearNames(queue, names));
  throw new CliError(`There is no queue '${safeLine(given)}'.${near}`, EXIT.notFound);
}

async function list(values: Values, only: string | undefined): Promise<void> {
  const { mail } = await connect({ project: values.project });
  // The server checks it, and names the states.
  const wanted = values.dead ? "dead" : (values.state as TaskState | undefined);
  const most = limitOf(values);
  if (only === undefined && wanted === undefined) {
    showList(values.json, await take(mail, "list_queues", {}, most), "No queues.", queueTable);
    return;
  }
  const result: Row<"list_tasks">[] = [];
  let has_more = false;
  for (const queue of await queuesNamed(mail, only)) {
    const asked = { queue, state: wanted ?? "unfinished" } as const;
    const page = await take(mail, "list_tasks", asked, most - result.length);
    for (const row of page.result) result.push(row);
    has_more = page.has_more;
    if (has_more) break;
  }
  showList(values.json, { result, has_more }, `No ${wanted ?? "unfinished"} tasks.`, taskTable);
}

async function showTask(values: Values, message_id: number): Promise<void> {
  const { mail } = await connect({ project: values.project });
  const message = await mail.call("get_message", { message_id });
  const { task } = message;
  if (!task) throw new CliError(`Message ${message_id} is not a task.`, EXIT.notFound);
  show(values.json, message, () => describeTask(message, task));
}

async function steer(values: Values, verb: "cancel" | "requeue", task_id: number): Promise<void> {
  const connection = await connectAsAgent(values);
  const task = await registering(connection, () =>
    connection.mail.call(`${verb}_task`, { agent_name: connection.agent, task_id }),
  );
  show(values.json, task, () => `Task ${task.id} is ${task.state}.`);
}

async function steerDead(values: Values, verb: "cancel" | "requeue", only?: string): Promise<void> {
  const { mail, agent: agent_name } = await connectAsAgent(values);
  const task_ids: number[] = [];
  for (const queue of await queuesNamed(mail, only)) {
    for (let more = true; more; ) {
      const done = await mail.call(`${verb}_dead_tasks`, { agent_name, queue });
      task_ids.push(...done.task_ids);
      more = done.more;
    }
  }
  show(values.json, { task_ids }, () =>
    task_ids.length === 0
      ? `${agent_name} has no dead tasks. Only an admin may ${verb} those that others sent.`
      : `${verb === "cancel" ? "Cancelled" : "Requeued"} ${count(task_ids.length, "dead task")}.`,
  );
}

async function report(values: Values, progress: string): Promise<void> {
  const claim_id = process.env.AGENT_MAIL_CLAIM_ID;
  if (!claim_id) throw misuse(USAGE, "progress needs AGENT_MAIL_CLAIM_ID, which work sets.");
  // The claim is the worker's, and must not come to end with a session that started the worker.
  const { mail, agent: agent_name } = await connectAsAgent(values, { settings: loadSettings() });
  // It prints nothing, since the calling command's output is the task's result. `work` keeps the lease.
  await mail.call("extend_claim", { agent_name, claim_id, progress, lease_seconds: 1 });
}
