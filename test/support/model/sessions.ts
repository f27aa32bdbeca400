import { overlap } from "./reservations.ts";

const AT_WORK_MS = 5 * 60_000;

/** Who may edit which file, and whose reservations may be taken over. Each agent has one session at most. */
export class SessionModel {
  /** By agent: its session's state, and the files that it was refused and still wants. */
  online = new Map();
  /** The agents that last acted in a session, so that their absence is known. */
  #hooked = new Set();
  /** Oldest first. The last for a file is the one that others meet. */
  #edits = [];
  #clock;
  #reservations;
  #checkouts;

  constructor(clock, reservations, checkouts) {
    this.#clock = clock;
    this.#reservations = reservations;
    this.#checkouts = checkouts;
  }

  open(agent) {
    this.online.set(agent, { state: "working", wants: new Set() });
    this.#hooked.add(agent);
  }

  presenceOf(agent) {
    return this.online.get(agent)?.state ?? (this.#hooked.has(agent) ? "offline" : undefined);
  }

  #editsOf(agent, path) {
    const checkout = this.#checkouts[agent];
    return this.#edits.filter((edit) => edit.checkout === checkout && edit.path === path);
  }

  #holders(agent, pattern) {
    return this.#reservations.live.filter(
      (held) => held.agent !== agent && overlap(pattern, held.path_pattern),
    );
  }

  #isAtWork({ agent, atMs }) {
    return this.presenceOf(agent) === "working" && this.#clock.nowMs - atMs < AT_WORK_MS;
  }

  #rivalEdit(agent, path) {
    const last = this.#editsOf(agent, path).at(-1);
    return last?.agent === agent ? undefined : last;
  }

  #keepsWaiting(agent, waiter) {
    return [...(this.online.get(waiter)?.wants ?? [])].some((path) => {
      const edit = this.#rivalEdit(waiter, path);
      const [obstacle = edit && this.#isAtWork(edit) ? edit : undefined] = this.#holders(
        waiter,
        path,
      );
      return obstacle?.agent === agent;
    });
  }

  /** Gives the agent that stands in the way, or nothing if the edit goes ahead. */
  edit(agent, path) {
    const session = this.online.get(agent);
    const [held] = this.#holders(agent, path);
    const rival = this.#rivalEdit(agent, path);
    if (held || (rival && this.#isAtWork(rival) && !this.#keepsWaiting(agent, rival.agent))) {
      if (!held) rival.warned.add(session);
      session.wants.add(path);
      return (held ?? rival).agent;
    }
    if (rival && !rival.warned.has(session)) {
      rival.warned.add(session);
      return rival.agent;
    }
    rival?.warned.clear();
    session.wants.delete(path);
    const own = this.#editsOf(agent, path).find((edit) => edit.agent === agent);
    const checkout = this.#checkouts[agent];
    const edit = { agent, checkout, path, warned: new Set(), ...own, atMs: this.#clock.nowMs };
    this.#edits = [...this.#edits.filter((each) => each !== own), edit];
    return undefined;
  }

  /** The commit of an edit also has the edits that it went over. */
  commit(agent, path) {
    const edits = this.#editsOf(agent, path);
    const over = edits.slice(0, edits.findIndex((edit) => edit.agent === agent) + 1);
    this.#edits = this.#edits.filter((edit) => !over.includes(edit));
  }

  ownedBy(agent) {
    return this.#edits.filter((edit) => edit.agent === agent).map(({ path }) => path);
  }

  /** A call that is made with no session, as by curl. */
  reserve(args) {
    const { agent_name: agent, paths, take_over } = args;
    const holders = paths.flatMap((pattern) => this.#holders(agent, pattern));
    if (take_over && holders.every((held) => this.presenceOf(held.agent) === "offline")) {
      for (const held of holders) {
        this.#reservations.release({ agent_name: held.agent, paths: [held.path_pattern] });
      }
    }
    const result = this.#reservations.reserve({ ...args, exclusive: true });
    if (!result.code) this.#actWithoutHooks(agent);
    return result;
  }

  release(args) {
    this.#actWithoutHooks(args.agent_name);
    return this.#reservations.release(args);
  }

  #actWithoutHooks(agent) {
    if (!this.online.has(agent)) this.#hooked.delete(agent);
  }
}
