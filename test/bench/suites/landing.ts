import { setTimeout as sleep } from "node:timers/promises";
import type { WorkingTree } from "../../support/clones.ts";
import { type LandingSite, linesOf, newLandingSite, writeScript } from "../../support/landing.ts";
import type { Bench } from "../bench.ts";
import { atLeast, atMost, type Target } from "../report.ts";

const TEAM = 16;

interface Trial {
  branches: number;
  checkSeconds: number;
  /** The number of the branch that fails the check. */
  bad?: number;
  /** Each branch has a clone of its own, and not a worktree. */
  clones?: boolean;
  /** Each in turn pulls, checks and pushes, with no queue. */
  serial?: boolean;
}

interface Measured {
  seconds: number;
  runs: number;
  landed: number;
  rejected: number;
}

function treesFor(site: LandingSite, { branches, bad, clones }: Trial): WorkingTree[] {
  return Array.from({ length: branches }, (_, at) => {
    const name = at === bad ? "bad" : `work-${at}`;
    if (!clones) return site.branch(name);
    const clone = site.origin.clone(name);
    clone.commit({ [name]: name });
    // Git runs this only for a push that it has not already turned down as stale.
    writeScript(`${clone.top}/.git/hooks/pre-push`, 'echo push >> "$NOTES/pushes"');
    return clone;
  });
}

async function measure(server: { url: string; agentKey: string }, trial: Trial): Promise<Measured> {
  const sleeping = trial.checkSeconds > 0 ? `sleep ${trial.checkSeconds}; ` : "";
  const check = `echo run >> "$NOTES/runs"; ${sleeping}test ! -e bad`;
  await using site = await newLandingSite(server, { check });
  const trees = treesFor(site, trial);
  const startMs = performance.now();
  if (trial.serial) {
    const script = `git pull -q --rebase origin main && ${check} && git push -q origin HEAD:main`;
    for (const { top } of trees) await site.user.start("sh", ["-c", script], { cwd: top }).ended;
  } else {
    await Promise.all(trees.map((tree) => site.land(tree, ["--wait", "10m"])));
  }
  const seconds = (performance.now() - startMs) / 1000;
  while (site.runners().length > 0) await sleep(100);
  const landed = site.filesOnMain().filter((name) => /^(work|bad)/.test(name)).length;
  const good = trial.branches - (trial.bad === undefined ? 0 : 1);
  if (landed !== good) throw new Error(`${landed} branches landed, and ${good} should have.`);
  // A rejected push makes a runner check again, so it shows in one count or the other.
  const pushes = linesOf(site.note("pushes")).length;
  const rejected = trial.clones ? Math.max(pushes, site.runs()) - landed : 0;
  return { seconds, runs: site.runs(), landed, rejected };
}

export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const checkSeconds = bench.quick ? 0.3 : 3;
  const many = bench.quick ? 2 * TEAM : 10 * TEAM;
  const columns = ["Case", "Seconds", "Runs of the check", "Landed", "Figure", "Value"];
  const addRow = bench.report.table(
    `Branches that ask at once, with a ${checkSeconds} s check`,
    columns,
  );
  function row(name: string, found: Measured, figure?: [string, number, Target]): void {
    const [label = "", value, target] = figure ?? [];
    addRow(
      [name, found.seconds.toFixed(2), found.runs, found.landed, label, value?.toFixed(2) ?? ""],
      target && { target: target.text, met: target.isMet(value ?? Number.NaN) },
    );
  }
  const team = { branches: TEAM, checkSeconds };

  const serial = await measure(server, { ...team, serial: true });
  row("Pull, check and push, one by one", serial);
  const good = await measure(server, team);
  row("land, all good", good, ["Times as fast", serial.seconds / good.seconds, atLeast(5)]);
  const oneBad = await measure(server, { ...team, bad: bench.random.below(TEAM) });
  row("land, one bad", oneBad, ["Runs", oneBad.runs, atMost(9)]);
  const few = await measure(server, { ...team, checkSeconds: 0 });
  row("land, empty check", few, ["Seconds a branch", few.seconds / TEAM, atMost(0.15)]);
  const crowd = await measure(server, { branches: many, checkSeconds: 0 });
  row(`land, empty check, ${many} branches`, crowd, [
    `Times as long as ${TEAM}`,
    crowd.seconds / few.seconds,
    atMost((1.2 * many) / TEAM),
  ]);
  const apart = await measure(server, { ...team, clones: true });
  row("land, separate clones", apart, ["Rejected pushes", apart.rejected, atMost(0)]);
}
