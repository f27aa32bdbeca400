import { isRefusal } from "../../client/error.ts";
import { PATTERNS } from "../support/model/reservations.ts";
import { anyOf } from "./claims.ts";
import type { PatientClient } from "./patient-client.ts";

export const PROJECTS = ["north", "south"] as const;
export const QUEUES = ["first", "second"] as const;
export const WRITERS = Array.from({ length: 8 }, (_, index) => ({
  name: `w${index}`,
  project: PROJECTS[index % 2] as string,
}));

/** What the server told the writers of one project that it had done. */
export interface Journal {
  /** One for each recipient, which may be an agent here, one elsewhere, or a queue. */
  sent: { id: number; from: string; to: string; subject: string }[];
  dependencies: { id: number; onId: number }[];
  delayed: { id: number; due_ts: string }[];
  acknowledged: { id: number; agent: string }[];
  granted: number[];
  released: number;
  claimed: { id: number; attempt: number }[];
  finished: { id: number; nextId: number }[];
}

export function emptyJournal(): Journal {
  return {
    sent: [],
    dependencies: [],
    delayed: [],
    acknowledged: [],
    granted: [],
    released: 0,
    claimed: [],
    finished: [],
  };
}

/** The word in all that a writer sends, by which search must find it. */
export function signatureOf(name: string): string {
  return `by${name}`;
}

/** One agent, which sends, reserves and works at random. */
export class Writer {
  readonly #name: string;
  readonly #project: string;
  readonly #mail: PatientClient;
  readonly #journal: Journal;
  #letters = 0;

  constructor(name: string, project: string, mail: PatientClient, journal: Journal) {
    this.#name = name;
    this.#project = project;
    this.#mail = mail;
    this.#journal = journal;
  }

  join(): Promise<void> {
    return this.#mail.join(this.#name);
  }

  act(): Promise<unknown> {
    const [here = [], there = []] = [true, false].map((local) =>
      WRITERS.filter(({ project }) => (project === this.#project) === local).map(
        ({ name, project }) => (local ? name : `${name}@${project}`),
      ),
    );
    return anyOf([
      () => this.#send([anyOf(here)]),
      () => this.#send([anyOf(here), anyOf(there)]),
      () => this.#sendBatch([anyOf(here), anyOf(there), anyOf(there)]),
      () => this.#send([`queue:${QUEUES[0]}`]),
      () => this.#sendLater(anyOf([anyOf(here), `queue:${QUEUES[0]}`])),
      () => this.#sendDependent(),
      () => this.#acknowledge(),
      () => this.#reserve(),
      () => this.#reserve(),
      () => this.release(),
      ...QUEUES.map(
        (queue) => () =>
          this.work(queue, anyOf(["finish", "finish", "finish", "fail", "die", "postpone"])),
      ),
    ])();
  }

  #draft(to: string[]) {
    const subject = `${this.#name}n${++this.#letters}`;
    return { to, subject, body_md: `${signatureOf(this.#name)} ${subject}`, max_attempts: 2 };
  }

  #noteSent(id: number, { to, subject }: { to: string[]; subject: string }): void {
    this.#journal.sent.push(...to.map((one) => ({ id, from: this.#name, to: one, subject })));
  }

  async #send(to: string[], depends_on?: number[]): Promise<void> {
    const draft = { ...this.#draft(to), depends_on };
    const { id } = await this.#mail.call("send_message", { sender_name: this.#name, ...draft });
    this.#noteSent(id, draft);
    this.#journal.dependencies.push(...(depends_on ?? []).map((onId) => ({ id, onId })));
  }

  #sendDependent(): Promise<void> {
    const to = `queue:${QUEUES[0]}`;
    const recent = this.#journal.sent.filter((sent) => sent.to === to).slice(-8);
    return this.#send([to], recent.length > 0 ? [anyOf(recent).id, anyOf(recent).id] : []);
  }

  async #sendLater(to: string): Promise<void> {
    const draft = this.#draft([to]);
    const sent = await this.#mail.call("send_message", {
      sender_name: this.#name,
      ...draft,
      delay_seconds: 1,
    });
    this.#noteSent(sent.id, draft);
    this.#journal.delayed.push({ id: sent.id, due_ts: String(sent.due_ts) });
  }

  async #sendBatch(recipients: string[]): Promise<void> {
    const messages = recipients.map((to) => this.#draft([to]));
    const { result } = await this.#mail.call("send_message_batch", {
      sender_name: this.#name,
      messages,
    });
    for (const [index, draft] of messages.entries())
      this.#noteSent(Number(result[index]?.id), draft);
  }

  async #acknowledge(): Promise<void> {
    const agent = this.#name;
    const { id } =
      this.#journal.sent.findLast(
        (sent) => sent.to === agent && !this.#journal.delayed.some((later) => later.id === sent.id),
      ) ?? {};
    if (id === undefined) return;
    await this.#mail.call("acknowledge_message", { agent_name: agent, message_id: id });
    this.#journal.acknowledged.push({ id, agent });
  }

  async #reserve(): Promise<void> {
    const { granted } = await this.#mail
      .call("file_reservation_paths", {
        agent_name: this.#name,
        paths: [anyOf(PATTERNS)],
        // Some expire while the server is down, and some outlive that.
        ttl_seconds: anyOf([1, 60]),
        wait_seconds: Math.random() < 0.02 ? 1 : 0,
      })
      .catch((error) => {
        // Writers keep what they hold while they wait, so two can come to wait for each other.
        if (isRefusal(error, "DEADLOCK")) return { granted: [] };
        throw error;
      });
    this.#journal.granted.push(...granted.map(({ id }) => id));
  }

  async release(): Promise<void> {
    const { released } = await this.#mail.call("release_file_reservations", {
      agent_name: this.#name,
    });
    this.#journal.released += released;
  }

  async work(queue: string, ending: string): Promise<void> {
    const agent_name = this.#name;
    const { task } = await this.#mail.call("claim_task", {
      agent_name,
      queue,
      lease_seconds: ending === "die" ? 1 : anyOf([1, 60]),
    });
    if (!task) return;
    this.#journal.claimed.push({ id: task.id, attempt: task.attempt });
    if (ending === "die") return;
    const forward_to = queue === QUEUES[0] ? `queue:${QUEUES[1]}` : undefined;
    try {
      const { message_id } = await this.#mail.call("finish_task", {
        agent_name,
        claim_id: task.claim_id,
        ...{
          finish: { body_md: signatureOf(agent_name), forward_to },
          // A retry would come only after minutes.
          fail: { error: "It broke.", retry: false },
          postpone: { retry_in_seconds: 1 },
        }[ending],
      });
      if (message_id) this.#journal.finished.push({ id: task.id, nextId: message_id });
    } catch (error) {
      if (!isRefusal(error, "CLAIM_LOST")) throw error;
    }
  }
}
