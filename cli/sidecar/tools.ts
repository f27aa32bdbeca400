import { limits } from "../../contract/limits.ts";
import type { ToolEdit } from "../clients/edits.ts";
import { effectOf } from "../clients/effects.ts";
import type { HookEvent } from "../clients/event.ts";
import { isBypassed, onlyWarns } from "../guard/verdict.ts";
import { gitEffects } from "../shell/git-effects.ts";
import { invocationsOf } from "../shell/invocations.ts";
import { filesWrittenBy, onlyReads } from "../shell/writes.ts";
import { conflictRefusal, type Pending } from "./conflict-check.ts";
import { gitRefusal } from "./git-check.ts";
import { editedNote, reservedNote } from "./refusal-wording.ts";
import type { Session } from "./session.ts";
import type { Stamped, Tree, Writes } from "./tree.ts";
import type { Trees } from "./trees.ts";

interface Target extends Stamped {
  tree: Tree;
  names: string[];
  owned: boolean;
  /** It was not the session's before this edit. */
  taken?: boolean;
  /** What an edit tool will do to it. A shell command does not say. */
  steps: ToolEdit["apply"][];
}

/** A tool call that has begun, and not been seen to end. */
interface Running {
  session: Session;
  id: string | undefined;
  startedAtMs: number;
  /** For a shell command, where it runs. */
  folder: string | undefined;
  /** What it may change besides its targets: a command that only reads changes nothing. */
  writes: Writes | undefined;
  /** The files that it was allowed to edit. */
  targets: Target[];
  /** What its edits will change, in each tree. */
  pendings: Pending[];
  /** The server was away, and has no record of them. */
  unchecked?: boolean;
}

/** What a hook says before a tool runs. */
export type Verdict = { refusal: string } | { warning: string } | undefined;

/** Checks each tool call before it runs, and afterwards settles what it changed. */
export class Tools {
  readonly #trees: Trees;
  readonly #env: NodeJS.ProcessEnv;
  #running: Running[] = [];
  #lastEndedAtMs = Date.now();

  constructor(trees: Trees, env: NodeJS.ProcessEnv) {
    this.#trees = trees;
    this.#env = env;
  }

  /** The session whose tool call has this id. */
  sessionOf(toolId: string | undefined): Session | undefined {
    return toolId ? this.#running.find(({ id }) => id === toolId)?.session : undefined;
  }

