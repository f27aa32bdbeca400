import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { MODULES } from "../install.ts";
import { type Place, type Running, until } from "./client.ts";

const load = createRequire(`${MODULES}/`);
const SIZE = { cols: 200, rows: 50 };
const STILL_MS = 1000;
const RETYPE_MS = 10_000;
const ESCAPE = "\x1b";

/** What tells one client's screen from another's. */
export interface Interface {
  /** On the screen once it takes a prompt. */
  ready: RegExp;
  /** Matches the window's title while no turn is running. */
  idleTitle?: RegExp;
  /** For a client whose title does not say: on the screen while a turn is running. */
  working?: RegExp;
  /** It can lose keys on a busy machine. `ready` matches only while its input is empty. */
  losesKeys?: boolean;
  /** Escape must be pressed twice to interrupt it. */
  escapesTwice?: boolean;
  /** The command that starts a new conversation. */
  clear?: string;
  compact: { command: string; done: RegExp };
}

/** Runs a client in a terminal, and types at it as its person would. */
export async function openInTerminal(
  [program, ...args]: [string, ...string[]],
  { cwd, env }: Place,
  { ready, idleTitle, working, compact, losesKeys, escapesTwice, clear = "/clear" }: Interface,
): Promise<Running> {
  const { Terminal } = load("@xterm/headless");
  const terminal = new Terminal({ ...SIZE, allowProposedApi: true });
  const defined = Object.entries(env).filter(([, value]) => value !== undefined);
  const child = load("@lydell/node-pty").spawn(program, args, {
    ...SIZE,
    name: "xterm-256color",
    cwd,
    env: Object.fromEntries(defined),
  });
  let title = "";
  let exited = false;
  let drawnAtMs = 0;
  child.onData((data: string) => {
    drawnAtMs = Date.now();
    terminal.write(data);
  });
  child.onExit(() => {
    exited = true;
  });
  // A client asks its terminal what it can do, and waits for the answers.
  terminal.onData((data: string) => child.write(data));
  terminal.onTitleChange((text: string) => {
    title = text;
  });

  let lastPrompt = "";
  const isStill = () => Date.now() - drawnAtMs > STILL_MS;

  /** Types `keys`, and does so again if the client seems to have lost them. */
  async function type(keys: string, what: string, arrived: () => boolean): Promise<void> {
    child.write(keys);
    const again = setInterval(() => losesKeys && !arrived() && child.write(keys), RETYPE_MS);
    await until(what, arrived, running).finally(() => clearInterval(again));
  }

  async function send(text: string): Promise<void> {
    if (!text.startsWith("/")) lastPrompt = text;
    const copies = () => running.screen.split(text).length;
    const before = copies();
    await type(
      `${ESCAPE}[200~${text}${ESCAPE}[201~`,
      "what was typed to show",
      () => copies() > before,
    );
    // Enter that comes hard on a paste is taken for a part of it.
    await sleep(300);
    const isTaken = () => !losesKeys || exited || running.busy || ready.test(running.screen);
    await type("\r", "the prompt to be taken", isTaken);
  }

  const running: Running = {
    get busy() {
      return !exited && (working?.test(running.screen) ?? !idleTitle?.test(title));
    },
    get screen() {
      const { active } = terminal.buffer;
      const lines = Array.from({ length: active.length }, (_, row) =>
        active.getLine(row).translateToString(true),
      );
      return lines.join("\n").trim();
    },
    send,
    async interrupt() {
      // The model can be asked before the screen shows that a turn has begun.
      await until("the turn to show", () => running.busy, running);
      child.write(ESCAPE);
      // Two that come together are taken for one key, and two that come far apart for first presses.
      for (let tries = 0; escapesTwice && tries < 10 && running.busy; tries++) {
        await sleep(400);
        child.write(ESCAPE);
        for (let looks = 0; tries % 2 === 0 && looks < 50 && running.busy; looks++)
          await sleep(100);
      }
    },
    async compact() {
      await send(compact.command);
      await until("compaction", () => compact.done.test(running.screen), running);
    },
    async clear() {
      await send(clear);
      // Gemini CLI looks idle while it runs its hooks, and loses what is typed before it has cleared.
      const cleared = () => !running.screen.includes(lastPrompt) && isStill();
      await until("the screen to clear", cleared, running);
    },
    async quit() {
      await send("/exit");
      await until("the client to exit", () => exited, running);
    },
    async kill() {
      if (!exited) child.kill("SIGKILL");
      await until("the client to die", () => exited, running);
    },
  };
  try {
    // Gemini CLI shows its prompt while it is still loading, and loses what is typed then.
    const started = () => ready.test(running.screen) && !running.busy && isStill();
    await until("the client to start", started, running);
  } catch (error) {
    await running.kill();
    throw error;
  }
  return running;
}
