// Agents land good, bad, clashing, flaky and hanging branches from two clones, while others push, the
// remote refuses, and runners, commands and the server are killed. The seed fixes the branches and the
// faults. Their timing still varies from run to run.
import { appendFileSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Request } from "../../cli/landing/queue.ts";
import { Random } from "../bench/random.ts";
import { type Files, type WorkingTree, workingTree } from "../support/clones.ts";
import {
  kill,
  type LandingSite,
  linesOf,
  newLandingSite,
  processesWith,
  writeScript,
} from "../support/landing.ts";
import { findProcess } from "../support/machine.ts";
import type { TestServer } from "../support/server.ts";

/** Notes each tree that passes, as the files on disk make it, and always leaves a daemon behind. */
const CHECK = `setsid sh -c 'sleep 600; : '"$NOTES/daemon" >/dev/null 2>&1 &
"$NOTES/maybe-kill" check
if [ -e bad ] || { [ -e left ] && [ -e right ]; }; then exit 1; fi
if [ -e hang ]; then sh -c 'sleep 600; : '"$NOTES/daemon"; fi
for name in flaky-*; do if [ -e "$name" ] && mkdir "$NOTES/failed-$name"; then exit 1; fi; done
export GIT_INDEX_FILE="$NOTES/index-$$"
git add --all; git write-tree >> "$NOTES/passed"`;

/** If a kill is planned for this step, kills the runner that it runs under. */
const MAYBE_KILL = `rm "$NOTES/kill-$1" 2>/dev/null || exit 0
pid=$PPID
until [ "$pid" -le 1 ] || ps -ww -o args= -p "$pid" | grep -q -e '--runner'; do pid=$(ps -o ppid= -p "$pid" | tr -d ' '); done
[ "$pid" -le 1 ] || kill -KILL "$pid"`;

const KINDS = ["good", "bad", "left", "right", "clash", "clash", "flaky", "hang", "refused"];
const FAULTS = [
  "check",
  "before-push",
  "after-push",
  "runner",
  "server",
  "outside",
  "forge",
  "command",
];
const NEVER_LAND = ["bad", "hang", "refused", "unasked"];

export interface Asked {
  agent: string;
  kind: string;
  commit: string;
  /** Its checkout's HEAD and files, before and after. */
  checkout: [string, string];
  /** The results in the state folder, from commands, and by mail. */
  recorded: string[];
  printed: string[];
  mailed: string[];
  /** How often the target's history has its commit, and merges of it. */
  times: number;
  merges: number;
}

export interface Evidence {
  asked: Asked[];
  /** The trees of the tips that land gave the target, and those that passed the check. */
  pushedTrees: string[];
  passedTrees: string[];
  /** Earlier tips that the target no longer has. */
  lostTips: string[];
  files: string[];
  leftovers: number[];
}

function filesFor(kind: string, name: string): Files {
  if (kind === "clash") return { "shared.txt": name };
  return { [name]: name, ...(kind !== "good" && kind !== "flaky" && { [kind]: "" }) };
}

const stateOf = (tree: WorkingTree) =>
  tree.git("status", "--porcelain=v2", "--branch", "--no-ahead-behind") + tree.git("diff");

function installHooks({ note, remote }: LandingSite): void {
  writeScript(note("maybe-kill"), MAYBE_KILL);
  const hook = (name: string) => join(remote.top, "hooks", name);
  writeScript(
    hook("update"),
    `[ -n "$NOTES" ] || exit 0\n"$NOTES/maybe-kill" before-push\n! git cat-file -e "$3:refused" 2>/dev/null`,
  );
  writeScript(
    hook("post-receive"),
    `read old new ref\necho "$new \${NOTES:+land}" >> "${note("tips")}"\n[ -z "$NOTES" ] || "$NOTES/maybe-kill" after-push`,
  );
}