  async before(session: Session, event: HookEvent): Promise<Verdict> {
    const running = runningOf(session, event);
    const { edits, shell } = effectOf(event);
    const invocations = shell ? invocationsOf(shell.line, shell.folder) : [];
    if (onlyReads(invocations)) running.writes = undefined;
    const env = Object.assign({ ...this.#env }, ...invocations.map((each) => each.env));
    const force = isBypassed(env) || onlyWarns(env);

    const effects = await gitEffects(invocations);
    let reason = await gitRefusal(session, this.#trees, effects, this.#env);
    if (reason === undefined || force) {
      const names = [...edits.map(({ file }) => file), ...(await filesWrittenBy(invocations))];
      const targets = await this.#locate(names, edits, event);
      // A command's log or build output is nobody's edit, even under a reservation of `**`.
      running.targets = shell ? targets.filter(({ owned }) => owned) : targets;
      reason = (await this.#check(running, force)) ?? reason;
    }
    if (reason !== undefined && !force) return { refusal: `Agent Mail refused this: ${reason}` };
    this.#running.push(running);
    if (reason === undefined || isBypassed(env)) return undefined;
    return { warning: `Agent Mail let this go ahead, as AGENT_MAIL_GUARD_MODE is warn: ${reason}` };
  }

  /**
   * One of the session's tools has ended. Clients say nothing of a tool that was denied or failed,
   * so all of its edits are settled now. One that is still to come is found when its own tool ends.
   */
  async after(session: Session, event?: HookEvent): Promise<void> {
    const ended = this.#running.filter((running) => running.session === session);
    // A shell command that runs beside the one that ended goes on.
    const goesOn = ({ id, folder }: Running): boolean =>
      folder !== undefined && !!event?.toolId && id !== event.toolId;
    this.#running = this.#running.filter((each) => !ended.includes(each) || goesOn(each));
    const settling = ended.filter((each) => !goesOn(each));
    if (event?.tool && !settling.some(({ id }) => id === event.toolId)) {
      // Its start was not seen, or it was settled too soon.
      const folder =
        effectOf(event).edits.length > 0 ? event.cwd : runningOf(session, event).folder;
      settling.push({ ...runningOf(session, event), folder, startedAtMs: this.#lastEndedAtMs });
    }
    this.#lastEndedAtMs = Date.now();
    for (const running of settling) await this.#settle(running);
  }

  async #settle(running: Running): Promise<void> {
    const { session, folder, startedAtMs, writes, targets, pendings, unchecked } = running;
    for (const pending of pendings) pending.changes.settle(session, pending);
    for (const { tree } of targets) tree.scanSoon(session);
    for (const [tree, here] of ownedByTree(targets)) {
      if (unchecked) tree.noteActivity(session, startedAtMs, "any file");
      else tree.settle(session, here);
    }
    const tree = folder === undefined ? undefined : await this.#trees.at(folder);
    if (writes) tree?.noteActivity(session, startedAtMs, writes);
    tree?.scanSoon(session);
  }

  async #locate(names: string[], edits: ToolEdit[], { cwd }: HookEvent): Promise<Target[]> {
    if (names.length === 0) return [];
    const files = await this.#trees.files();
    const editsByName = Map.groupBy(edits, ({ file }) => file);
    const located = await Promise.all(
      [...new Set(names)].slice(0, limits.paths.max).map(async (given) => {
        const file = await files.locate(given, cwd);
        return file && { ...file, steps: editsByName.get(given)?.map(({ apply }) => apply) ?? [] };
      }),
    );
    const inProject = located.filter((file) => !!file?.name);
    const targets: Target[] = [];
    for (const [tree, here] of Map.groupBy(inProject, (file) => file && this.#trees.of(file))) {
      const paths = here.map((file) => file?.name ?? "");
      const ownable = await tree?.ownable(paths);
      for (const file of here) {
        if (!file || !tree) continue;
        const { name: path, names, steps } = file;
        targets.push({
          tree,
          path,
          names,
          steps,
          stamp: tree.stampOf(path),
          owned: !!ownable?.has(path),
        });
      }
    }
    return targets;
  }

  /** One call decides. Only a refusal may take a second, if git shows that its cause is over. */
  async #check(running: Running, force: boolean): Promise<string | undefined> {
    const { session, targets } = running;
    if (targets.length === 0) return undefined;
    const files = targets.map(({ tree, path, names, stamp, owned }) => {
      const other_names = names.filter((name) => name !== path);
      return { checkout: tree.id, path, stamp, other_names, owned };
    });
    running.pendings = await plansOf(targets);
    const plans = running.pendings.map(({ plan }) => plan.request);
    const ask = (gone: Stamped[]) =>
      session.ask(({ mail }, own, options) =>
        mail.call("check_edit", { ...own, files, plans, gone, force }, options),
      );
    let verdict = await ask([]);
    const trees = [...new Set(targets.map(({ tree }) => tree))];
    const over = trees.map((tree) =>
      tree.over(verdict?.edited.filter(({ checkout }) => checkout === tree.id) ?? []),
    );
    const gone = (await Promise.all(over)).flat();
    if (gone.length > 0) {
      const before = verdict?.edited ?? [];
      const again = await ask(gone);
      // The server counts the first answer as the one refusal, so what is left of it still stands.
      const left = before.filter(({ path }) => !gone.some((edit) => edit.path === path));
      verdict = again && { ...again, edited: again.edited.length > 0 ? again.edited : left };
    }
    running.unchecked = verdict === undefined;
    if (!verdict) return undefined;
    const { reserved, edited, changes, now_ts } = verdict;
    const reason =
      reserved.length > 0
        ? reservedNote(reserved, Date.parse(now_ts), session.canBeWoken)
        : edited.length > 0
          ? editedNote(edited, session.canBeWoken)
          : undefined;
    if (reason === undefined || force) {
      for (const target of targets.filter(({ owned }) => owned)) {
        target.taken = verdict.taken?.includes(target.path) ?? false;
        target.tree.expect(target);
      }
    }
    const refusal = reason ?? (await conflictRefusal(session, running.pendings, changes ?? []));
    if (refusal !== undefined && changes && !force) await this.#withdraw(running, !reason);
    return refusal;
  }

  /** Takes back what the server recorded of an edit that is refused after all. */
  async #withdraw({ session, targets, pendings }: Running, wasOwned: boolean): Promise<void> {
    for (const pending of pendings) pending.changes.settle(session, pending);
    for (const [tree, here] of ownedByTree(targets)) {
      if (wasOwned) tree.settle(session, here);
      tree.scanSoon(session);
      await tree.scanned();
    }
  }
}

function ownedByTree(targets: Target[]): Map<Tree, Target[]> {
  return Map.groupBy(
    targets.filter(({ owned }) => owned),
    ({ tree }) => tree,
  );
}

async function plansOf(targets: Target[]): Promise<Pending[]> {
  const foreseen = targets.filter(({ owned, steps }) => owned && steps.length > 0);
  const plans = Array.from(
    Map.groupBy(foreseen, ({ tree }) => tree),
    ([tree, here]) =>
      tree.changes?.plan(
        here.flatMap(({ path, steps }) => steps.map((apply) => ({ path, apply }))),
      ),
  );
  return (await Promise.all(plans)).filter((pending) => pending !== undefined);
}

function runningOf(session: Session, event: HookEvent): Running {
  const id = event.toolId;
  const folder = effectOf(event).shell?.folder;
  const writes = folder === undefined ? "any file" : "clean files";
  return { session, id, startedAtMs: Date.now(), folder, writes, targets: [], pendings: [] };
}
