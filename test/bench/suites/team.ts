import { execFile } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { countTokens } from "gpt-tokenizer";
import { newUser, type User } from "../../support/cli.ts";
import { newOrigin } from "../../support/clones.ts";
import { working } from "../../support/fake-client.ts";
import { dropped, startProxy } from "../../support/proxy.ts";
import type { Bench } from "../bench.ts";
import type { Random } from "../random.ts";
import { Agent, type Day } from "../team/agent.ts";
import {
  changed,
  type LineChange,
  lineChangeFrom,
  meets,
  missingFrom,
  rewrite,
  startingFiles,
  type Task,
  taskFrom,
} from "../team/repository.ts";

const SETTINGS = ["on its own", "with Agent Mail", "with mishaps"] as const;
type Setting = (typeof SETTINGS)[number];

const [THINK_MS, CHECK_SECONDS, KILL_EVERY_MS] = [500, 1, 10_000];
/** The person pushes once for this many of the agents' changes. */
const CHANGES_PER_PUSH = 20;
/** A file that gets every step of the day, and all that the agents are told. */
const TRACE = process.env.TEAM_TRACE;

const NO_COUNTS = { conflicts: 0, surprises: 0, stuck: 0, "failed commands": 0 };

/** Twelve agents and a person, from the first edit until everything is on main. */
class TeamDay implements Day {
  readonly thinkMs = THINK_MS;
  readonly tally = { ...NO_COUNTS, stops: 0, needless: 0, tokens: 0 };
  readonly origin = newOrigin(startingFiles(CHECK_SECONDS));
  readonly agents: Agent[] = [];
  readonly users: User[] = [];
  readonly checksRun = join(this.origin.folder, "checks-run");
  readonly #startMs = Date.now();

  count(what: keyof typeof NO_COUNTS, detail: string): void {
    this.tally[what]++;
    this.trace(`COUNTED ${what}: ${detail}`);
  }

  read(text: string): void {
    this.tally.tokens += countTokens(text);
  }

  trace(line: string): void {
    if (TRACE) appendFileSync(TRACE, `${(Date.now() - this.#startMs) / 1000} ${line.trimEnd()}\n`);
  }

  /** A stop for a conflict is needless if no other copy of the file has a change that the edit meets. */
  async stopped({ top, user }: Agent, text: string, change?: LineChange): Promise<void> {
    this.tally.stops++;
    if (!change || !text.includes("Ways on")) return;
    const others = this.agents.map((other) => readFileSync(join(other.top, change.path), "utf8"));
    others.push(
      await user.git(join(this.origin.folder, "origin.git"), "show", `main:${change.path}`),
    );
    if (others.some((other) => meets(change, top, other))) return;
    this.tally.needless++;
    this.trace(`COUNTED needless: ${text}`);
  }

  /** Two agents share a checkout, six have worktrees of it, and four have machines of their own. */
  async gather(server: { url: string; agentKey: string }): Promise<void> {
    const newMachine = async () => {
      const user = await newUser(server);
      user.env.CHECKS_RUN = this.checksRun;
      this.users.push(user);
      return user;
    };
    const add = (top: string, user: User, isShared = false) =>
      this.agents.push(new Agent(`Agent${this.agents.length + 1}`, { top, user, isShared }, this));
    const [user, shared] = [await newMachine(), this.origin.clone("shared")];
    for (let n = 0; n < 2; n++) add(shared.top, user, true);
    for (let n = 0; n < 6; n++) {
      shared.git("worktree", "add", "--detach", `../worktree-${n}`);
      add(join(this.origin.folder, `worktree-${n}`), user);
    }
    for (let n = 0; n < 4; n++) add(this.origin.clone(`clone-${n}`).top, await newMachine());
  }

  async work(tasks: Task[], pushes: LineChange[]): Promise<void> {
    const [person, [user]] = [this.origin.clone("person"), this.users];
    const git = (line: string) => user.start("sh", ["-c", line], { cwd: person.top }).ended;
    async function push(change: LineChange): Promise<void> {
      await git("git fetch && git reset --hard origin/main");
      rewrite(join(person.top, change.path), (text) => changed(text, change));
      if ((await git("git commit -am Person && git push")).code !== 0) await push(change);
    }
    const left = tasks.entries();
    let pushing = Promise.resolve();
    const working = this.agents.map(async (agent) => {
      for (const [at, task] of left) {
        const change = pushes[(at + 1) / CHANGES_PER_PUSH - 1];
        if (change) pushing = pushing.then(() => push(change));
        await agent.perform(task);
      }
      await agent.client?.hook("stop");
    });
    await Promise.all(working);
    await pushing;
  }

