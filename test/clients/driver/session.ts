import { execFile } from "node:child_process";
import { mkdir, mkdtemp } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import type { Environment, User } from "../../support/cli.ts";
import { MODULES } from "../install.ts";
import { claude } from "./claude.ts";
import { type Client, type Place, type Running, until } from "./client.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { gemini } from "./gemini.ts";
import { ScriptedModel } from "./model.ts";
import { opencode } from "./opencode.ts";
import type { Step } from "./steps.ts";

const BY_NAME = { claude, codex, gemini, opencode, copilot };
export type ClientName = keyof typeof BY_NAME;
export const CLIENTS = Object.keys(BY_NAME) as ClientName[];

/** A client can look idle for a moment between two parts of its work. */
const SETTLE_MS = 300;

export interface SessionOptions {
  /** Added to the user's environment. */
  env?: Environment;
  /** Each prompt is one run with no person there, and continues the run before it. */
  headless?: boolean;
  /** Approves no MCP tool beyond those that the project allows. Codex keeps its sandbox. */
  strict?: boolean;
  /** What the person runs before starting it: `init` for this client, in its folder, by default. */
  init?: false | { args?: string[]; cwd?: string };
  /** Keeps its settings in the usual place. Otherwise it has a folder that no other session shares. */
  inUsualFolder?: boolean;
  /** Changes its settings, before `init`. */
  configure?(folder: string): void;
}

export interface Turn {
  /**
   * What was new to the model in each request. The first has the prompt, and each later one has
   * the result of a step, with whatever hooks added.
   */
  heard: string[];
  /** All of that, joined. */
  text: string;
}

/** A turn that fails does so where its test awaits it, and not as an error of the whole run. */
function awaitedLater(turn: Promise<Turn>): Promise<Turn> {
  turn.catch(() => {});
  return turn;
}

/** One real client at work in a folder, with a scripted model of its own. */
export class Session {
  readonly #client: Client;
  readonly #model: ScriptedModel;
  readonly #place: Place;
  readonly #disposed = new AbortController();
  #running: Running | undefined;
  #headlessRuns = 0;
  #headlessBusy = false;
  #printed = "";
  #cutShort = 0;

  private constructor(client: Client, model: ScriptedModel, place: Place) {
    this.#client = client;
    this.#model = model;
    this.#place = place;
  }

  /** The client gets the user's home and environment, and nothing of the developer's. */
  static async start(
    name: ClientName,
    user: User,
    cwd: string,
    options: SessionOptions = {},
  ): Promise<Session> {
    const { env, headless = false, strict = false, init = {}, inUsualFolder } = options;
    const client = BY_NAME[name];
    const model = new ScriptedModel(client.api, cwd);
    // Codex won't keep its helper programs in what it takes for the temporary folder.
    const TMPDIR = join(user.home, ".tmp");
    await mkdir(TMPDIR, { recursive: true });
    const PATH = [join(MODULES, ".bin"), user.env.PATH].join(delimiter);
    const own = inUsualFolder ? undefined : await mkdtemp(join(user.home, `.${name}-`));
    const place: Place = {
      cwd,
      env: { ...user.env, PATH, TMPDIR, SHELL: "/bin/bash", [client.variable]: own, ...env },
      folder: own ?? join(user.home, client.usualFolder),
      modelUrl: await model.listen(),
      strict,
    };
    Object.assign(place.env, await client.prepare(place));
    options.configure?.(place.folder);
    if (init) {
      const ran = await user.run(["init", ...(init.args ?? [name])], {
        cwd: init.cwd ?? cwd,
        env: place.env,
      });
      if (ran.code !== 0) throw new Error(`init failed: ${ran.stderr}`);
    }
    await client.trust?.(place);
    const session = new Session(client, model, place);
    if (!headless) await session.#open(false);
    return session;
  }

  /** What was new to the main agent's model in each request so far. */
  get heard(): string[] {
    return this.#model.heard;
  }