export async function landingStorm(
  server: TestServer,
  seed: number,
  waves: number,
): Promise<Evidence> {
  const random = new Random(`landing ${seed}`);
  const shuffled = (items: string[]) =>
    items
      .map((item) => ({ item, at: random.fraction() }))
      .sort((a, b) => a.at - b.at)
      .map(({ item }) => item);
  await using site = await newLandingSite(server, { check: CHECK, settings: "timeout = 3" });
  const { origin, remote, note, mail } = site;
  installHooks(site);
  const [outsider, clones] = [origin.clone("outsider"), [site.clone, origin.clone("second")]];
  const unasked = site.branch("unasked");
  const commands: ReturnType<typeof site.start>[] = [];

  async function inflict(fault: string): Promise<void> {
    if (fault === "runner") site.runners().forEach(kill);
    else if (fault === "command") random.pick(commands.slice(-4)).child.kill("SIGKILL");
    else if (fault === "server") {
      kill(await findProcess(server.pid, /workerd/));
      await server.stop("SIGKILL");
      await sleep(random.below(1000));
      await server.restart();
    } else if (fault === "outside") {
      outsider.git("fetch");
      outsider.git("reset", "--hard", "origin/main");
      outsider.commit({ [`outside-${random.token()}`]: "" });
      await site.user.start("git", ["push"], { cwd: outsider.top, env: { NOTES: "" } }).ended;
    } else if (fault === "forge") {
      const commit = unasked.git("rev-parse", "HEAD").trim();
      const waiting = [{ agent: "Mallory", branch: "unasked" }];
      for (const { queue } of (await mail.call("list_landings", {})).result) {
        await mail.call("report_landing", { queue, target: "main", waiting, checking: waiting });
      }
      const payload = { commit, branch: "unasked", check: `touch ${note("ran")}` };
      await mail.call("send_message", {
        sender_name: "Mallory",
        broadcast: true,
        subject: "land",
        payload,
      });
    } else writeFileSync(note(`kill-${fault}`), "");
  }

  await site.register("Mallory");
  const authors = [];
  for (let wave = 0; wave < waves; wave++) {
    const faults = shuffled(FAULTS);
    for (const [at, kind] of shuffled([...KINDS, "good", "good"]).entries()) {
      const agent = `${kind}-${wave}-${at}`;
      const clone = clones[at % 4 === 3 ? 1 : 0] as WorkingTree;
      clone.git("worktree", "add", "--quiet", "--no-track", "-b", agent, note(agent), "main");
      const tree = workingTree(note(agent));
      tree.commit(filesFor(kind, agent));
      appendFileSync(join(tree.top, "shared.txt"), "uncommitted");
      await site.register(agent);
      const command = site.start(tree, [
        "--as",
        agent,
        "--json",
        "--wait",
        random.pick(["0", "2", "5m"]),
      ]);
      commands.push(command);
      authors.push({ agent, kind, tree, command, before: stateOf(tree) });
      await sleep(random.below(1200));
      const fault = faults[at - 2];
      if (fault) await inflict(fault);
    }
  }

  const requests = (state: string): Request[] =>
    globSync(join(site.user.home, `.local/state/agent-mail/landing/*/${state}/*.json`)).map(
      (path) => JSON.parse(readFileSync(path, "utf8")),
    );
  await Promise.all(commands.map(({ ended }) => ended));
  // A killed runner that no command waits for is taken over by the clone's next request.
  do {
    await Promise.all(clones.map((clone) => site.land(clone, ["--wait", "0"])));
    while (site.runners().length > 0) await sleep(200);
  } while (requests("open").length > 0);

  const history = remote
    .git("rev-list", "--parents", "main")
    .trim()
    .split("\n")
    .map((line) => line.split(" "));
  const subjects = remote.git("log", "--format=%s", "main").split("\n");
  const tips = linesOf(note("tips")).map((line) => line.split(" "));
  const asked = authors.map(async ({ agent, kind, tree, command, before }): Promise<Asked> => {
    const [commit = "", subject] = tree.git("log", "-1", "--format=%H %s").trim().split(" ");
    const printed = command.output.stdout ? [JSON.parse(command.output.stdout).outcome] : [];
    return {
      agent,
      kind,
      commit,
      checkout: [before, stateOf(tree)],
      recorded: requests("done").flatMap((each) =>
        each.agent === agent ? `${each.result?.outcome}` : [],
      ),
      printed,
      mailed: (await site.mailOf(agent)).filter((text) => !text.includes("gone silent")),
      times: subjects.filter((each) => each === subject).length,
      merges: history.filter((ids) => ids[2] === commit).length,
    };
  });
  return {
    asked: await Promise.all(asked),
    pushedTrees: tips
      .filter(([, by]) => by)
      .map(([id]) => remote.git("rev-parse", `${id}^{tree}`).trim()),
    passedTrees: linesOf(note("passed")),
    lostTips: tips.map(([id = ""]) => id).filter((id) => !history.some(([each]) => each === id)),
    files: [...site.filesOnMain(), ...globSync("ran", { cwd: origin.folder })],
    leftovers: processesWith(note("daemon")),
  };
}

/** Each promise that the evidence shows to be broken. */
export function violationsIn(evidence: Evidence): string[] {
  const { asked, pushedTrees, passedTrees, lostTips, files, leftovers } = evidence;
  const ofRequest = ({
    agent,
    kind,
    checkout,
    recorded,
    printed,
    mailed,
    times,
    merges,
  }: Asked) => {
    const given = printed.filter((outcome) => outcome !== "queued");
    // A command that was killed early, or found the server down, made no request.
    const wasQueued = printed.length + recorded.length > 0;
    return [
      checkout[0] !== checkout[1] && `${agent}'s checkout changed`,
      wasQueued && recorded.length !== 1 && `${agent} has ${recorded.length} results`,
      given.length + mailed.length !== Number(wasQueued) &&
        `${agent} was told ${[...given, ...mailed]}`,
      times !== Number(recorded[0] === "landed") &&
        `${agent} (${recorded}) is on main ${times} times`,
      merges > 1 && `${agent} was merged twice`,
      wasQueued &&
        kind === "good" &&
        recorded[0] !== "landed" &&
        `${agent} was blamed: ${recorded}`,
    ];
  };
  return [
    ...pushedTrees.map((tree) => !passedTrees.includes(tree) && `${tree} was pushed unchecked`),
    ...lostTips.map((id) => `${id} was lost`),
    ...[...NEVER_LAND, "ran"].map((name) => files.includes(name) && `${name} got through`),
    files.includes("left") && files.includes("right") && "a pair that fails together landed",
    leftovers.length > 0 && `checks left processes behind: ${leftovers}`,
    ...asked.flatMap(ofRequest),
  ].filter((violation) => violation !== false);
}
