// One scripted agent of the team benchmark. It knows git, and nothing of Agent Mail but the command
// that lands. When it is stopped, it does the first thing that it is told.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { User } from "../../support/cli.ts";
import type { FakeClient } from "../../support/fake-client.ts";
import {
  changed,
  definitionOf,
  type LineChange,
  migrationsIn,
  nextNumber,
  resolved,
  rewrite,
  staleCalls,
  type Task,
} from "./repository.ts";

/** An agent that has waited this long, or tried one thing this often, is stuck. */
const [LONGEST_WAIT_MS, MOST_TRIES] = [180_000, 200];
const REFUSED = "Agent Mail refused this";

/** What an agent needs of the day that it works in. */
export interface Day {
  /** The model takes this long over each tool call. */
  thinkMs: number;
  count(what: "conflicts" | "surprises" | "stuck" | "failed commands", detail: string): void;
  /** The model has read this from Agent Mail. */
  read(text: string): void;
  stopped(agent: Agent, text: string, change?: LineChange): Promise<void>;
  trace(line: string): void;
}

/** By checkout, the last tool call that has begun there. */
const lastCalls = new Map<string, Promise<unknown>>();

export class Agent {
  readonly name: string;
  readonly top: string;
  readonly user: User;
  /** Undefined without Agent Mail. */
  client: FakeClient | undefined;
  readonly #day: Day;
  readonly #isShared: boolean;
  /** The files that it has changed and not committed. */
  readonly #dirty = new Set<string>();
  readonly #edited = new Set<string>();
  /** All that it has been told during this task. */
  #heard = "";

  constructor(name: string, place: { top: string; user: User; isShared: boolean }, day: Day) {
    this.name = name;
    this.top = place.top;
    this.user = place.user;
    this.#isShared = place.isShared;
    this.#day = day;
  }

