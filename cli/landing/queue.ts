// A clone's landing queue is a folder in the state folder. Only those who can write there can have
// anything landed or run, and the server has no say in it.
//
//   open/ID.json     a request, and then its result, until the requester has been given that
//   open/ID.watched  touched by the command that waits for the result
//   open/ID.cancel   asks the runner to drop the request
//   done/ID.json     a request whose result has been given, with its check's output in ID.log
//   done/NAME.offer  the commits that an agent has last asked to land
//   progress.json    what the runner is doing
//   runner.lock      held by the one runner
//   tree/            the worktree that the check runs in
import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { LandingResult } from "../../contract/landing.ts";
import { destinationOf } from "../checkout/disk.ts";
import { userFolder } from "../system/environment.ts";
import { codeOf } from "../system/exit.ts";
import { replaceFile } from "../system/files.ts";
import { git } from "../system/git.ts";
import { isLocked } from "../system/lock.ts";

/** A command that has not touched its mark for this long was killed. */
const WATCHED_MS = 5000;
const KEPT_MS = 7 * 86_400_000;
/** A queue that nobody has used for this long is deleted, with its worktree. */
const UNUSED_MS = 30 * 86_400_000;
const LOCK = "runner.lock";

const queuesFolder = (): string => join(userFolder("state"), "landing");

export interface Destination {
  /** The clone's main worktree, or its git folder if it has none. */
  clone: string;
  target: string;
  remote: string | undefined;
}

export interface Request {
  /** Ids sort by the time of asking. */
  id: string;
  project: string;
  agent: string | undefined;
  checkout: string;
  branch: string;
  commit: string;
  dryRun: boolean;
  result?: Result;
}

export interface Result extends Pick<LandingResult, "outcome" | "causes"> {
  finishedAtMs: number;
  /** The target's commit that brought the request in. */
  landedAs?: string;
  /** What git or the check said last. It stays on this machine. */
  details?: string;
}

export type Finished = Request & { result: Result };

export function isFinished(request: Request): request is Finished {
  return request.result !== undefined;
}

export interface Progress {
  pid: number;
  /** What the runner is doing or waiting for, such as "merging". */
  doing: string;
  sinceMs: number;
  /** The ids of the requests that it is doing that for. */
  checking: string[];
  /** Why the server can't be told, if it can't. */
  trouble?: string | undefined;
}

export class Queue {
  readonly id: string;
  readonly folder: string;
  readonly lockPath: string;
  readonly destination: Destination;

  constructor(destination: Destination) {
    const { clone, remote, target } = destination;
    const key = JSON.stringify([clone, remote, target]);
    this.id = createHash("sha256").update(key).digest("hex").slice(0, 16);
    this.folder = join(queuesFolder(), this.id);
    this.lockPath = join(this.folder, LOCK);
    this.destination = destination;
  }

  /** Throws if the folder can't be written, as in a sandbox. */
  async create(): Promise<void> {
    for (const name of ["open", "done"]) {
      fs.mkdirSync(join(this.folder, name), { recursive: true, mode: 0o700 });
    }
    fs.writeFileSync(join(this.folder, "clone"), this.destination.clone);
  }

  get hasRunner(): boolean {
    return fs.existsSync(this.lockPath) && isLocked(this.lockPath);
  }

  async add(fields: Omit<Request, "id">): Promise<Request> {
    const request = { id: `${Date.now()}-${randomUUID().slice(0, 8)}`, ...fields };
    this.watch(request);
    await this.save(request);
    return request;
  }

