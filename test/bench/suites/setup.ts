import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { newUser } from "../../support/cli.ts";
import { working } from "../../support/fake-client.ts";
import type { Bench } from "../bench.ts";
import { median } from "../measure.ts";

/** The proportional memory of the command's processes that have this home folder. */
function megabytesOf(home: string): number {
  let kilobytes = 0;
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      const read = (name: string) => readFileSync(`/proc/${pid}/${name}`, "utf8");
      if (!/\0hook\0(mcp|relay|sidecar)\0/.test(read("cmdline")) || !read("cmdline").includes(home))
        continue;
      kilobytes += Number(/^Pss: +(\d+)/m.exec(read("smaps_rollup"))?.[1]);
    } catch {
      // It has just ended.
    }
  }
  return kilobytes / 1024;
}

/** What being set up costs: a hook in a repository that is not on, and a session's memory. */
export async function run(bench: Bench): Promise<void> {
  const user = await newUser(await bench.startProduct());
  const repo = await user.repository("app", "https://example.com/bench/app.git");
  const cwd = await user.repository("unrelated", "https://example.com/bench/unrelated.git");
  await user.run(["init", "codex"], { cwd: repo });
  const addRow = bench.report.table("What the set-up costs", ["Cost", "Measured"]);

  const { hooks } = JSON.parse(readFileSync(join(user.home, ".codex/hooks.json"), "utf8"));
  function timeOf(line: string): number {
    const fromMs = performance.now();
    execFileSync("sh", ["-c", line], { cwd, env: user.env, input: "{}" });
    return performance.now() - fromMs;
  }
  const added = Array.from(
    { length: 101 },
    () => timeOf(hooks.Stop[0].hooks[0].command) - timeOf("read line || :"),
  );
  addRow(["A hook in an unrelated repository, over an empty one, ms", median(added).toFixed(1)], {
    target: "≤ 10",
    met: median(added) <= 10,
  });

  // Processes share Node's own pages, so the figure is for one of several sessions.
  const sessions = [];
  try {
    for (let at = 0; at < 5 && process.platform === "linux"; at++) {
      const session = await working({ user, repo }, `Agent${at}`, { relayed: true, lasting: true });
      sessions.push(session);
      await session.mcp("list_agents");
      for (let edit = 0; edit < 10; edit++) await session.edit(`${at}-${edit}.ts`);
      await session.hook("stop");
    }
    const each = megabytesOf(user.home) / sessions.length;
    // The last release takes 78 MB when it is measured in this way.
    addRow(["A session's sidecar, bridge and relay, proportional, MB", each.toFixed(0)], {
      target: "≤ 78",
      met: each <= 78,
    });
  } finally {
    for (const session of sessions) await session.quit();
    await user.dispose();
  }
}
