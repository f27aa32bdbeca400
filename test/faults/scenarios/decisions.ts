import { setTimeout as sleep } from "node:timers/promises";
import { startReceiver } from "../../support/receiver.ts";
import { anyOf, differences, drop, first, firstDifference } from "../claims.ts";
import { outcomeOf, PatientClient } from "../patient-client.ts";
import { until } from "../workerd.ts";
import { type Stage, scenario } from "./scenario.ts";

const PROJECT = "desk";
const THREADS = ["red", "green", "blue"];
const limit = 1000;

/** Mail in threads, pins, and delayed mail and tasks that are cancelled. A webhook follows it all. */
async function begin({ server, ended }: Stage) {
  const client = new PatientClient(server, PROJECT);
  const receiver = await startReceiver();
  ended.addEventListener("abort", receiver.stop);
  await client.join("ada", "bo");
  const { last_seq: hookedAt } = await client.call("project_status", {});
  await client.call("create_webhook", { url: receiver.url, events: ["message.*", "task.*"] });

  /** The mail that is to arrive. */
  const sent: { subject: string; thread_id: string }[] = [];
  const pinned = new Set<number>();
  const cancelledTasks: number[] = [];
  const send = (to: string, subject: string, rest: object) =>
    client.call("send_message", {
      sender_name: "ada",
      to: [to],
      subject,
      body_md: "Body",
      ...rest,
    });
  const cancel = (task_id: number) =>
    outcomeOf(client.call("cancel_task", { agent_name: "ada", task_id }));

  async function turn(count: number): Promise<void> {
    const thread_id = anyOf(THREADS);
    const { id } = await send("bo", `now${count}`, { thread_id, pinned: true });
    sent.push({ subject: `now${count}`, thread_id });
    pinned.add(id);
    if (count % 2 === 0) {
      const message_id = anyOf([...pinned]);
      await client.call("pin_message", { agent_name: "bo", message_id, pinned: false });
      pinned.delete(message_id);
    }

    const later = await send("bo", `later${count}`, { thread_id, delay_seconds: 1 });
    // If the server is down for that second, the cancellation comes too late and must say so.
    const isCancelled = count % 2 === 0 && (await cancel(later.id)) === "ok";
    if (!isCancelled) sent.push({ subject: `later${count}`, thread_id });
    const task = await send("queue:plans", `task${count}`, { thread_id: "tasks" });
    if ((await cancel(task.id)) === "ok") cancelledTasks.push(task.id);
  }

  async function found(name: "search_messages" | "search_workspace") {
    const hits: typeof sent = [];
    for (const thread_id of THREADS) {
      const query = `thread:${thread_id} from:ada to:bo`;
      for await (const { subject } of client.api.list(name, { query, limit }))
        hits.push({ subject, thread_id });
    }
    return hits;
  }

  async function gather() {
    const { api } = client;
    await until("the delayed mail", async () =>
      (await api.call("list_queues", {})).result.every(({ delayed }) => delayed === 0),
    );
    await until("the webhook", async () => {
      await sleep(100);
      return first((await api.call("list_webhooks", {})).result).waiting_since_ts === null;
    });
    const all = Array.fromAsync;
    const log = await all(api.list("list_events", { after: hookedAt, limit }));
    const tasks = await all(api.list("list_tasks", { queue: "plans", state: "cancelled", limit }));
    return {
      sent,
      pinned: [...pinned],
      cancelledTasks,
      inbox: await all(api.list("fetch_inbox", { agent_name: "bo", after_id: 0, limit })),
      pins: await all(api.list("list_pins", { limit })),
      threads: (await all(api.list("list_threads", {}))).filter((row) => row.thread_id !== "tasks"),
      // The project's own search comes first, since it brings the history up to date.
      hits: await found("search_messages"),
      workspaceHits: await found("search_workspace"),
      cancelled: tasks.map(({ id }) => id),
      logged: log.filter(({ type }) => /^(message|task)\./.test(type)).map(({ seq }) => seq),
      hooked: receiver.requests.map(({ body }): number => JSON.parse(body).data.seq),
    };
  }
  return { turn, gather };
}

export const decisions = scenario(begin, {
  "what was cancelled stays so, and other delayed mail arrives once": {
    check: ({ sent, inbox, cancelledTasks, cancelled }) => [
      ...differences(
        "mail",
        sent,
        inbox.map(({ subject, thread_id }) => ({ subject, thread_id })),
      ),
      ...differences("cancelled task", cancelledTasks, cancelled),
    ],
    bugs: {
      "cancelled mail that arrives": ({ sent }) => drop(sent, (one) => /later/.test(one.subject)),
      "delayed mail sent twice": ({ inbox }) =>
        inbox.push(first(inbox, (one) => /later/.test(one.subject))),
      "a lost cancellation": ({ cancelled }) => drop(cancelled),
    },
  },
  "the pins are those that were acknowledged, in order": {
    check: ({ pinned, pins }) =>
      firstDifference("the pins", pinned, pins.map(({ id }) => id).reverse()),
    bugs: {
      "a lost pin": ({ pins }) => drop(pins),
      "a lost unpinning": ({ pinned }) => drop(pinned),
    },
  },
  "threads and filtered searches agree with what was sent": {
    check: ({ sent, threads, hits, workspaceHits }) => [
      ...differences(
        "thread",
        [...Map.groupBy(sent, (one) => one.thread_id)].map(([id, mail]) => [id, mail.length]),
        threads.map(({ thread_id, message_count }) => [thread_id, message_count]),
      ),
      ...differences("hit", sent, hits),
      ...differences("hit in the workspace", sent, workspaceHits),
    ],
    bugs: {
      "a draft counted in its thread": ({ threads }) => (first(threads).message_count += 1),
      "a message without its filters": ({ hits }) => drop(hits),
      "a history row written twice": ({ workspaceHits: hits }) => hits.push(first(hits)),
    },
  },
  "a webhook gets every event, in order": {
    // An event may come again after a crash, but only before the next one.
    check: ({ logged, hooked }) =>
      firstDifference(
        "the webhook",
        logged,
        hooked.filter((seq, index) => seq !== hooked[index - 1]),
      ),
    bugs: {
      "a skipped event": ({ hooked }) => drop(hooked),
      "an old event sent again": ({ hooked }) => hooked.push(first(hooked)),
    },
  },
});
