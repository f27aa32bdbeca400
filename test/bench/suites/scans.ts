// What the scan of a working tree, and the copies made from it, cost a session.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { newUser, type User } from "../../support/cli.ts";
import { type FakeClient, working } from "../../support/fake-client.ts";
import type { Bench } from "../bench.ts";
import { median } from "../measure.ts";
import { whole } from "../report.ts";
import { checkoutWith, fileName, nodeStartMs } from "./sessions.ts";

/** A model thinks between calls, and the sidecar's work in the background fits in there. */
const THINKING_MS = 400;

function sidecarMegabytes({ pid }: FakeClient): number {
  const all = execFileSync("ps", ["-A", "-ww", "-o", "rss=,args="], { encoding: "utf8" });
  return Number(new RegExp(`^ *(\\d+) .*hook sidecar .*\\b${pid}\\b`, "m").exec(all)?.[1]) / 1024;
}

/** The time that a call's two hooks take together. */
async function hooksMs(session: FakeClient, call: object, act = () => {}): Promise<number> {
  await sleep(THINKING_MS);
  const fromMs = performance.now();
  assert.equal(await session.tool(call, async () => act()), "");
  return performance.now() - fromMs;
}

function start(user: User, repo: string, name: string): Promise<FakeClient> {
  return working({ user, repo }, name, { relayed: true, lasting: true });
}

async function measureHooks(bench: Bench, user: User, large: number): Promise<void> {
  const layouts = [
    { name: "200 files", files: 200, sparse: 0 },
    { name: "200 files, and 2.5 GB untracked", files: 200, sparse: 84 },
    { name: `${whole(large)} files`, files: large, sparse: 0 },
  ];
  const sides = [];
  for (const [at, layout] of layouts.entries()) {
    const repo = await checkoutWith(user, `hooks-${at}`, layout.files);
    for (let left = layout.sparse; left > 0; left--) {
      fs.writeFileSync(join(repo, `${left}.bin`), "");
      fs.truncateSync(join(repo, `${left}.bin`), 30e6);
    }
    const times = { edit: [] as number[], read: [] as number[], command: [] as number[] };
    sides.push({ ...layout, repo, times, session: await start(user, repo, "Ada") });
  }
  try {
    for (let at = 0; at < (bench.quick ? 7 : 25); at++) {
      for (const { session, repo, times } of sides) {
        const [file_path, content] = [join(repo, fileName(at)), "after\n"];
        const edit = { tool_name: "Write", tool_input: { file_path, content } };
        const run = (command: string) => ({ tool_name: "Bash", tool_input: { command } });
        times.edit.push(await hooksMs(session, edit, () => fs.writeFileSync(file_path, content)));
        times.read.push(await hooksMs(session, run("ls")));
        times.command.push(await hooksMs(session, run("make")));
      }
    }
    const addRow = bench.report.table(
      `A call's two hooks, in ms. Node starts in ${whole(nodeStartMs())} ms`,
      ["Checkout", "Edit", "Command that reads", "Other command", "The copy adds", "Sidecar MB"],
    );
    const figures = sides.map(({ times: { edit, read, command }, session }) => {
      const [editMs, readMs, commandMs] = [edit, read, command].map(median);
      return [editMs, readMs, commandMs, commandMs - readMs, sidecarMegabytes(session)];
    });
    const [small, untracked] = figures;
    const isUnfelt = [0, 1, 2].every((at) => untracked[at] <= small[at] * 1.1);
    const met = isUnfelt && untracked[4] <= small[4] + 20;
    for (const [at, { name, sparse }] of sides.entries()) {
      const verdict = sparse ? { target: "≤ +10% and +20 MB", met } : undefined;
      addRow([name, ...figures[at].map((figure) => figure.toFixed(1))], verdict);
    }
  } finally {
    for (const { session } of sides) await session.quit();
  }
}

async function countGit(bench: Bench, user: User, files: number): Promise<void> {
  const repo = await checkoutWith(user, "counts", files);
  const record = join(user.home, "git-calls");
  const git = execFileSync("sh", ["-c", "command -v git"]).toString().trim();
  const script = `#!/bin/sh\n[ "$1" = -C ] && echo "$3" >> ${record}\nexec ${git} "$@"\n`;
  fs.writeFileSync(join(user.home, ".bin/git"), script, { mode: 0o755 });
  const sessions: FakeClient[] = [];
  async function untilQuiet(): Promise<void> {
    for (let bytes = -1; bytes !== fs.statSync(record).size; await sleep(3000)) {
      bytes = fs.statSync(record).size;
    }
  }
  try {
    const count = bench.quick ? 4 : 20;
    for (let at = 0; at < count; at++) sessions.push(await start(user, repo, `Agent${at}`));
    const addRow = bench.report.table(
      `Git processes that one change starts, with ${count} sessions and ${whole(files)} files`,
      ["Change", "git status", "All"],
    );
    fs.writeFileSync(join(repo, fileName(0)), "after\n");
    for (const change of ["add --all", "commit --message Work"]) {
      await untilQuiet();
      fs.writeFileSync(record, "");
      await user.git(repo, "-c", "gc.auto=0", ...change.split(" "));
      await untilQuiet();
      const calls = fs.readFileSync(record, "utf8").split("\n").filter(Boolean);
      const statuses = calls.filter((name) => name === "status").length;
      const verdict = { target: `≤ ${count} status`, met: statuses <= count };
      addRow([`git ${change}`, statuses, calls.length], verdict);
    }
  } finally {
    for (const session of sessions) await session.quit();
  }
}

export async function run(bench: Bench): Promise<void> {
  const user = await newUser(await bench.startProduct());
  try {
    await measureHooks(bench, user, 50_000);
    await countGit(bench, user, bench.quick ? 200 : 50_000);
  } finally {
    await user.dispose();
  }
}
