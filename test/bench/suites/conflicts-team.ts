import { spawnSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AgentMail } from "../../../client/index.ts";
import { newUser, type User } from "../../support/cli.ts";
import { newOrigin, type WorkingTree, workingTree } from "../../support/clones.ts";
import { type FakeClient, working } from "../../support/fake-client.ts";
import { applied, EDIT_TOOLS, type LineEdit, toolInput } from "../../support/line-edits.ts";
import type { Bench } from "../bench.ts";
import { AGENTS } from "../project.ts";
import type { Random } from "../random.ts";
import type { Product } from "../servers.ts";
import { seededEdit, sourceFiles } from "../sources.ts";

const FILES = 30;
const SETTINGS = ["no coordination", "whole-file reservations", "warnings"] as const;
type Setting = (typeof SETTINGS)[number];

interface Agent extends WorkingTree {
  name: string;
  client: FakeClient | undefined;
  /** Goes up each time that it has merged all its work. */
  merges: number;
  hasWork: boolean;
}

/** Eight agents who take turns. Each change is 1 to 3 edits, a commit, a wait for review, a merge. */
class Team {
  readonly tally = { edits: 0, conflicts: 0, stops: 0, needless: 0 };
  readonly agents: Agent[] = [];
  readonly #setting: Setting;
  readonly #folder: string;
  readonly #user: User;
  readonly #mail: AgentMail;

  constructor(setting: Setting, folder: string, user: User, server: Product) {
    this.#setting = setting;
    this.#folder = folder;
    this.#user = user;
    this.#mail = new AgentMail({ ...server, token: server.agentKey, project: folder });
  }

