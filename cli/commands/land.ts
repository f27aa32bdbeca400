import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Checkout, findCheckout } from "../checkout/checkout.ts";
import { findTarget } from "../checkout/target.ts";
import { sandboxAdvice } from "../clients/sandbox.ts";
import { connect } from "../connection/connect.ts";
import { AGENT_FLAGS, registerIfNew } from "../connection/identity.ts";
import { loadSettings } from "../connection/settings.ts";
import { committers } from "../guard/committer.ts";
import { admit } from "../landing/admission.ts";
import { Queue, type Request } from "../landing/queue.ts";
import { fetchTip, ONLINE, readCheck } from "../landing/target.ts";
import { endsWithSandbox, waitForResult } from "../landing/wait.ts";
import { describeQueue, describeResult } from "../landing/wording.ts";
import { variable } from "../system/environment.ts";
import { CliError, EXIT, messageOf } from "../system/exit.ts";
import { git, gitLines } from "../system/git.ts";
import { logged } from "../system/log.ts";
import { parseFlags, seconds } from "../terminal/flags.ts";
import { show, when } from "../terminal/output.ts";
import { warn } from "../terminal/print.ts";

const USAGE = {
  usage: "land [--wait 90s] [--with NAME] [--dry-run] | --status | --cancel",
  about: `Merges the current commit into the target branch, if the result passes the check in the target's
.agent-mail.toml. Your checkout is not touched. It exits with 0 once landed, with 3 for a conflict or
a failed check, and with 7 if the work goes on, in which case the result comes as mail.`,
  flags: {
    wait: {
      type: "string",
      value: "TIME",
      default: "90s",
      help: "How long to wait for the result",
    },
    with: {
      type: "string",
      multiple: true,
      value: "NAME",
      help: "Also lands this agent's commits",
    },
    "dry-run": { type: "boolean", help: "Does all but the push" },
    status: { type: "boolean", help: "Shows this clone's queue, and your last result" },
    cancel: { type: "boolean", help: "Takes your requests out of the queue" },
    ...AGENT_FLAGS,
    runner: { type: "string", value: "JSON", help: "How land starts its background process" },
  },
} as const;

type Flags = ReturnType<typeof parseFlags<typeof USAGE.flags>>["values"];

const EXIT_FOR = {
  landed: EXIT.ok,
  "would land": EXIT.ok,
  conflict: EXIT.conflict,
  failed: EXIT.conflict,
  "target fails": EXIT.conflict,
  refused: EXIT.failed,
  stopped: EXIT.failed,
};

/** A step that lasts is repeated this often, so that a wait is never silent for long. */
const REMIND_MS = 30_000;
/** After this long Codex leaves a command running, and its model need never read the rest. */
const CODEX_CALL_SECONDS = 9;

export async function run(args: string[]): Promise<number | undefined> {
  const { values } = parseFlags(args, USAGE);
  if (values.runner) {
    const { runQueue } = await import("../landing/runner.ts");
    await runQueue(JSON.parse(values.runner)).catch(logged("Running the landing queue"));
    process.exit();
  }
  const untilMs = Date.now() + seconds("--wait", values.wait) * 1000;
  const checkout = await findCheckout();
  const queue = await queueOf(checkout);
  const agent = values.as ?? loadSettings().agent;
  const isMine = (each: Request) =>
    agent ? each.agent?.toLowerCase() === agent.toLowerCase() : each.checkout === checkout.path;
  if (values.status) {
    const last = queue.finished().findLast(isMine);
    const time = last && when(new Date(last.result.finishedAtMs).toISOString());
    const result = last ? `\nYour last result, ${time}: ${describeResult(queue, last)}` : "";
    const status = { ...stateOf(queue), last: last ? viewOf(last) : null };
    return void show(values.json, status, () => describeQueue(queue) + result);
  }

  await queue.create().catch(blocked("The state folder can't be written."));
  const mine = queue.pending().filter(isMine);
  if (values.cancel) {
    if (agent) await queue.offer(agent, []);
    if (mine.length === 0) throw new CliError("You have no request in the queue.", EXIT.notFound);
    for (const request of mine) queue.cancel(request);
    for (const request of mine) await follow(queue, request, untilMs, values);
    return EXIT.ok;
  }
  const request = await ask(queue, checkout, mine, values);
  return request ? follow(queue, request, untilMs, values) : EXIT.ok;
}

async function queueOf({ path, commonDir }: Checkout): Promise<Queue> {
  if (!commonDir) throw new CliError("Run this in a git checkout.", EXIT.usage);
  const target = await findTarget(path, undefined, ONLINE);
  const how = "Name the branch to land on: git config agent-mail.base BRANCH";
  if (!target) throw new CliError(`There is no main or master. ${how}`, EXIT.usage);
  const clone = commonDir.replace(/\/\.git$/, "");
  return new Queue({ clone, target: target.name, remote: target.remote });
}

