import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { AgentMail } from "../../../client/index.ts";
import { newUser, type User } from "../../support/cli.ts";
import { newOrigin, type WorkingTree } from "../../support/clones.ts";
import { working } from "../../support/fake-client.ts";
import { applied, toolInput } from "../../support/line-edits.ts";
import type { Bench } from "../bench.ts";
import { median, percentile } from "../measure.ts";
import { atMost, type Target } from "../report.ts";
import type { Product } from "../servers.ts";

/** A model takes longer than this to ask for its next tool, and reports are sent meanwhile. */
const PAUSE_MS = 600;
/** The other checkouts change the lines from here on, and the measured one those above. */
const OTHERS_FROM = 100;

async function timed(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

const textOf = (path: string) => Array.from({ length: 300 }, (_, at) => `${path} ${at}\n`).join("");

function blobsOf(tree: WorkingTree, commit: string): string[] {
  return tree.git("ls-tree", "-r", "--object-only", commit).split("\n");
}

/** A session among other checkouts that have all changed the same files, half from an older base. */
async function crowd(server: Product, user: User, paths: string[], checkouts: number) {
  const files = (tail: string) =>
    Object.fromEntries(paths.map((path) => [path, textOf(path) + tail]));
  const origin = newOrigin(files(""));
  const tree = origin.clone("ada");
  tree.write(files("newer\n"));
  tree.gitWith({ GIT_COMMITTER_DATE: "2020-01-01T00:00Z" }, "commit", "--all", "--message", "Old");
  tree.git("push");
  tree.git("reflog", "expire", "--expire=all", "--all");
  tree.write(files("newer\nchanged\n"));
  const project = `${origin.folder}/origin.git`;
  const mail = new AgentMail({ ...server, token: server.agentKey, project });
  await mail.call("macro_start_session", { agent_name: "Bo", program: "bench", model: "none" });
  const commits = tree.git("rev-parse", "HEAD", "HEAD^").split("\n", 2);
  const bases = commits.map((commit) => blobsOf(tree, commit));
  for (let other = 1; other < checkouts; other++) {
    const hunks = [{ start: OTHERS_FROM + 3 * other, removed: 1, added: 1 }];
    await mail.call("report_changes", {
      agent_name: "Bo",
      proof: `other-${other}`,
      position: { target: "main" },
      digest: "first",
      changed: paths.map((path, at) => ({
        path,
        source: "",
        state: "uncommitted",
        to: path,
        diff: { commit: commits[other % 2], from: path, blob: bases[other % 2]?.[at], hunks },
      })),
    });
  }
  const env = { AGENT_MAIL_PROJECT: project };
  const client = await working({ user, repo: tree.top }, "Ada", {
    relayed: true,
    lasting: true,
    env,
  });
  const isKnown = async (path: string, line: number) => {
    const { changes = [] } = await mail.call("check_file_reservations", { paths: [path] });
    return changes.some(({ agent, lines }) => agent === "Ada" && lines.startsWith(`${line},`));
  };
  /** Gives what the model is told. `between` runs after the first hook, before the file is written. */
  function edit(path: string, at: number, between = async () => {}): Promise<string> {
    const change = { at, removed: 1, added: [crypto.randomUUID()] };
    const text = tree.read(path);
    const call = { tool_name: "Edit", tool_input: toolInput("Edit", tree.top, path, text, change) };
    return client.tool(call, () =>
      between().then(() => tree.write({ [path]: applied(text, change) })),
    );
  }
  await client.hook("stop");
  await client.hook("prompt", { prompt: "Go on." });
  return {
    client,
    edit,
    isKnown,
    async [Symbol.asyncDispose]() {
      await client.quit();
      origin[Symbol.dispose]();
    },
  };
}

async function measure(bench: Bench, server: Product, user: User): Promise<void> {
  const [count, rounds] = bench.quick ? [50, 3] : [500, 25];
  const paths = Array.from({ length: count }, (_, at) => `src/${String(at).padStart(3, "0")}.ts`);
  await using few = await crowd(server, user, paths, 2);
  await using many = await crowd(server, user, paths, 50);
  const times = { few: [] as number[], many: [] as number[], node: [] as number[] };
  for (const path of paths.slice(0, rounds)) {
    for (const [name, { edit }] of [
      ["few", few],
      ["many", many],
    ] as const) {
      await sleep(PAUSE_MS);
      times[name].push(await timed(async () => assert.equal(await edit(path, 10), "")));
    }
    await sleep(PAUSE_MS);
    times.node.push(await timed(() => user.start(process.execPath, ["-e", "0"]).ended));
  }
  assert.match(await many.edit(paths[0] ?? "", OTHERS_FROM + 3), /Ways on/);

  const shellMs: number[] = [];
  for (const path of paths.slice(rounds, rounds + 5)) {
    await few.edit(path, 20, async () => assert.ok(await few.isKnown(path, 21)));
    await few.client.shell(`node -e "f='${path}';fs.writeFileSync(f,'x'+fs.readFileSync(f))"`);
    shellMs.push(
      await timed(async () => {
        while (!(await few.isKnown(path, 1))) await sleep(10);
      }),
    );
  }

  const addRow = bench.report.table(`Checkouts with ${count} changed files each`, [
    "Measure",
    "Value",
  ]);
  const row = (name: string, value: number, target?: Target) =>
    addRow([name, value.toFixed(2)], target && { target: target.text, met: target.isMet(value) });
  row("Hooks around an edit, 2 checkouts, median ms", median(times.few));
  row("Hooks around an edit, 50 checkouts, median ms", median(times.many));
  row("50 checkouts over 2", median(times.many) / median(times.few), atMost(1.5));
  row("50 checkouts, in starts of Node", median(times.many) / median(times.node), atMost(2.5));
  row(
    "From a shell edit to the server knowing, slowest, s",
    percentile(shellMs, 1) / 1000,
    atMost(2),
  );
}

/** What comparing an edit costs the hooks. Each edit is the session's first of its file. */
export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const user = await newUser(server);
  try {
    await measure(bench, server, user);
  } finally {
    await user.dispose();
  }
}
