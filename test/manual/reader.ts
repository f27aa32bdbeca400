import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { newUser, type Running } from "../support/cli.ts";
import { newOrigin, workingTree } from "../support/clones.ts";
import { startReceiver } from "../support/receiver.ts";
import { startTestServer } from "../support/server.ts";

const FILES = {
  "src/api/users.ts": "export const users = [];\n",
  "src/parser.ts": "export function parse() {}\n",
  "src/routes.ts": `import { app } from "./app.ts";
import { listOrders, login, logout, rateLimit } from "./handlers.ts";

// Accounts

app.post("/login", login);
app.post("/logout", logout);
// Orders
app.get("/orders", listOrders);
`,
};

export async function serverForTest() {
  const server = await startTestServer();
  onTestFinished(() => server.dispose());
  return server;
}

/** Someone who follows one page: they have a new server, a shell, and a clone in ~/my-app. */
export async function newReader() {
  const server = await serverForTest();
  const receiver = await startReceiver();
  const origin = newOrigin(FILES);
  const user = await newUser(server);
  onTestFinished(receiver.stop);
  onTestFinished(origin[Symbol.dispose]);
  onTestFinished(user.dispose);

  const home = workingTree(user.home);
  home.git("clone", origin.url, "my-app");
  const checkout = workingTree(join(user.home, "my-app"));
  // Without this, curl exits with 0 when the server refuses.
  home.write({ ".curlrc": "fail-with-body\n" });
  mkdirSync(join(user.home, "node_modules"));
  symlinkSync(ROOT, join(user.home, "node_modules/agent-mail"));
  const library = "node_modules/standardwebhooks";
  symlinkSync(join(ROOT, library), join(user.home, library));

  /** What the reader puts in place of the manual's example values. */
  const values: Record<string, string> = {
    "https://mail.example.com": server.url,
    "wss://mail.example.com": server.url.replace("http", "ws"),
    "https://agent.example.com": receiver.url,
    "https://discord.com": receiver.url,
    THE_ROOT_TOKEN: server.rootToken,
  };

  function filledIn(sample: string): string {
    let text = sample;
    for (const [example, value] of Object.entries(values)) text = text.replaceAll(example, value);
    const outside = /\b(?:http|ws)s?:\/\/(?!127\.0\.0\.1[:/])\S+/.exec(text);
    if (outside) throw new Error(`A sample names ${outside[0]}. Give it a stand-in in reader.ts.`);
    return text;
  }

  function startShell(script: string, input?: string): Running {
    const args = ["-e", "-o", "pipefail", "-c", filledIn(script)];
    return user.start("bash", args, { cwd: checkout.top, input });
  }

  function startNode(program: string): Running {
    home.write({ "sample.mts": filledIn(program) });
    return user.start("node", ["sample.mts"]);
  }

  return {
    server,
    receiver,
    origin,
    user,
    checkout,
    values,
    filledIn,
    startShell,
    startNode,
    /** Runs a script in the checkout, checks its exit code, and gives what it printed. */
    sh: (script: string, input?: string) =>
      printedBy(startShell(script, input), Number(/# exits with (\d+)$/.exec(script)?.[1] ?? 0)),
    useAdminKey(): void {
      user.env.AGENT_MAIL_TOKEN = readFileSync(join(server.dataDir, "overseer-key"), "utf8").trim();
    },
  };
}

export type Reader = Awaited<ReturnType<typeof newReader>>;

/** Runs a sample, or does what makes the product print it. It gives what was printed. */
export type Run = (reader: Reader, sample: string) => Promise<string>;

export interface Page {
  /** The page starts from nothing: no address, no key and no agents. */
  fromNothing?: boolean;
  before?(reader: Reader): unknown;
  /** By some words of the sample. The first entry that fits is used. */
  samples?: Record<string, Run>;
}

/** Waits for a program to end with this code, and gives what it printed. */
export async function printedBy({ child, ended }: Running, code = 0): Promise<string> {
  const { stdout, stderr } = await ended;
  expect(child.exitCode, `${child.spawnargs.at(-1)}\n${stdout}${stderr}`).toBe(code);
  return stdout + stderr;
}

/** Stops a program that would run for ever, once it has printed these words. */
export async function untilPrinted(running: Running, words: string): Promise<string> {
  const printed = () => running.output.stdout + running.output.stderr;
  await expect.poll(printed, { timeout: 30_000 }).toContain(words);
  running.child.kill();
  await running.ended;
  return printed();
}
