import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { COMMAND_PATH } from "../../scripts/build-command.ts";

export interface LaunchOptions {
  /** Added to the environment, from which the developer's own AGENT_MAIL_* are removed. */
  env?: Record<string, string>;
  cwd?: string;
  /** What to run in place of the server itself, such as `npm start --`. */
  command?: [string, ...string[]];
}

export interface Launched {
  child: ChildProcess;
  /** Everything printed so far, on both streams. */
  readonly output: string;
  /** The exit code, once every process that shares the output has ended. Null after a signal. */
  ended: Promise<number | null>;
}

export interface TestServer {
  readonly url: string;
  readonly rootToken: string;
  readonly agentKey: string;
  readonly dataDir: string;
  /** Everything printed since the last start. */
  readonly output: string;
  readonly pid: number;
  readonly running: boolean;
  /** Signals the process (SIGTERM by default) and gives its exit code. The data is kept. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
  /** Stops the server if it is running, and starts it on the same address and data. */
  restart(): Promise<void>;
  /** Stops the server and deletes its data. */
  dispose(): Promise<void>;
}

const START: [string, ...string[]] = [
  process.execPath,
  "--disable-warning=ExperimentalWarning",
  COMMAND_PATH,
  "serve",
];

/** Runs the built serve command, without waiting for it to serve. */
export async function launch(flags: string[], options: LaunchOptions = {}): Promise<Launched> {
  // A server leaves its address in the config folder, which must not be the developer's own.
  const XDG_CONFIG_HOME = await mkdtemp(join(tmpdir(), "agent-mail-config-"));

  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("AGENT_MAIL_"));
  const [program, ...args] = options.command ?? START;
  const child = spawn(program, [...args, ...flags], {
    cwd: options.cwd,
    env: { ...Object.fromEntries(inherited), XDG_CONFIG_HOME, ...options.env },
    // The channel makes the server stop if the test run dies.
    stdio: ["ignore", "pipe", "pipe", "ipc"],
    // A process group of its own lets a test press Ctrl-C, and see what is left afterwards.
    detached: true,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding("utf8").on("data", (text: string) => {
      output += text;
    });
  }
  return {
    child,
    get output() {
      return output;
    },
    ended: once(child, "close")
      .then(() => rm(XDG_CONFIG_HOME, { recursive: true }))
      .then(() => child.exitCode),
  };
}

/** Waits for a launched server to print its address and the agents' key. */
export function serving(launched: Launched): Promise<{ url: string; agentKey: string }> {
  return new Promise((resolve, reject) => {
    launched.child.stdout?.on("data", () => {
      const printed = /AGENT_MAIL_URL=(\S+) AGENT_MAIL_TOKEN=(\S+).*Ctrl-C/s.exec(launched.output);
      const [, url, agentKey] = printed ?? [];
      if (url && agentKey) resolve({ url, agentKey });
    });
    launched.ended.then(() => reject(new Error(`The server ended:\n${launched.output}`)), reject);
  });
}

/** Starts the real command on a free loopback port, with a temporary data folder. */
export async function startTestServer(options: LaunchOptions = {}): Promise<TestServer> {
  const parent = await mkdtemp(join(tmpdir(), "agent-mail-"));
  const dataDir = join(parent, "data");

  async function startOn(port: string) {
    const launched = await launch(["--port", port, "--data", dataDir], options);
    const { url, agentKey } = await serving(launched);
    const rootToken =
      options.env?.AGENT_MAIL_TOKEN ?? (await readFile(join(dataDir, "root-token"), "utf8")).trim();
    return { launched, url, agentKey, rootToken };
  }

  function stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | null> {
    current.launched.child.kill(signal);
    return current.launched.ended;
  }

  let current = await startOn("0");
  return {
    url: current.url,
    dataDir,
    get rootToken() {
      return current.rootToken;
    },
    get agentKey() {
      return current.agentKey;
    },
    get output() {
      return current.launched.output;
    },
    get pid() {
      return Number(current.launched.child.pid);
    },
    get running() {
      const { exitCode, signalCode } = current.launched.child;
      return exitCode === null && signalCode === null;
    },
    stop,
    async restart() {
      await stop();
      current = await startOn(new URL(current.url).port);
    },
    async dispose() {
      await stop();
      await rm(parent, { recursive: true, force: true });
    },
  };
}