  /** The main agent's last request as it was sent, with its instructions and tools. */
  get lastRequest(): string {
    return this.#model.lastRequest;
  }

  /** What the person sees. For Codex, that is its warnings and its hooks' messages. */
  get screen(): string {
    return this.#running?.screen ?? this.#printed;
  }

  /** The environment of its next start, which a test may change. */
  get env(): Environment {
    return this.#place.env;
  }

  /** Gives a prompt, has the model take the steps, and waits until the session is idle again. */
  prompt(text: string, ...steps: Step[]): Promise<Turn> {
    const sending = this.#running ? this.#running.send(text) : this.#runHeadless(text);
    return awaitedLater(Promise.all([this.#turn(steps), sending]).then(([turn]) => turn));
  }

  /** Scripts a turn that nobody prompts. Call it before whatever will wake the session. */
  nextTurn(...steps: Step[]): Promise<Turn> {
    return awaitedLater(this.#turn(steps));
  }

  async #turn(steps: Step[]): Promise<Turn> {
    const model = this.#model;
    const [start, cutShort] = [model.heard.length, this.#cutShort];
    model.steps.push(...steps);
    await this.#settle(
      "the turn to end",
      () => this.#cutShort > cutShort || (model.heard.length > start && model.finished),
    );
    model.abandon();
    const heard = model.heard.slice(start);
    return { heard, text: heard.join("\n") };
  }

  /** Presses Escape. The turn's promise then gives what was heard until now. */
  async interrupt(): Promise<void> {
    this.#abandonTurn();
    await this.#live.interrupt();
    await this.#settle("the interruption");
  }

  async compact(): Promise<void> {
    await this.#live.compact();
    await this.#settle("compaction");
  }

  async clear(): Promise<void> {
    await this.#live.clear();
    await this.#settle("a new conversation");
  }

  quit(): Promise<void> {
    return this.#live.quit();
  }

  /** Sends SIGKILL to the client alone. */
  kill(): Promise<void> {
    this.#abandonTurn();
    return this.#live.kill();
  }

  /** After `quit` or `kill`, starts the client again on the same conversation. */
  resume(): Promise<void> {
    return this.#open(true);
  }

  /** For a headless session: its next prompt starts a new conversation, in this folder. */
  moveTo(cwd: string): void {
    this.#place.cwd = this.#model.cwd = cwd;
    this.#headlessRuns = 0;
  }

  async dispose(): Promise<void> {
    this.#abandonTurn();
    this.#disposed.abort();
    await this.#running?.kill();
    this.#model.close();
  }

  get #live(): Running {
    if (!this.#running) throw new Error("A headless session only takes prompts.");
    return this.#running;
  }

  #abandonTurn(): void {
    this.#cutShort += 1;
    this.#model.abandon();
  }

  async #open(resume: boolean): Promise<void> {
    this.#running = await this.#client.open(this.#place, resume);
    await this.#settle("the client to start");
  }

  async #runHeadless(prompt: string): Promise<void> {
    const [program, ...args] = this.#client.headless(prompt, this.#headlessRuns++ > 0);
    const { cwd, env } = this.#place;
    const run = promisify(execFile)(program, args, {
      cwd,
      env: { ...env, PWD: cwd },
      signal: this.#disposed.signal,
    });
    run.child.stdin?.end();
    this.#headlessBusy = true;
    const { stdout, stderr } = await run.finally(() => {
      this.#headlessBusy = false;
    });
    this.#printed = stdout + stderr;
  }

  #settle(what: string, done = () => true): Promise<void> {
    let busyAtMs = Date.now();
    const settled = (): boolean => {
      if (this.#model.failure) throw this.#model.failure;
      if (!done() || this.#running?.busy || this.#headlessBusy) busyAtMs = Date.now();
      return Date.now() - busyAtMs >= (this.#client.settleMs ?? SETTLE_MS);
    };
    return until(what, settled, this);
  }
}
