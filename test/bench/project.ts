import assert from "node:assert/strict";
import { listAgents } from "../../contract/agents.ts";
import { limits } from "../../contract/limits.ts";
import { fetchInbox, getThread } from "../../contract/mail-reading.ts";
import { sendMessage, sendMessageBatch } from "../../contract/mail-sending.ts";
import { releaseReservations, reservePaths } from "../../contract/reservations.ts";
import { searchMessages } from "../../contract/search.ts";
import type { Transport } from "./client.ts";
import { type Draft, Ledger } from "./ledger.ts";
import { inOrder, runRound, type Side } from "./measure.ts";
import type { Prose } from "./prose.ts";
import type { Random } from "./random.ts";
import type { Server } from "./servers.ts";

export const AGENTS = ["Ada", "Bo", "Cyd", "Dev", "Eli", "Fay", "Gus", "Hal"] as const;

/** Characters in a body: about 40 words, and about 20 KB. */
export const SMALL = 200;
export const LARGE = 20_000;

const BATCH_MESSAGES = limits.batch_messages.max;
const OPEN_THREADS = 20;
const THREAD_MESSAGES = 10;
/** In 1,000 small messages, a word of these ranks is in about 10 to 50. */
const SEARCHED_RANKS = [100, 400] as const;

/** A project on one server, and the checked workloads that suites measure on it. */
export class Project {
  readonly server: Server;
  readonly key: string;
  readonly ledger = new Ledger();
  readonly #prose: Prose;
  readonly #random: Random;
  readonly #openThreads: { id: string; messages: number }[] = [];
  readonly #fullThreads: string[] = [];

  constructor(server: Server, key: string, prose: Prose, random: Random) {
    this.server = server;
    this.key = key;
    this.#prose = prose;
    this.#random = random;
  }

  settle = (): Promise<void> => this.server.settle(this.key);

  /** Threads interleave, and each has its id in its subjects, where it is a rare word. */
  draft(characters = SMALL): Draft {
    const random = this.#random;
    const slot = random.below(OPEN_THREADS);
    let thread = this.#openThreads[slot];
    if (!thread || thread.messages === THREAD_MESSAGES) {
      thread = { id: random.token(), messages: 0 };
      this.#openThreads[slot] = thread;
    }
    thread.messages += 1;
    if (thread.messages === THREAD_MESSAGES) this.#fullThreads.push(thread.id);
    const sender = random.pick(AGENTS);
    return {
      sender_name: sender,
      to: [random.pick(AGENTS.filter((name) => name !== sender))],
      subject: `[${thread.id}] ${this.#prose.words(random, 5)}`,
      body_md: this.#prose.text(random, characters),
      thread_id: thread.id,
    };
  }

  /** Adds mail in whole batches, and waits until it is indexed and archived. */
  async fill(messages: number, characters = SMALL): Promise<void> {
    await runRound(this.batches("REST", characters), 1, Math.ceil(messages / BATCH_MESSAGES));
  }

  /** Reads every inbox back, since a send's answer alone does not show that it was stored. */
  async audit(): Promise<void> {
    for (const agent_name of AGENTS) {
      const input = { project_key: this.key, agent_name, include_bodies: true };
      const { result } = await this.server.client("REST").call(fetchInbox, input);
      this.ledger.checkInbox(result, agent_name, true);
    }
  }

  sends(transport: Transport, characters = SMALL, token?: string): Side {
    const client = this.server.client(transport, token);
    return {
      settle: this.settle,
      next: () => {
        const draft = this.draft(characters);
        return client.exchange(sendMessage, { project_key: this.key, ...draft }, ({ id }) =>
          this.ledger.record(id, draft),
        );
      },
    };
  }

  batches(transport: Transport, characters = SMALL): Side {
    const client = this.server.client(transport);
    return {
      units: BATCH_MESSAGES,
      settle: this.settle,
      next: () => {
        const messages = Array.from({ length: BATCH_MESSAGES }, () => this.draft(characters));
        return client.exchange(sendMessageBatch, { project_key: this.key, messages }, (sent) => {
          for (const [at, draft] of messages.entries()) {
            this.ledger.record(sent.result[at]?.id, draft);
          }
        });
      },
    };
  }

  inboxReads(transport: Transport, withBodies = false): Side {
    const client = this.server.client(transport);
    // With no limit, MCP would end a page of large bodies at 32,000 bytes.
    const common = {
      project_key: this.key,
      ...(withBodies && { include_bodies: true, limit: 20 }),
    };
    return {
      next: () => {
        const agent_name = this.#random.pick(AGENTS);
        return client.exchange(fetchInbox, { ...common, agent_name }, ({ result }) =>
          this.ledger.checkInbox(result, agent_name, withBodies),
        );
      },
    };
  }

  unreadCounts(transport: Transport): Side {
    const client = this.server.client(transport);
    return {
      next: () =>
        client.exchange(listAgents, { project_key: this.key }, ({ result }) =>
          assert.deepEqual(
            result.map(({ name, unread_count }) => [name, unread_count]),
            AGENTS.map((name) => [name, this.ledger.inboxOf(name).length]),
          ),
        ),
    };
  }

  threadReads(transport: Transport): Side {
    const client = this.server.client(transport);
    return {
      next: () => {
        const thread_id = this.#random.pick(this.#fullThreads);
        return client.exchange(getThread, { project_key: this.key, thread_id }, ({ result }) =>
          this.ledger.checkMessages(result, this.ledger.thread(thread_id), true),
        );
      },
    };
  }

  /** A rare word has the same number of hits however much mail there is. */
  searches(transport: Transport, kind: "common" | "rare"): Side {
    const client = this.server.client(transport);
    const rare = kind === "rare";
    const words = rare ? this.#fullThreads : this.#prose.vocabulary.slice(...SEARCHED_RANKS);
    return {
      next: () => {
        const query = this.#random.pick(words);
        return client.exchange(searchMessages, { project_key: this.key, query }, ({ result }) => {
          const matches = rare ? this.ledger.thread(query) : this.ledger.containing(query);
          this.ledger.checkHits(result, query, matches);
        });
      },
    };
  }

  /** A file that no other call names, in a folder that many do. */
  newFile(): string {
    return `src/${this.#prose.words(this.#random, 1)}/${this.#random.token()}.ts`;
  }

  /** One exchange reserves a file and releases it. */
  reservations(transport: Transport): Side {
    const client = this.server.client(transport);
    return {
      settle: this.settle,
      next: () => {
        const paths = [this.newFile()];
        const input = { project_key: this.key, agent_name: this.#random.pick(AGENTS), paths };
        return inOrder(
          client.exchange(reservePaths, input, ({ granted }) =>
            assert.deepEqual(
              granted.map(({ path_pattern }) => path_pattern),
              paths,
            ),
          ),
          client.exchange(releaseReservations, input, ({ released }) => assert.equal(released, 1)),
        );
      },
    };
  }
}
