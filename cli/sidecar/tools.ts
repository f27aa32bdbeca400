import { setTimeout as sleep } from "node:timers/promises";
import { within } from "../../common/timeout.ts";
import { effectOf } from "../clients/effects.ts";
import type { HookEvent } from "../clients/event.ts";
import { isBypassed, modeMistake, onlyWarns } from "../guard/verdict.ts";
import { gitEffects } from "../shell/git-effects.ts";
import { invocationsOf } from "../shell/invocations.ts";
import { filesWrittenBy, onlyReads } from "../shell/writes.ts";
import { CommandWatch } from "./command-watch.ts";
import { EditCheck, locateTargets } from "./edit-check.ts";
import { checkGit } from "./git-check.ts";
import { forgetWarnings, type Objection, refusalFor } from "./harms.ts";
import type { Session } from "./session.ts";
import { ownToolOf } from "./tool-calls.ts";
import type { Trees } from "./trees.ts";

/** Git may be slow, as with a clean filter. After this long the command goes ahead unchecked. */
const LONGEST_GIT_CHECK_MS = 5000;
/** What a command has undone is worth a short wait, so that its session hears of that at once. */
const LONGEST_SETTLING_MS = 1000;

/** A tool call that has begun, and not been seen to end. */
interface Running {
  session: Session;
  id: string | undefined;
  isCommand: boolean;
  watch: CommandWatch;
  /** The harm to others' work that it is allowed to do. */
  objections: Objection[];
  edit?: EditCheck;
}

/** What a hook says before a tool runs. */
export type ToolRuling = { refusal: string } | { warning: string } | undefined;

/** Checks each tool call before it runs, and afterwards settles what it changed. */
export class Tools {
  readonly #trees: Trees;
  readonly #env: NodeJS.ProcessEnv;
  #running: Running[] = [];
  /** Edits that were settled when another tool ended, and may yet end themselves. */
  #settledEarly: Running[] = [];

  constructor(trees: Trees, env: NodeJS.ProcessEnv) {
    this.#trees = trees;
    this.#env = env;
  }

  /** The session whose tool call has this id. */
  sessionOf(toolId: string | undefined): Session | undefined {
    return toolId ? this.#running.find(({ id }) => id === toolId)?.session : undefined;
  }

  async before(session: Session, event: HookEvent): Promise<ToolRuling> {
    // A client may tell of a batch of tools only when the last has ended.
    for (const { edit } of this.#running) if (edit?.hasRun) edit.settle();
    const { edits, shell, isUnreadable } = effectOf(event);
    const invocations = shell ? invocationsOf(shell.line, shell.folder) : [];
    const env = Object.assign({ ...this.#env }, ...invocations.map((each) => each.env));
    const force = isBypassed(env) || onlyWarns(env);
    const mistake = modeMistake(env);
    if (mistake) session.checkFailed("Reading a setting", mistake);

    const watch = new CommandWatch(session, shell?.line);
    const running: Running = {
      session,
      id: event.toolId,
      isCommand: !!shell,
      watch,
      objections: [],
    };
    const failed = (what: string) => (error: unknown) => void session.checkFailed(what, error);
    const effects = (await gitEffects(invocations).catch(failed("Reading a git command"))) ?? [];
    const writers = invocations.filter((each) => !onlyReads(each));
    const isOtherServers = edits.length === 0 && /^mcp/i.test(event.tool) && !ownToolOf(event);
    const folders =
      isUnreadable || isOtherServers ? [event.cwd] : writers.map(({ folder }) => folder);
    const watching = folders.length > 0 ? watch.begin(this.#trees, folders, effects) : undefined;

    const given = { session, trees: this.#trees, watch, env: this.#env };
    const checking = within(LONGEST_GIT_CHECK_MS, "git", checkGit(effects, given));
    const [findings] = await Promise.all([
      checking.catch(failed("Checking a git command")),
      watching?.catch(failed("Keeping copies")),
    ]);
    running.objections = findings?.objections ?? [];
    let reason = findings?.refusal ?? refusalFor(session, running.objections);
    if (reason === undefined || force) {
      const checkEdit = async () => {
        const written = await filesWrittenBy(invocations);
        const targets = await locateTargets(this.#trees, { edits, written, cwd: event.cwd });
        running.edit = new EditCheck(session, targets);
        return running.edit.refusal(force);
      };
      reason = (await checkEdit().catch(failed("Checking an edit"))) ?? reason;
    }
    if (reason !== undefined && !force) {
      await running.edit?.withdraw();
      return { refusal: `Agent Mail refused this: ${reason}` };
    }
    forgetWarnings(session, running.objections);
    watch.starting();
    this.#running.push(running);
    if (reason === undefined || isBypassed(env)) return undefined;
    return { warning: `Agent Mail let this go ahead, as AGENT_MAIL_GUARD_MODE is warn: ${reason}` };
  }

  /**
   * One of the session's tools has ended, or with no event, all have. Some clients say nothing of a
   * tool that was denied or failed, so every edit is settled now. Only other commands go on.
   */
  async after(session: Session, event?: HookEvent): Promise<void> {
    const isNamed = ({ id }: Running): boolean => !event?.toolId || id === event.toolId;
    const ended = this.#running.filter(
      (each) => each.session === session && (isNamed(each) || !each.isCommand),
    );
    const late = this.#settledEarly.filter((each) => each.session === session && isNamed(each));
    this.#running = this.#running.filter((each) => !ended.includes(each));
    this.#settledEarly = this.#settledEarly.filter((each) => !late.includes(each));
    this.#settledEarly.push(...ended.filter((each) => !isNamed(each)));

    for (const { edit } of event ? [...late, ...ended] : ended) edit?.settle();
    const settling = ended.map(async ({ watch, objections, isCommand }) => {
      if (!watch.isIdle) await watch.end(objections);
      else if (isCommand && event) (await this.#trees.at(event.cwd))?.scanSoon();
    });
    const settled = Promise.all([...settling, this.#trees.forgetRemoved()]).catch((error) =>
      session.checkFailed("Looking at what a command changed", error),
    );
    await Promise.race([settled, sleep(LONGEST_SETTLING_MS)]);
  }
}