  async join(name: string, tree: WorkingTree): Promise<void> {
    const place = { user: this.#user, repo: tree.top };
    const hooked = this.#setting === "warnings";
    const client = hooked
      ? await working(place, name, { bridged: true, lasting: true })
      : undefined;
    await this.#mail.call("macro_start_session", {
      agent_name: name,
      program: "bench",
      model: "none",
    });
    this.agents.push({ ...tree, name, client, merges: 0, hasWork: false });
  }

  /** Yields wherever the agent's turn ends. */
  async *change(agent: Agent, random: Random, paths: string[]): AsyncGenerator<void> {
    await this.#shell(agent, "git pull --quiet");
    for (let left = 1 + random.below(3); left > 0; left--) {
      yield;
      // As in real projects, a few files get most of the changes.
      const path = paths[Math.floor(random.fraction() ** 2 * paths.length)] ?? "";
      for (;;) {
        const own = random.fork(`edit ${left}`);
        const blockers = await this.#edit(agent, path, seededEdit(own, agent.read(path)), own);
        if (!blockers) break;
        // It merges what it has, so that no two wait for each other, and comes back when they have.
        const awaited = blockers.map((other) => ({ other, merges: other.merges }));
        await this.#commit(agent);
        await this.#merge(agent);
        while (awaited.some(({ other, merges }) => other.hasWork && other.merges === merges)) yield;
        await this.#shell(agent, "git pull --quiet");
      }
    }
    await this.#commit(agent);
    for (let turns = 1 + random.below(4); turns > 0; turns--) yield;
    await this.#merge(agent);
  }

  /** Makes the edit, or else gives the agents whose unmerged work it was stopped for. */
  async #edit(agent: Agent, path: string, edit: LineEdit, random: Random) {
    const text = applied(agent.read(path), edit);
    const tool = random.pick(EDIT_TOOLS.slice(0, 2));
    const call = {
      tool_name: tool,
      tool_input: toolInput(tool, agent.top, path, agent.read(path), edit),
    };
    let names: string[] | undefined;
    if (this.#setting === "whole-file reservations") {
      const asked = { agent_name: agent.name, paths: [path] };
      const { code, conflicts } = await this.#mail.call("file_reservation_paths", asked);
      if (code) names = conflicts.flatMap(({ holders }) => holders.map((holder) => holder.agent));
    }
    const write = async () => agent.write({ [path]: text });
    const told = agent.client ? await agent.client.tool(call, write) : undefined;
    if (told?.includes("stopped only once")) {
      names = Array.from(told.matchAll(/(\w+) \((?:un)?committed/g), ([, name = ""]) => name);
    }
    if (!names) {
      await write();
      agent.hasWork = true;
      this.tally.edits++;
      return undefined;
    }
    const blockers = this.agents.filter(({ name }) => names.includes(name));
    this.tally.stops++;
    if (!this.#wouldConflict(agent, path, text, blockers)) this.tally.needless++;
    return blockers;
  }

  /** Asks git whether the edited file merges with the target, and with each blocker's copy. */
  #wouldConflict(agent: Agent, path: string, text: string, blockers: Agent[]): boolean {
    const origin = workingTree(join(this.#folder, "origin.git"));
    const baseOf = (each: Agent): string => each.git("rev-parse", "origin/main").trim();
    const others = [
      { from: baseOf(agent), text: origin.git("show", `main:${path}`) },
      ...blockers.map((other) => ({
        from: origin.git("merge-base", baseOf(agent), baseOf(other)).trim(),
        text: other.read(path),
      })),
    ];
    return others.some((other) => {
      const versions = [text, origin.git("show", `${other.from}:${path}`), other.text];
      const files = versions.map((_, at) => join(this.#folder, `version-${at}`));
      for (const [at, file] of files.entries()) writeFileSync(file, versions[at] ?? "");
      return spawnSync("git", ["merge-file", "--quiet", ...files]).status !== 0;
    });
  }

  async #commit(agent: Agent): Promise<void> {
    if (agent.hasWork) await this.#shell(agent, "git commit --quiet --allow-empty -am Work");
  }

  async #merge(agent: Agent): Promise<void> {
    const mark = join(this.#folder, "conflicted");
    const resolve = `touch ${mark}; git rebase --abort; git rebase --quiet -X theirs`;
    if (agent.hasWork)
      await this.#shell(agent, `git pull --quiet --rebase || { ${resolve}; } && git push --quiet`);
    if (existsSync(mark)) this.tally.conflicts++;
    rmSync(mark, { force: true });
    agent.merges++;
    agent.hasWork = false;
    await this.#mail.call("release_file_reservations", { agent_name: agent.name });
  }

  async #shell({ client, top: cwd }: Agent, command: string): Promise<void> {
    const told = await client?.shell(command);
    if (told?.includes("Agent Mail refused")) throw new Error(told);
    if (client) return;
    const { code, stderr } = await this.#user.start("sh", ["-c", command], { cwd }).ended;
    if (code !== 0) throw new Error(`${command} failed: ${stderr}`);
  }
}

async function play(bench: Bench, server: Product, setting: Setting): Promise<Team["tally"]> {
  const sources = sourceFiles(bench.random.fork("files"), FILES);
  using origin = newOrigin(sources);
  const user = await newUser(server);
  user.env.AGENT_MAIL_PROJECT = origin.folder;
  const team = new Team(setting, origin.folder, user, server);
  const changes = Array.from(
    { length: bench.quick ? 16 : 200 },
    (_, at) => `change ${at}`,
  ).values();
  async function* work(agent: Agent): AsyncGenerator<void> {
    for (const label of changes)
      yield* team.change(agent, bench.random.fork(label), Object.keys(sources));
  }
  try {
    await new AgentMail({ ...server, token: server.agentKey }).call("ensure_project", {
      human_key: origin.folder,
    });
    for (const name of AGENTS) await team.join(name, origin.clone(name));
    const busy = new Set(team.agents.map(work));
    while (busy.size > 0) {
      for (const agent of busy) if ((await agent.next()).done) busy.delete(agent);
    }
    return team.tally;
  } finally {
    await Promise.all(team.agents.map(({ client }) => client?.quit()));
    await user.dispose();
  }
}

/** The same changes, made and merged by a team that heeds whatever stops it. */
export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const columns = ["Setting", "Edits", "Merge conflicts", "Stops", "Needless stops"];
  const addRow = bench.report.table("Eight agents in eight clones", columns);
  const tallies: Team["tally"][] = [];
  for (const setting of SETTINGS) {
    const tally = await play(bench, server, setting);
    const [alone, reserving] = tallies;
    const most = alone &&
      reserving && { conflicts: alone.conflicts / 10, needless: reserving.needless / 10 };
    addRow(
      [setting, tally.edits, tally.conflicts, tally.stops, tally.needless],
      most && {
        target: `≤ ${most.conflicts} conflicts, ≤ ${most.needless} needless`,
        met: tally.conflicts <= most.conflicts && tally.needless <= most.needless,
      },
    );
    tallies.push(tally);
  }
}