  save(request: Request): Promise<void> {
    return replaceFile(this.#path("open", request, "json"), JSON.stringify(request));
  }

  resultOf(request: Request): Result | undefined {
    const read = (state: "open" | "done") => readJson<Request>(this.#path(state, request, "json"));
    return (read("open") ?? read("done"))?.result;
  }

  /** Oldest first. */
  list(state: "open" | "done"): Request[] {
    const folder = join(this.folder, state);
    const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
    const paths = names.filter((name) => name.endsWith(".json")).map((name) => join(folder, name));
    return paths.sort().flatMap((path) => readJson<Request>(path) ?? []);
  }

  /** The requests that have no result yet. */
  pending(): Request[] {
    return this.list("open").filter(({ result }) => !result);
  }

  /** The requests that have one, in the order of their results. */
  finished(): Finished[] {
    const all = [...this.list("open"), ...this.list("done")];
    return all.filter(isFinished).sort((a, b) => a.result.finishedAtMs - b.result.finishedAtMs);
  }

  /** The requester has the result, from the command or by mail. */
  close(request: Request): void {
    try {
      fs.renameSync(this.#path("open", request, "json"), this.#path("done", request, "json"));
    } catch (error) {
      // Two commands may wait for one request.
      if (codeOf(error) !== "ENOENT") throw error;
    }
    this.unwatch(request);
    fs.rmSync(this.#path("open", request, "cancel"), { force: true });
  }

  watch(request: Request): void {
    fs.writeFileSync(this.#path("open", request, "watched"), "");
  }

  unwatch(request: Request): void {
    fs.rmSync(this.#path("open", request, "watched"), { force: true });
  }

  /** Whether a command will give, or has just given, the result to the requester. */
  isWatched(request: Request): boolean {
    const isFresh = ageMsOf(this.#path("open", request, "watched")) < WATCHED_MS;
    return isFresh || fs.existsSync(this.#path("done", request, "json"));
  }

  cancel(request: Request): void {
    fs.writeFileSync(this.#path("open", request, "cancel"), "");
  }

  isCancelled(request: Request): boolean {
    return fs.existsSync(this.#path("open", request, "cancel"));
  }

  /** Notes that an agent wants these commits of its own landed, so another may bring them along. */
  offer(agent: string, commits: string[]): Promise<void> {
    return replaceFile(this.#offerPath(agent), JSON.stringify(commits));
  }

  offeredBy(agent: string): string[] {
    return readJson<string[]>(this.#offerPath(agent)) ?? [];
  }

  outputPath(request: Request): string {
    return this.#path("done", request, "log");
  }

  progress(): Progress | undefined {
    return readJson(join(this.folder, "progress.json"));
  }

  /** Synchronous, so that an earlier step can't replace a later one. */
  saveProgress(progress: Progress): void {
    const path = join(this.folder, "progress.json");
    fs.writeFileSync(`${path}.tmp`, JSON.stringify(progress));
    fs.renameSync(`${path}.tmp`, path);
  }

  forgetOld(): void {
    for (const name of fs.readdirSync(join(this.folder, "done"))) {
      const path = join(this.folder, "done", name);
      if (ageMsOf(path) > KEPT_MS) fs.rmSync(path, { force: true });
    }
    for (const name of fs.readdirSync(dirname(this.folder))) {
      const folder = join(dirname(this.folder), name);
      const isUnused = [folder, join(folder, "clone")].every((path) => ageMsOf(path) > UNUSED_MS);
      if (isUnused) fs.rmSync(folder, { recursive: true, force: true });
    }
  }

  #offerPath(agent: string): string {
    return join(this.folder, "done", `${encodeURIComponent(agent.toLowerCase())}.offer`);
  }

  #path(state: "open" | "done", { id }: Request, ending: string): string {
    return join(this.folder, state, `${id}.${ending}`);
  }
}

/** Deletes those of a clone's worktrees that are for landing, with their queues. Gives any that are in use. */
export async function removeQueues(clone: string, worktrees: string[]): Promise<string[]> {
  const ours = worktrees.filter((tree) => join(tree, "../..") === destinationOf(queuesFolder()));
  const busy = ours.filter((tree) => isLocked(join(tree, "..", LOCK)));
  for (const tree of ours.filter((each) => !busy.includes(each))) {
    // Git would run out of time on a large tree.
    fs.rmSync(dirname(tree), { recursive: true });
    await git(clone, ["worktree", "remove", "--force", tree]);
  }
  return busy;
}

function ageMsOf(path: string): number {
  return Date.now() - (fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
}

function readJson<Value>(path: string): Value | undefined {
  try {
    return JSON.parse(fs.readFileSync(path, "utf8"));
  } catch (error) {
    // A power cut can leave progress.json empty. Requests are flushed.
    if (codeOf(error) === "ENOENT" || error instanceof SyntaxError) return undefined;
    throw error;
  }
}