function blocked(what: string): (error: unknown) => never {
  return (error) => {
    const lines = [`Nothing was queued. ${what}`, messageOf(error), sandboxAdvice()];
    throw new CliError(lines.filter(Boolean).join("\n"), EXIT.unavailable);
  };
}

/** Queues HEAD, unless the target or one of the caller's requests has that commit already. */
async function ask(queue: Queue, checkout: Checkout, mine: Request[], flags: Flags) {
  const connection = await connect({
    checkout,
    project: flags.project,
    sameVersion: true,
    retries: 1,
  });
  const { mail, project, settings } = connection;
  const agent =
    flags.as ?? settings.agent ?? (await mail.call("health_check", {})).agent ?? undefined;
  const [tip, [commit = "", head = ""], uncommitted] = await Promise.all([
    fetchTip(queue.destination).catch(blocked("The target can't be fetched.")),
    gitLines(checkout.path, ["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]),
    git(checkout.path, ["status", "--porcelain", "--ignore-submodules"]),
    agent && registerIfNew({ ...connection, agent }),
  ]);
  if (uncommitted) warn("This checkout has uncommitted changes, which will not land.");
  const branch = head === "HEAD" ? basename(checkout.path) : head.replace("refs/heads/", "");
  const dryRun = flags["dry-run"] ?? false;
  const again = mine.find((each) => each.commit === commit && each.dryRun === dryRun);
  if (again && !queue.isCancelled(again)) return again;

  await readCheck(queue.destination, tip);
  const owners = flags.as ? [flags.as] : committers(agent);
  const included = flags.with ?? [];
  const offering = dryRun ? undefined : agent;
  const isNew = await admit({
    queue,
    offering,
    connection,
    checkout,
    commit,
    branch,
    tip,
    owners,
    included,
  });
  // Even a request with nothing in it starts a runner for those that a killed one left.
  if (isNew || (queue.list("open").length > 0 && !queue.hasRunner)) {
    return queue.add({ project, agent, checkout: checkout.path, branch, commit, dryRun });
  }
  const text = `${queue.destination.target} has this commit already. There is nothing to land.`;
  return void show(flags.json, { branch, commit, agent, outcome: "landed" }, () => text);
}

/** Waits for the result, and says meanwhile what it is waiting for. Gives the exit code. */
async function follow(queue: Queue, request: Request, untilMs: number, { json }: Flags) {
  let said = { doing: "", atMs: 0 };
  function look(): void {
    const { doing = "", sinceMs = Infinity } = queue.progress() ?? {};
    const isNews = doing !== said.doing || Date.now() > said.atMs + REMIND_MS;
    // Off a terminal the lines pile up in a model's result, so it gets only the first.
    if (json || (said.doing && !process.stderr.isTTY)) return;
    if (!isNews || Date.now() < sinceMs + 1000) return;
    said = { doing, atMs: Date.now() };
    warn(describeQueue(queue));
  }
  const isConfined = endsWithSandbox();
  if (isConfined) warn("This sandbox ends the runner with the command, so --wait does not apply.");
  const result = await waitForResult(queue, request, isConfined ? Infinity : untilMs, look);
  if (!result) {
    queue.unwatch(request);
    const later = request.agent
      ? "The result will come as mail, so you can work on or end your turn."
      : "You gave no agent's name, so no mail will come. agent-mail land --status shows the result.";
    const text = `Your commit has not landed yet. ${describeQueue(queue)}\n${later}`;
    show(json, { ...viewOf(request), ...stateOf(queue) }, () => text);
    return EXIT.stillQueued;
  }
  const finished = { ...request, result };
  show(json, viewOf(finished), () => describeResult(queue, finished));
  // If nobody may be reading, as after the client has quit, the result must come as mail.
  const failure = await new Promise((resolve) => process.stdout.write("", resolve));
  const mayBeUnread = variable("CODEX_THREAD_ID") && process.uptime() > CODEX_CALL_SECONDS;
  if (failure || mayBeUnread) queue.unwatch(request);
  else queue.close(request);
  // The runner still has to report, and may have others' requests.
  while (isConfined && queue.hasRunner) await sleep(100);
  return EXIT_FOR[result.outcome];
}

function viewOf({ branch, commit, agent, result }: Request) {
  const { outcome = "queued", causes, details } = result ?? {};
  return { branch, commit, agent, outcome, causes, details };
}

function stateOf(queue: Queue) {
  const runner = queue.hasRunner && queue.progress();
  return {
    runner: runner ? { pid: runner.pid, doing: runner.doing } : null,
    queue: queue.pending().map(viewOf),
  };
}
