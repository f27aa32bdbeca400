import { expect } from "vitest";
import { overlap } from "./reservations.ts";

const AT_WORK_MS = 5 * 60_000;
const IN_LINE_MS = 60 * 60_000;

/**
 * What the manual promises to sessions. It predicts no answer: it is shown what happened, and
 * objects if that breaks a promise. Each agent has one session at most.
 */
export class SessionPromises {
  /** By agent: its session's state, and by path the requests that it was refused and still wants. */
  online = new Map();
  #edits = [];
  #held = [];
  #checkouts;

  constructor(checkouts) {
    this.#checkouts = checkouts;
  }

  opened(agent) {
    this.online.set(agent, { state: "working", wants: new Map() });
  }

  #holders(agent, pattern) {
    return this.#held.filter(
      (held) =>
        held.agent !== agent &&
        Date.parse(held.expires_ts) > Date.now() &&
        overlap(pattern, held.path_pattern),
    );
  }

  /** Others' uncommitted edits in the agent's checkout, oldest first. */
  #rivalEdits(agent, pattern) {
    return this.#edits.filter(
      (edit) =>
        edit.agent !== agent &&
        this.#checkouts[edit.agent] === this.#checkouts[agent] &&
        overlap(pattern, edit.path),
    );
  }

  /** The edit that the file has now, if it is another's and its owner has not given it up. */
  #lastEdit(agent, path) {
    return this.#rivalEdits(agent, path).find((edit) => edit.isLast && !edit.isGivenUp);
  }

  #isAtWork(edit) {
    return this.online.get(edit.agent)?.state === "working" && Date.now() - edit.atMs < AT_WORK_MS;
  }

  #want(agent, kind, path) {
    const want = { kind, path, atMs: Date.now(), mayWake: true, isOwed: true };
    const { wants } = this.online.get(agent);
    wants.set(`${kind} ${path}`, {
      ...want,
      atMs: wants.get(`${kind} ${path}`)?.atMs ?? want.atMs,
    });
  }

  #got(agent, pattern) {
    const { wants } = this.online.get(agent);
    for (const [key, { path }] of wants) if (overlap(pattern, path)) wants.delete(key);
  }

  editRefused(agent, path, { agent: by, at_work }) {
    const isHolder = this.#holders(agent, path).some((held) => held.agent === by);
    const edit = this.#rivalEdits(agent, path).find((each) => each.agent === by);
    expect(isHolder || !!edit, "A refusal names someone who has the file").toBe(true);
    const session = this.online.get(agent);
    if (isHolder || at_work) this.#want(agent, "edit", path);
    if (isHolder) return;
    if (at_work) expect(this.#isAtWork(edit), "Only an owner at work is waited for").toBe(true);
    else expect(edit.warned.has(session), "Otherwise an edit is refused once").toBe(false);
    edit.warned.add(session);
  }

  edited(agent, path) {
    expect(this.#holders(agent, path), "A reserved file is never edited").toEqual([]);
    const last = this.#lastEdit(agent, path);
    if (last) {
      expect(last.warned.has(this.online.get(agent)), "No edit is lost unwarned").toBe(true);
      const isWaiting = this.online.get(last.agent)?.wants.size > 0;
      expect(this.#isAtWork(last) && !isWaiting, "An owner at work keeps its file").toBe(false);
    }
    for (const edit of this.#rivalEdits(agent, path)) {
      Object.assign(edit, { isLast: false, warned: new Set() });
    }
    const own = this.#edits.find((edit) => edit.agent === agent && edit.path === path);
    const edit = { agent, path, warned: new Set(), ...own, isLast: true, isGivenUp: false };
    this.#edits = [...this.#edits.filter((each) => each !== own), { ...edit, atMs: Date.now() }];
    this.#got(agent, path);
  }

  /** The commit of an edit also has the edits that it went over. */
  committed(agent, path) {
    const own = this.#edits.find((edit) => edit.agent === agent && edit.path === path);
    const over = this.#rivalEdits(agent, path).filter(({ atMs }) => atMs <= own.atMs);
    this.#edits = this.#edits.filter((edit) => edit !== own && !over.includes(edit));
  }

  reserveAnswered({ agent_name: agent, paths: [pattern], take_over }, { granted, code }) {
    const holders = this.#holders(agent, pattern);
    if (code) {
      const isWanted = [...this.online].some(
        ([other, { wants }]) =>
          other !== agent && [...wants.values()].some(({ path }) => overlap(pattern, path)),
      );
      const hasCause =
        holders.length > 0 || isWanted || this.#rivalEdits(agent, pattern).length > 0;
      expect(hasCause, "A request is refused only for files that someone has or wants").toBe(true);
      this.#want(agent, "reservation", pattern);
      return;
    }
    const kept = holders.filter((held) => !take_over || this.online.has(held.agent));
    expect(kept, "Only a session that has ended loses a reservation").toEqual([]);
    this.#held = this.#held.filter((held) => !holders.includes(held) && held.id !== granted[0].id);
    this.#held.push({ ...granted[0], agent });
    this.#got(agent, pattern);
  }

  released(agent) {
    this.#held = this.#held.filter((held) => held.agent !== agent);
    for (const edit of this.#edits) if (edit.agent === agent) edit.isGivenUp = true;
  }

  prompted(agent) {
    for (const want of this.online.get(agent).wants.values()) want.mayWake = false;
  }

  /** The session has been given this news. */
  told(agent, { notices, wakes }) {
    for (const text of notices) {
      const [, edit, reservation] =
        /^(\S+) is free now|^You can reserve (\S+) now/.exec(text) ?? [];
      const path = edit ?? reservation;
      if (!path) continue;
      const want = this.online.get(agent).wants.get(`${edit ? "edit" : "reservation"} ${path}`);
      expect(want, "A session hears only of what it still wants").toBeDefined();
      expect(this.#holders(agent, path), "What is called free is not reserved").toEqual([]);
      const last = edit && this.#lastEdit(agent, path);
      expect(!!last && this.#isAtWork(last), "Nor is anyone at work on it").toBe(false);
      if (want.mayWake && Date.now() - want.atMs < IN_LINE_MS) {
        expect(wakes, "A session in line is woken").toBe(true);
      }
      want.isOwed = false;
    }
  }

  /** What sessions were refused, and have not been told is free. */
  get owed() {
    return [...this.online].flatMap(([agent, { wants }]) =>
      [...wants].filter(([, want]) => want.isOwed).map(([key]) => `${agent}: ${key}`),
    );
  }

  /** `line` is the list of who is waiting. */
  listed(line) {
    const turns = line.filter(({ state }) => state === "turn");
    for (const [at, { agent, paths }] of turns.entries()) {
      const rivals = turns.slice(0, at).filter((other) => other.agent !== agent);
      const shared = rivals.filter((other) => overlap(other.paths[0], paths[0]));
      expect(shared, "A file is one session's turn at a time").toEqual([]);
    }
    const stranded = line.filter((row) => row.state === "waiting" && row.obstacles.length === 0);
    expect(stranded, "Nobody waits for nothing").toEqual([]);
  }
}
