import { refuse } from "./refusal.ts";

const MOST_IMPORTANT_FIRST = ["urgent", "high", "normal", "low"];

export class TaskModel {
  tasks = [];
  /** Every claim ever made. One is good only while its task still points to it. */
  claims = [];
  #clock;
  #mail;

  constructor(clock, mail) {
    this.#clock = clock;
    this.#mail = mail;
  }

  enqueue(from, queue, args) {
    const { importance, max_attempts, origin = from, delay_seconds, depends_on = [], mail } = args;
    const after = depends_on.map((id) => this.tasks.find((task) => task.id === id));
    if (after.some((task) => task.mail)) refuse("NOT_FOUND");
    const { id } = this.#mail.post(from, [], { importance, isDraft: !!mail });
    const task = { id, queue, from, origin, importance, max_attempts, attempt: 0, after, mail };
    task.notBeforeMs = delay_seconds && this.#clock.nowMs + delay_seconds * 1000;
    task.firstId = args.firstId ?? id;
    task.outcomes = [];
    this.tasks.push(task);
    this.#start(task);
    return task;
  }

  /** Delayed mail is a task that is sent when it would otherwise be ready. */
  delayMail({ sender_name, delay_seconds, ...mail }) {
    return this.enqueue(sender_name, "postmaster", {
      importance: mail.importance,
      delay_seconds,
      mail,
    });
  }

  #start(task) {
    const isDone = (each) => (each.next ? isDone(each.next) : each.state === "done");
    if (!task.after.every(isDone)) this.#move(task, "blocked");
    else if (task.mail || task.notBeforeMs > this.#clock.nowMs)
      this.#move(task, "delayed", { dueAtMs: task.notBeforeMs });
    else this.#move(task, "ready");
  }

  #move(task, state, { claim, dueAtMs, next } = {}) {
    Object.assign(task, { state, claim, dueAtMs, next });
  }

  claim({ agent_name: worker, queue, lease_seconds }) {
    const ready = this.tasks.filter((task) => task.queue === queue && task.state === "ready");
    const [task] = MOST_IMPORTANT_FIRST.flatMap((level) =>
      ready.filter(({ importance }) => importance === level),
    );
    if (!task) return { task: null };
    const claim = { task, worker };
    this.claims.push(claim);
    this.#move(task, "claimed", { claim, dueAtMs: this.#clock.nowMs + lease_seconds * 1000 });
    const firstIds = new Set(task.after.map((each) => each.firstId));
    const results = [...firstIds].sort((a, b) => a - b).map((task_id) => ({ task_id }));
    return { task: { id: task.id, attempt: ++task.attempt, ...(results[0] && { results }) } };
  }

  #claimed(claim, worker) {
    return claim.task.claim === claim && claim.worker === worker
      ? claim.task
      : refuse("CLAIM_LOST");
  }

  extend(claim, { agent_name, lease_seconds }) {
    const task = this.#claimed(claim, agent_name);
    task.dueAtMs = Math.max(task.dueAtMs, this.#clock.nowMs + lease_seconds * 1000);
    return {};
  }

  #giveUp(task, state, dueAtMs, retry = true) {
    if (retry && task.attempt < task.max_attempts) return this.#move(task, state, { dueAtMs });
    this.#move(task, "dead");
    this.#mail.notify(task.origin, "Task failed");
  }

  finish(claim, { agent_name: worker, error, forward_to, retry, retry_in_seconds }) {
    const task = this.#claimed(claim, worker);
    if (retry_in_seconds !== undefined) {
      task.outcomes.push("postponed");
      task.attempt -= 1;
      this.#move(task, "retrying", { dueAtMs: this.#clock.nowMs + retry_in_seconds * 1000 });
      return { state: task.state };
    }
    task.outcomes.push((error && "failed") || (forward_to ? "forwarded" : "done"));
    if (error) {
      this.#giveUp(task, "retrying", this.#clock.nowMs + 15_000 * 4 ** task.attempt, retry);
      return { state: task.state };
    }
    if (forward_to) {
      const next = this.enqueue(worker, forward_to.replace("queue:", ""), task);
      this.#move(task, "forwarded", { next });
      return { state: task.state, message_id: next.id };
    }
    this.#move(task, "done");
    return { state: task.state, message_id: this.#mail.post(worker, [task.origin], task).id };
  }

  #stage({ agent_name, task_id }, states) {
    let task = this.tasks.find(({ id }) => id === task_id);
    while (task.next) task = task.next;
    if (![task.from, task.origin].includes(agent_name)) refuse("FORBIDDEN");
    return states.includes(task.state) ? task : refuse("WRONG_TASK_STATE");
  }

  cancel(args) {
    const task = this.#stage(args, ["blocked", "delayed", "ready", "claimed", "retrying", "dead"]);
    if (task.claim) task.outcomes.push("cancelled");
    if (task.claim && task.claim.worker !== args.agent_name)
      this.#mail.notify(task.claim.worker, "was cancelled");
    this.#move(task, "cancelled");
    return { id: task.id, state: task.state };
  }

  requeue(args) {
    const task = this.#stage(args, ["dead", "cancelled"]);
    this.#start(task);
    task.attempt = 0;
    return { id: task.id, state: task.state };
  }

  requeueDead({ agent_name, queue }) {
    const dead = this.tasks.filter(
      (task) =>
        task.queue === queue &&
        task.state === "dead" &&
        [task.from, task.origin].includes(agent_name),
    );
    return { task_ids: dead.map(({ id }) => this.requeue({ agent_name, task_id: id }).id) };
  }

  get deadlines() {
    return this.tasks.flatMap(({ dueAtMs }) => dueAtMs ?? []);
  }

  settle() {
    for (const task of this.tasks) if (task.state === "blocked") this.#start(task);
    const due = this.tasks.filter(({ dueAtMs }) => dueAtMs <= this.#clock.nowMs);
    for (const task of due.sort((a, b) => a.dueAtMs - b.dueAtMs)) {
      if (task.mail) {
        this.#mail.post(task.from, task.mail.to, task.mail);
        this.#move(task, "forwarded");
      } else if (task.state === "claimed") {
        task.outcomes.push("lapsed");
        this.#giveUp(task, "ready");
      } else this.#move(task, "ready");
    }
  }
}
