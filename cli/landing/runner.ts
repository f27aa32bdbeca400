import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { AgentMailError } from "../../client/error.ts";
import type { Conflict } from "../../contract/reservations.ts";
import { connect } from "../connection/connect.ts";
import { holdReservation } from "../exec/hold.ts";
import { CliError } from "../system/exit.ts";
import { GitError } from "../system/git.ts";
import { tryLock } from "../system/lock.ts";
import { logFailure, logged, reasonOf } from "../system/log.ts";
import { endLeftovers } from "./check.ts";
import { type Destination, type Progress, Queue, type Request } from "./queue.ts";
import { Reporter } from "./reporter.ts";
import { type Ending, Round, type Runner, StartAgain, stopped } from "./round.ts";
import { WarmTree } from "./warm-tree.ts";

const TICK_MS = 250;
/** With no requests, it stays this long at most to get results to a server that is away. */
const LINGER_MS = 10 * 60_000;
/** The pauses between them add up to a minute. */
const MOST_TRIES = 6;
const DAY_SECONDS = 86_400;
const SHOWN_LINES = 40;
const SHOWN_CHARACTERS = 4000;

export interface Assignment {
  destination: Destination;
  project: string;
}

/** Works through a queue until it is empty, unless another runner does. */
export async function runQueue({ destination, project }: Assignment): Promise<void> {
  const queue = new Queue(destination);
  // A request that came just before we let go of the lock has seen a live runner, and started none.
  do {
    const lock = tryLock(queue.lockPath, 1000);
    if (!lock) return;
    await new QueueRunner(queue, project).run();
    lock.close();
  } while (queue.pending().length > 0);
}

class QueueRunner implements Runner {
  readonly queue: Queue;
  readonly tree: WarmTree;
  readonly #project: string;
  readonly #reporter: Reporter;
  #progress: Progress = { pid: process.pid, doing: "starting", sinceMs: Date.now(), checking: [] };
  #round: { stop: AbortController; ended: Promise<void> } | undefined;

  constructor(queue: Queue, project: string) {
    this.queue = queue;
    this.tree = new WarmTree(queue);
    this.#project = project;
    this.#reporter = new Reporter(queue, project);
  }

  doing = (doing: string, requests: Request[] = []): void => {
    const checking = requests.map(({ id }) => id);
    this.#progress = { ...this.#progress, doing, sinceMs: Date.now(), checking };
    this.queue.saveProgress(this.#progress);
  };

  finish = async (request: Request, ending: Ending): Promise<void> => {
    const result = { causes: [], ...ending, finishedAtMs: Date.now() };
    if (result.details) {
      await writeFile(this.queue.outputPath(request), `${result.details}\n`);
      const lines = result.details.slice(-SHOWN_CHARACTERS).split("\n");
      result.details = lines.slice(-SHOWN_LINES).join("\n");
    }
    this.#reporter.last = { ...request, result };
    await this.queue.save(this.#reporter.last);
  };

  async run(): Promise<void> {
    const { queue } = this;
    this.doing("starting");
    await this.#takeOver();
    for (let busyAtMs = Date.now(); Date.now() < busyAtMs + LINGER_MS; ) {
      const open = queue.list("open");
      const pending = open.filter(({ result }) => !result);
      if (pending.some((each) => queue.isCancelled(each))) await this.#cancel();
      else if (!this.#round && pending.length > 0) this.#startRound();
      const isIdle = !this.#round && pending.length === 0;
      const isReported = await this.#reporter.report(open, this.#progress.checking);
      if (isIdle && isReported) return;
      if (!isIdle) busyAtMs = Date.now();
      if (this.#reporter.trouble !== this.#progress.trouble) {
        this.#progress.trouble = this.#reporter.trouble;
        queue.saveProgress(this.#progress);
      }
      await Promise.race([sleep(TICK_MS), ...(this.#round ? [this.#round.ended] : [])]);
    }
  }

  /** Clears up after a runner that was killed. Its requests are still in the queue. */
  async #takeOver(): Promise<void> {
    endLeftovers(this.tree.path);
    this.queue.forgetOld();
    this.#reporter.last = this.queue.finished().at(-1);
    for (const request of this.queue.pending()) {
      const isOld = Number.parseInt(request.id, 10) < Date.now() - DAY_SECONDS * 1000;
      if (!isOld || this.queue.isWatched(request)) continue;
      await this.finish(request, stopped("Its runner was killed over a day ago."));
    }
  }

  /** Only one of the round and this gives results at a time, so that no request gets two. */
  async #cancel(): Promise<void> {
    this.#round?.stop.abort(new StartAgain());
    await this.#round?.ended;
    for (const request of this.queue.pending()) {
      if (!this.queue.isCancelled(request)) continue;
      await this.finish(request, stopped("It was cancelled."));
    }
  }

  #startRound(): void {
    const stop = new AbortController();
    const ended = this.#playPatiently(stop.signal).finally(() => {
      this.#round = undefined;
      this.doing("between two rounds");
    });
    this.#round = { stop, ended };
  }

  /** A remote or server that is away gets a few more tries. Any other fault would only happen again. */
  async #playPatiently(signal: AbortSignal): Promise<void> {
    for (let tries = 1; !signal.aborted; tries++) {
      try {
        return await Round.play(this, signal);
      } catch (error) {
        if (error instanceof StartAgain || signal.aborted) return;
        logFailure("Landing", error);
        const mayPass =
          error instanceof AgentMailError ? error.retryable : error instanceof GitError;
        if (!mayPass || tries === MOST_TRIES) {
          for (const request of this.queue.pending()) await this.finish(request, stopped(error));
          return;
        }
        this.doing(`waiting to try again (${reasonOf(error)})`);
        await Promise.race([sleep(1000 * 2 ** tries), once(signal, "abort")]);
      }
    }
  }

  /** The turn only spares clones from checking in vain. Git decides whether a push goes through. */
  async inTurn<Value>(signal: AbortSignal, work: () => Promise<Value>): Promise<Value> {
    const { target } = this.queue.destination;
    this.doing("asking the server for its turn");
    const connection = await connect({ project: this.#project });
    const reason = `Landing from queue ${this.queue.id}`;
    const onWaiting = (conflicts: Conflict[]): void => {
      const [holder] = conflicts.flatMap(({ holders }) => holders);
      this.doing(`waiting for its turn at land://${target}, behind ${holder?.agent ?? "others"}`);
      // We have this queue's lock, so a turn in its name is that of a runner that was killed.
      if (holder?.reason !== reason) return;
      const stale = { agent_name: holder.agent, file_reservation_ids: [holder.id] };
      connection.mail.call("release_file_reservations", stale).catch(logged("Freeing a turn"));
    };
    const paths = [`land://${target.replace(/[^\w./-]/gu, "_")}`];
    const terms = { paths, reason, waitSeconds: DAY_SECONDS, signal, onWaiting };
    const turn = await holdReservation(connection, terms);
    if (!turn.held) throw new CliError(`Others have held land://${target} for a day.`);
    return work().finally(turn.release);
  }
}
