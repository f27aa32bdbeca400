import { evictDurableObject } from "cloudflare:test";
import { expect, vi } from "vitest";
import { entriesOf, restore } from "../restore.ts";
import { MailModel, THREADS } from "./mail.ts";
import { ReservationModel } from "./reservations.ts";
import { TaskModel } from "./tasks.ts";

const NOTICE = /Not delivered|Task failed|was cancelled|Expired|handed you/;

async function outcomeOf(work) {
  try {
    return { result: await work() };
  } catch (error) {
    if (!error.code) throw error;
    return { refused: error.code };
  }
}

function stateOf({ read_at, acknowledged_at }) {
  if (acknowledged_at) return "acknowledged";
  return read_at ? "read" : "delivered";
}

/** A real project and its model, on one clock. */
export class World {
  clock = { nowMs: Date.now() };
  /** The writes that succeeded, which a retry must answer as it did the first time. */
  writes = [];
  #project;
  #calls = 0;

  constructor(project, agents) {
    this.#project = project;
    this.mail = new MailModel(this.clock, agents);
    this.reservations = new ReservationModel(this.clock, this.mail);
    this.tasks = new TaskModel(this.clock, this.mail);
  }

  get #parts() {
    return [this.mail, this.reservations, this.tasks];
  }

  #settle() {
    for (const part of this.#parts) part.settle();
  }

  /** Makes a call, and holds its outcome to what `predict` gives or throws. */
  async write(operation, given, predict) {
    this.#settle();
    const args = { ...given, idempotency_key: `call-${++this.#calls}` };
    const actual = await outcomeOf(() => this.#project.call(operation, args));
    expect(actual, operation).toMatchObject(await outcomeOf(() => predict(given)));
    const { result } = actual;
    if (result && !result.code && result.task !== null)
      this.writes.push({ operation, args, result });
    return result;
  }

  async retry({ operation, args, result }) {
    this.#settle();
    expect(await this.#project.call(operation, args)).toEqual(result);
  }

  pass(ms) {
    this.clock.nowMs += ms;
    vi.setSystemTime(this.clock.nowMs);
  }

  get nextDeadlineMs() {
    return Math.min(...this.#parts.flatMap(({ deadlines }) => deadlines));
  }

  async evict() {
    // Looking at the alarm also wakes the object, and only a running one can be evicted.
    await this.#checkAlarm();
    await evictDurableObject(this.#project.stub());
  }

  async runAlarm() {
    this.#settle();
    await this.#project.runAlarm();
    await this.#checkAlarm();
  }

  async #checkAlarm() {
    const alarmAtMs = (await this.#project.alarmAt()) ?? Number.POSITIVE_INFINITY;
    expect(alarmAtMs, "the alarm").toBeLessThanOrEqual(this.nextDeadlineMs);
  }

  async compare() {
    this.#settle();
    for (const agent of this.mail.agents) await this.#compareInbox(agent);
    await this.#comparePinsAndThreads();
    await this.#compareReservations();
    await this.#compareTasks();
    await this.#checkAlarm();
  }

  /** Moves to a copy that is restored from the project's archive, of which the model must hold too. */
  async compareRestored() {
    const entries = await entriesOf(this.#project);
    this.#project = await this.#project.sibling("restored");
    await restore(this.#project, entries, true);
    await this.compare();
  }

  async search(filters) {
    this.#settle();
    const query = Object.entries(filters)
      .map((filter) => filter.join(":"))
      .join(" ");
    const { result } = await this.#project.call("search_messages", { query, limit: 1000 });
    expect(result.map(({ id }) => id).sort()).toEqual(this.mail.search(filters).sort());
  }

  async #comparePinsAndThreads() {
    const pins = (await this.#project.call("list_pins", { limit: 1000 })).result;
    expect(pins.map(({ id }) => id).reverse()).toEqual([...this.mail.pins]);
    const { result } = await this.#project.call("list_threads", { limit: 100 });
    for (const thread of THREADS) {
      const listed = result.find(({ thread_id }) => thread_id === thread);
      expect(listed?.message_count ?? 0, thread).toBe(this.mail.sizeOf(thread));
    }
  }

  async #compareInbox(agent_name) {
    const { content, structuredContent } = await this.#project
      .as(agent_name)
      .tool("fetch_inbox", { after_id: 0, limit: 1000 });
    const { true: notices = [], false: mail = [] } = Object.groupBy(
      structuredContent.result,
      ({ from }) => from === "postmaster",
    );
    const expected = this.mail.inbox(agent_name);
    expect(mail.map((row) => ({ ...row, state: stateOf(row) }))).toMatchObject(expected);
    expect(notices.map(({ subject }) => NOTICE.exec(subject)?.[0]).sort()).toEqual(
      this.mail.notices(agent_name).sort(),
    );
    const unread = notices.length + expected.filter(({ state }) => state === "delivered").length;
    const told = /has (\d+) unread/.exec(content.map(({ text }) => text).join())?.[1] ?? 0;
    expect(Number(told), `${agent_name}'s unread count`).toBe(unread);
  }

  async #compareReservations() {
    const { result } = await this.#project.call("list_file_reservations");
    expect(
      result.map((row) => ({ ...row, expiresAtMs: Date.parse(row.expires_ts) })),
    ).toMatchObject(this.reservations.live);
  }

  async #compareTasks() {
    const { tasks } = this.tasks;
    for (const { id, state, attempt, dueAtMs, outcomes } of tasks) {
      const { task } = await this.#project.call("get_message", { message_id: id });
      expect([id, task.state, task.attempt, task.due_ts && Date.parse(task.due_ts)]).toEqual([
        id,
        state,
        attempt,
        dueAtMs,
      ]);
      expect(task.attempts?.map(({ outcome }) => outcome) ?? []).toEqual(outcomes);
    }
    for (const queue of (await this.#project.call("list_queues")).result) {
      const states = ["ready", "claimed", "retrying", "dead", "blocked", "delayed"];
      const [depth, claimed, retrying, dead, blocked, delayed] = states.map(
        (state) => tasks.filter((task) => task.queue === queue.name && task.state === state).length,
      );
      expect(queue).toMatchObject({ depth, claimed, retrying, dead, blocked, delayed });
    }
  }
}