  async perform(task: Task): Promise<void> {
    this.#heard = "";
    this.#edited.clear();
    // In a shared checkout, git may decline because of the other agent's files.
    const begin = this.#isShared ? "merge --ff-only" : `switch -qc ${task.word} --no-track`;
    // Git reads a start point twice, and another worktree's fetch can move it in between.
    await this.#run(`git fetch -q; git ${begin} $(git rev-parse origin/main)`);
    for (const change of task.lines) {
      await this.#edit(change.path, (text) => changed(text, change), change);
    }
    if (task.callOf) {
      await this.#edit(`calls/${task.word}.txt`, () => definitionOf(this.top, task.callOf));
    }
    if (task.hasMigration) {
      await this.#edit(`migrations/${nextNumber(this.top)}_${task.word}.sql`, () => task.word);
    }
    await this.#mend(task);
    await (this.client ? this.#land(task) : this.#push(task));
  }

  /** Without Agent Mail it is careful: it pulls and runs the check before every try. */
  async #push(task: Task): Promise<void> {
    for (const _ of this.#tries("pushing")) {
      await this.#merge("git fetch -q; git merge --no-edit origin/main");
      await this.#mend(task);
      if ((await this.#run("sh check.sh && git push -q origin HEAD:main")).code === 0) return;
    }
  }

  async #land(task: Task): Promise<void> {
    let flags = "";
    for (const _ of this.#tries("landing")) {
      await this.#mend(task);
      const { code, output } = await this.#run(`agent-mail land${flags}`);
      this.#day.read(output);
      if (code === 0) return;
      const merge = /Run (git merge [^ ,]+)/.exec(output)?.[1];
      if (merge) await this.#merge(`${merge} --no-edit`, true);
      for (const [flag] of output.matchAll(/ --with \w+/g)) flags += flag;
      if (code === 7 && (await this.#rest()).includes("has landed")) return;
    }
  }

  /** Makes the tree pass the check, renumbers a migration if it was told to, and commits. */
  async #mend(task: Task): Promise<void> {
    const { word } = task;
    for (const [path, text] of staleCalls(this.top)) await this.#edit(path, () => text);
    const all = migrationsIn(this.top);
    const own = all.find((name) => name.includes(word));
    const advice = new RegExp(`${own} has the same.*next free number is (\\d+)`, "g");
    const told = own && [...this.#heard.matchAll(advice)].at(-1)?.[1];
    const isDouble = own && all.some((name) => name !== own && name.startsWith(own.slice(0, 4)));
    if (told || isDouble) {
      const paths = [own, `${told || nextNumber(this.top)}_${word}.sql`].map(
        (n) => `migrations/${n}`,
      );
      await this.#commit();
      await this.#run(`mv ${paths.join(" ")}`);
      for (const path of paths) this.#dirty.add(path);
      // It may be told that the new number is taken too.
      return this.#mend(task);
    }
    await this.#commit();
  }

  async #commit(): Promise<void> {
    for (const _ of this.#tries("committing")) {
      if (this.#dirty.size === 0) return;
      const files = [...this.#dirty].join(" ");
      // The other agent of a shared checkout may be in the middle of a merge, or of a commit.
      const { code, output } = await this.#run(
        `! git rev-parse -q --verify MERGE_HEAD && git add -- ${files} && git commit -m Work -- ${files}`,
      );
      if (code === 0 || /nothing (added )?to commit|no changes added|did not match/.test(output)) {
        this.#dirty.clear();
      }
    }
  }

  /** Runs a command that merges, and settles its conflicts. */
  async #merge(command: string, wasSuggested = false): Promise<void> {
    let hasFailed = false;
    for (const _ of this.#tries(command)) {
      const { code, output } = await this.#run(command);
      if (code === 0) return;
      const paths = Array.from(output.matchAll(/Merge conflict in (.+)/g), ([, path]) => path);
      if (paths.length === 0) {
        // A command that was refused has no exit code, and has been counted as a stop.
        if (code === null) continue;
        if (wasSuggested && !hasFailed) this.#day.count("failed commands", `${command}: ${output}`);
        hasFailed = true;
        // Git names the uncommitted files that are in its way. It commits those that it has edited.
        for (const path of this.#edited) if (output.includes(path)) this.#dirty.add(path);
        await this.#commit();
        continue;
      }
      const untold = paths.filter((path) => !this.#heard.includes(`${path} `));
      this.#day.count("conflicts", `${this.name}: ${paths}`);
      if (untold.length > 0) this.#day.count("surprises", `${this.name}: ${untold}`);
      for (const path of paths) await this.#edit(path, resolved);
      for (const path of paths) this.#dirty.delete(path);
      for (const _ of this.#tries("ending a merge")) {
        const ended = await this.#run(`git add -- ${paths.join(" ")} && git commit --no-edit`);
        if (ended.code === 0 || /nothing to commit|no changes added/.test(ended.output)) return;
      }
    }
  }

  async #edit(path: string, change: (text: string) => string, lines?: LineChange): Promise<void> {
    const file = join(this.top, path);
    for (const _ of this.#tries(`editing ${path}`)) {
      await sleep(this.#day.thinkMs);
      const content = change(existsSync(file) ? readFileSync(file, "utf8") : "");
      const call = { tool_name: "Write", tool_input: { file_path: file, content } };
      const told = await this.#tool(`edit ${path}`, call, async () => rewrite(file, change));
      if (!told.startsWith(REFUSED)) {
        this.#edited.add(path);
        return void this.#dirty.add(path);
      }
      await this.#day.stopped(this, told, lines);
      await this.#obey(told);
    }
  }

  /** Takes the first way on that a refusal offers. If that is to repeat, there is nothing to do. */
  async #obey(refusal: string): Promise<void> {
    const way = /Ways on:\n- (.*)/.exec(refusal)?.[1] ?? refusal;
    const command = /`(git .*)`/.exec(way)?.[1];
    if (/commit (your|any) edits/i.test(way)) await this.#commit();
    if (command) await this.#merge(command, true);
    else if (way.includes("end your turn")) {
      const next = /^.*that you waited for.*`git .*`.*$/m.exec(await this.#rest())?.[0];
      if (next) await this.#obey(next);
    }
  }

  /** Ends its turn, and gives the words that start the next. */
  async #rest(): Promise<string> {
    const { client } = this;
    let words = await client.hook("stop");
    if (!words) {
      const late = sleep(LONGEST_WAIT_MS, undefined, { ref: false });
      const woken = await Promise.race([client.run("idle"), late]);
      if (!woken) this.#day.count("stuck", `${this.name} was never woken`);
      words = woken?.stderr ?? "";
      words += await client.hook("prompt", { prompt: words || "Go on." });
    }
    this.#hear("rest", words);
    return words;
  }

  async #run(command: string): Promise<{ code: number | null; output: string }> {
    await sleep(this.#day.thinkMs);
    let ran = { code: null, stdout: "", stderr: "" };
    const call = { tool_name: "Bash", tool_input: { command } };
    const told = await this.#tool(command, call, async () => {
      ran = await (this.client?.exec(command) ??
        this.user.start("sh", ["-c", command], { cwd: this.top }).ended);
    });
    if (told.startsWith(REFUSED)) {
      if (!this.#heard.slice(0, -told.length - 1).endsWith(`${told}\n`)) {
        await this.#day.stopped(this, told);
      }
      const instead = /(?:own files|and then): (git .*)/.exec(told)?.[1];
      if (instead) return this.#run(instead);
      await this.#obey(told);
    }
    const output = ran.stdout + ran.stderr;
    if (ran.code !== 0) this.#day.trace(`${this.name} exit ${ran.code}: ${output}`);
    return { code: ran.code, output };
  }

  async #tool(label: string, call: object, act: () => Promise<unknown>): Promise<string> {
    const told = await (this.client?.tool(call, act) ?? this.#inTurn(label, act).then(() => ""));
    this.#hear(label, told);
    return told;
  }

  /** Without Agent Mail, two that share a checkout must take turns, or they wreck its index for good. */
  #inTurn(label: string, act: () => Promise<unknown>): Promise<unknown> {
    if (label.includes("check.sh")) return act();
    lastCalls.set(this.top, (lastCalls.get(this.top) ?? Promise.resolve()).then(act));
    return lastCalls.get(this.top);
  }

  #hear(label: string, text: string): void {
    this.#heard += `${text}\n`;
    this.#day.read(text);
    const shown = [`${this.name} ${label}`, text, ...(this.client?.alerts.splice(0) ?? [])];
    this.#day.trace(shown.filter(Boolean).join("\n"));
  }

  *#tries(what: string): Generator<number> {
    for (let tries = 0; tries < MOST_TRIES; tries++) yield tries;
    this.#day.count("stuck", `${this.name} gave up ${what}`);
  }
}
