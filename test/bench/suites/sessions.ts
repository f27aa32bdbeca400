import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Session } from "../../clients/driver/session.ts";
import { type Action, edit, read, shell } from "../../clients/driver/steps.ts";
import { setup } from "../../clients/install.ts";
import { newUser, type User } from "../../support/cli.ts";
import type { Bench } from "../bench.ts";
import { startDelay } from "../delay.ts";
import { median } from "../measure.ts";
import { whole } from "../report.ts";

// The real Claude Code makes tool calls for a scripted model, with our hooks and without them.

const CALLS_PER_ROUND = 8;
/** A real model thinks between calls, and the sidecar's work in the background fits in there. */
const THINKING_MS = 100;

export const fileName = (at: number): string =>
  `src/part${Math.floor(at / 100)}/file${at % 100}.ts`;

export async function checkoutWith(user: User, name: string, files: number): Promise<string> {
  const cwd = await user.repository(name, `https://example.com/bench/${name}.git`);
  for (let at = 0; at < files; at++) {
    if (at % 100 === 0) mkdirSync(join(cwd, fileName(at), ".."), { recursive: true });
    writeFileSync(join(cwd, fileName(at)), "before\n");
  }
  await user.git(cwd, "add", "--all");
  await user.git(cwd, "-c", "gc.auto=0", "commit", "--quiet", "--message", "Files");
  return cwd;
}

/** The time from each of the model's replies to the client's next request. */
async function timeCalls(session: Session, actions: Action[]): Promise<number[]> {
  const times: number[] = [];
  const steps = actions.flatMap((action) => {
    let fromMs = 0;
    const begin = async (): Promise<Action> => {
      await sleep(THINKING_MS);
      fromMs = performance.now();
      return action;
    };
    const end = (heard: string): undefined => {
      if (/error|refused/i.test(heard)) throw new Error(`A call failed: ${heard}`);
      times.push(performance.now() - fromMs);
    };
    return [begin, end];
  });
  await session.prompt("Go on.", ...steps);
  return times;
}

export function nodeStartMs(): number {
  const times = Array.from({ length: 15 }, () => {
    const fromMs = performance.now();
    execFileSync(process.execPath, ["-e", "0"]);
    return performance.now() - fromMs;
  });
  return median(times);
}

export async function run(bench: Bench): Promise<void> {
  setup();
  const server = await bench.startProduct();
  const rounds = bench.quick ? 1 : 3;
  const startMs = nodeStartMs();
  const addRow = bench.report.table(
    `What hooks add to a tool call. Node starts in ${whole(startMs)} ms`,
    [
      "Tool call",
      "Files",
      "Delay ms",
      "With hooks ms",
      "Without ms",
      "Added, in starts of Node",
      "Requests waited for",
      "In the background",
    ],
  );

  for (const [files, delayMs] of [
    [200, 0],
    [200, 100],
    [bench.quick ? 5000 : 50_000, 0],
  ]) {
    using delay = await startDelay(server.url, delayMs);
    const user = await newUser({ ...server, url: delay.url });
    const cwd = await checkoutWith(user, `files-${files}-${delayMs}`, files);
    // Without hooks, the size of the checkout costs nothing, and a small one is quicker to make.
    const plainCwd = await checkoutWith(user, `plain-${files}-${delayMs}`, 200);
    const sides = [
      await Session.start("claude", user, cwd),
      await Session.start("claude", user, plainCwd, { init: false }),
    ];
    try {
      let next = 0;
      const calls: [string, number, (at: number) => Action][] = [
        ["A read, no news", 0.5, (at) => read(fileName(at))],
        ["A command, no news", 0.5, () => shell("true")],
        [
          "An edit that goes ahead",
          1 + delayMs / startMs,
          (at) => edit(fileName(at), "before", "after"),
        ],
      ];
      for (const side of sides)
        await timeCalls(
          side,
          calls.map(([, , make]) => make(199)),
        );
      for (const [name, most, make] of calls) {
        const times: number[][] = [[], []];
        delay.requests.length = 0;
        for (let round = 0; round < rounds; round++) {
          const actions = Array.from({ length: CALLS_PER_ROUND }, () => make(next++));
          for (const [at, side] of sides.entries())
            times[at].push(...(await timeCalls(side, actions)));
        }
        const [hooked, plain] = times.map(median);
        const added = (hooked - plain) / startMs;
        // A turn's start and end tell the server of the session's state, whatever is in the turn.
        const requests = delay.requests.filter((line) => !/\/sessions\/[\w-]+$/.test(line));
        const waited = requests.filter((line) => /\/(edits|news)$/.test(line)).length;
        const each = (count: number): string => (count / times[0].length).toFixed(2);
        const figures = [
          hooked.toFixed(1),
          plain.toFixed(1),
          added.toFixed(2),
          each(waited),
          each(requests.length - waited),
        ];
        addRow([name, whole(files), delayMs, ...figures], {
          target: `≤ ${most.toFixed(1)}`,
          met: added <= most,
        });
      }
    } finally {
      for (const side of sides) await side.quit().finally(() => side.dispose());
      await user.dispose();
    }
  }
}