  /** Kills one of the team's sidecars or landing runners, now and then. */
  async killUntil(signal: AbortSignal, random: Random): Promise<void> {
    const sidecars = this.agents.map(({ client }) => `hook sidecar ${client.pid}:`).join("|");
    while (await sleep(KILL_EVERY_MS, true, { signal }).catch(() => false)) {
      const pattern = random.below(2) ? sidecars : `land --runner.*${this.origin.folder}`;
      const found = await promisify(execFile)("pgrep", ["-f", pattern]).catch(() => undefined);
      const pid = found && Number(random.pick(found.stdout.trim().split("\n")));
      this.trace(`KILLED ${pid} of ${pattern.slice(0, 13)}`);
      if (pid) await promisify(execFile)("kill", ["-9", `${pid}`]).catch(() => undefined);
    }
  }

  /** How many edits main lacks at the end, and how many of its tips failed the check. */
  async audit(tasks: Task[]): Promise<{ lost: number; broken: number }> {
    const [last, [user]] = [this.origin.clone("audit"), this.users];
    const lost = missingFrom(last.top, tasks);
    const tips = await user.git(
      join(this.origin.folder, "origin.git"),
      "reflog",
      "--format=%H",
      "main",
    );
    const script = `for tip; do git checkout -q $tip; sh check.sh >/dev/null || echo $tip; done`;
    const env = { CHECK_SECONDS: "0", CHECKS_RUN: "/dev/null" };
    const ran = user.start("sh", ["-c", script, "sh", ...tips.split("\n")], { cwd: last.top, env });
    return { lost, broken: (await ran.ended).stdout.split("\n").length - 1 };
  }
}

async function play(bench: Bench, setting: Setting, changes: number) {
  const random = bench.random.fork("tasks");
  const tasks = Array.from({ length: changes }, () => taskFrom(random));
  const pushes = Array.from({ length: changes / CHANGES_PER_PUSH }, () => lineChangeFrom(random));
  const server = await bench.startProduct();
  const day = new TeamDay();
  using origin = day.origin;
  const over = new AbortController();
  try {
    const [hasMishaps, chance] = [setting === "with mishaps", bench.random.fork("mishaps")];
    const lose = () => (chance.below(20) === 0 ? dropped : undefined);
    const onEnd = (stop: () => void) => over.signal.addEventListener("abort", stop);
    const { url } = hasMishaps ? await startProxy(server.url, lose, undefined, onEnd) : server;
    await day.gather({ url, agentKey: server.agentKey });
    await day.users[0].git(
      join(origin.folder, "origin.git"),
      "config",
      "core.logAllRefUpdates",
      "1",
    );
    writeFileSync(day.checksRun, "");
    for (const agent of setting === "on its own" ? [] : day.agents) {
      const place = { user: agent.user, repo: agent.top };
      agent.client = await working(place, agent.name, { relayed: true, lasting: true });
    }
    if (hasMishaps) void day.killUntil(over.signal, chance);
    const startMs = Date.now();
    await day.work(tasks, pushes);
    const seconds = Math.round((Date.now() - startMs) / 1000);
    const byPerson = { word: "", lines: pushes, hasMigration: false };
    const checks = readFileSync(day.checksRun, "utf8").length;
    return { ...day.tally, ...(await day.audit([...tasks, byPerson])), seconds, checks };
  } finally {
    await Promise.all(day.agents.map(({ client }) => client?.quit()));
    over.abort();
    for (const user of day.users) await user.dispose();
  }
}

/** The same changes, from the first edit to a green main, with Agent Mail and without. */
export async function run(bench: Bench): Promise<void> {
  const changes = bench.quick ? 40 : 200;
  const addRow = bench.report.table(`Twelve agents make ${changes} changes`, [
    ...["The team", "Seconds", "Checks run", "Conflicts", "Surprises", "Stops", "Needless"],
    ...["Tokens a change", "Edits lost", "Stuck", "Failed commands", "Broken tips"],
  ]);
  let alone: Awaited<ReturnType<typeof play>> | undefined;
  for (const setting of SETTINGS.filter((each) => each.includes(process.env.TEAM_ONLY ?? ""))) {
    const day = await play(bench, setting, changes);
    const harms = [day.lost, day.stuck, day["failed commands"], day.broken];
    const { seconds, checks, conflicts, surprises, stops, needless } = day;
    const figures = [seconds, checks, conflicts, surprises, stops, needless];
    addRow(
      [setting, ...figures, Math.round(day.tokens / changes), ...harms],
      alone && {
        target: `≤ ${alone.seconds} s, ≤ ${alone.surprises / 20} surprises, ≤ ${stops / 10} needless, no harm`,
        met:
          seconds <= alone.seconds &&
          surprises <= alone.surprises / 20 &&
          needless <= stops / 10 &&
          !harms.some(Boolean),
      },
    );
    if (setting === "on its own") alone = day;
  }
}
