import { setTimeout as sleep } from "node:timers/promises";
import { AgentMailError } from "../../client/error.ts";
import { limits } from "../../contract/limits.ts";
import { clientFor } from "../connection/client.ts";
import { loadSettings } from "../connection/settings.ts";
import { logFailure, reasonOf } from "../system/log.ts";
import { type Finished, isFinished, type Queue, type Request } from "./queue.ts";

/** The server takes a runner that has not reported for 2 minutes to be dead. */
const REPEAT_MS = 30_000;
const TIMEOUT_MS = 10_000;
const MOST_MAILED = 100;
const MOST_CAUSES = 20;

const cut = (text: string) => text.slice(0, limits.label_characters.max).toWellFormed();

/** All that the server learns of a request and its result. */
const requestView = ({ agent, branch }: Request) => ({ agent, branch: cut(branch) });

function resultView(request: Finished) {
  const { outcome, causes } = request.result;
  return { ...requestView(request), outcome, causes: causes.slice(0, MOST_CAUSES).map(cut) };
}

/** Keeps the server's status up to date, and has it mail the results that no command waits for. */
export class Reporter {
  last: Finished | undefined;
  /** Why the last report failed, if it did. */
  trouble: string | undefined;
  readonly #queue: Queue;
  readonly #project: string;
  #sent = { status: "", atMs: 0 };

  constructor(queue: Queue, project: string) {
    this.#queue = queue;
    this.#project = project;
  }

  /** Says whether there is nothing left to report, or no hope of doing so. */
  async report(open: Request[], checking: string[]): Promise<boolean> {
    const queue = this.#queue;
    const finished = open.filter(isFinished);
    const mailed = finished.filter((each) => !queue.isWatched(each)).slice(0, MOST_MAILED);
    const pending = open.filter(({ result }) => !result).slice(0, limits.paths.max);
    const status = {
      queue: queue.id,
      target: cut(queue.destination.target),
      waiting: pending.filter(({ id }) => !checking.includes(id)).map(requestView),
      checking: pending.filter(({ id }) => checking.includes(id)).map(requestView),
      last: this.last && {
        ...resultView(this.last),
        finished_ts: new Date(this.last.result.finishedAtMs).toISOString(),
      },
      mail: mailed.map((each) => ({ id: each.id, ...resultView(each) })),
    };
    const text = JSON.stringify(status);
    if (text === this.#sent.status && Date.now() < this.#sent.atMs + REPEAT_MS)
      return open.length === 0;
    try {
      const mail = clientFor(loadSettings(), 0).inProject(this.#project);
      await mail.call("report_landing", status, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    } catch (error) {
      if (!this.trouble) logFailure("Reporting a landing", error);
      this.trouble = reasonOf(error);
      await sleep(1000);
      return !(error instanceof AgentMailError && error.retryable);
    }
    this.trouble = undefined;
    this.#sent = { status: text, atMs: Date.now() };
    for (const request of mailed) queue.close(request);
    return false;
  }
}
