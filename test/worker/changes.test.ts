import { describe, expect, it } from "vitest";
import { advanceSeconds, projectWith, range, rowsUsed } from "../support/api.ts";
import { openSession } from "../support/sessions.ts";

const blob = (name) => name.repeat(40).slice(0, 40);
const DAY = 24 * 3600;

/** A change to three lines of the version `0`, from line `start + 1` on. */
function change(path, start, result, rest = {}) {
  const diffs = [{ base: blob("0"), hunks: [{ start, removed: 3, added: 1, hash: result }] }];
  return { path, source: "", state: "uncommitted", result: blob(result), diffs, ...rest };
}

function report(agent, changed, rest = {}) {
  const position = { target: "main", branch: `${agent.name}-work` };
  const args = { checkout: agent.name, position, digest: "first", changed, ...rest };
  return agent.call("report_changes", args);
}

const compare = async (project, { source, state, ...file }, position = { target: "main" }) =>
  (await project.call("compare_changes", { checkout: "asker", position, files: [file] })).changes;

describe("reports of changes", () => {
  it("gives out only the changes that may conflict, among checkouts with one target", async () => {
    const project = await projectWith("ada");
    await report(project.ada, [change("a.ts", 10, "a")]);

    expect(await compare(project, change("a.ts", 13, "b"))).toMatchObject([
      { agent: "ada", branch: "ada-work", state: "uncommitted" },
    ]);
    expect(await compare(project, change("a.ts", 14, "b"))).toEqual([]);
    expect(await compare(project, change("a.ts", 10, "a"))).toEqual([]);
    expect(await compare(project, change("A.ts", 10, "b"))).toEqual([]);
    expect(await compare(project, change("a.ts", 10, "b"), { target: "next" })).toEqual([]);
    expect(await compare(project, change("a.ts", 10, "b"), {})).toHaveLength(1);
  });

  it("asks for a whole report when it has missed one, and ends what that leaves out", async () => {
    const project = await projectWith("ada");
    await report(project.ada, [change("a.ts", 1, "a"), change("b.ts", 1, "a")]);

    const missed = await report(project.ada, [change("c.ts", 1, "a")], { previous: "other" });
    await report(project.ada, [change("b.ts", 1, "a")]);

    expect(missed.resend).toBe(true);
    const { changes } = await project.call("check_file_reservations", { paths: ["**"] });
    expect(changes.map(({ path }) => path)).toEqual(["b.ts"]);
  });

  it("forgets a change 7 days after its file changed, however often it is sent again", async () => {
    const project = await projectWith("ada", "bo");
    const changed = [change("a.ts", 1, "a", { age_seconds: DAY })];
    await report(project.ada, changed);
    advanceSeconds(5 * DAY);
    await report(project.ada, changed);
    expect(await compare(project, change("a.ts", 1, "b"))).toHaveLength(1);

    advanceSeconds(DAY + 1);
    expect(await compare(project, change("a.ts", 1, "b"))).toEqual([]);

    advanceSeconds(7 * DAY);
    await report(project.bo, []);
    expect(await report(project.ada, [], { previous: "first" })).toMatchObject({ resend: true });
  });

  it("stays out of the event log", async () => {
    const project = await projectWith("ada");
    const before = await project.call("list_events");
    await report(project.ada, [change("a.ts", 1, "a")]);

    expect(await project.call("list_events")).toEqual(before);
  });

  it("writes few rows, and reads none about other files", async () => {
    const project = await projectWith("ada", "bo");
    const many = range(500).map((index) => change(`src/${index}.ts`, 1, "a"));
    await report(project.ada, many);
    await report(project.bo, []);
    const edit = (result) => report(project.bo, [change("a.ts", 1, result)], { previous: "first" });

    const first = await rowsUsed(project, () => edit("b"));
    const second = await rowsUsed(project, () => edit("c"));
    const again = await rowsUsed(project, () => report(project.ada, many));

    expect([first.written, second.written, again.written]).toEqual([3, 2, 1]);
    expect(first.read).toBeLessThan(10);
  });
});

describe("an edit that a session plans", () => {
  async function planner(project, checkout) {
    const session = await openSession(project, { checkout });
    const position = { target: "main" };
    const plan = async ({ source, state, ...file }) => {
      const files = [{ path: file.path, checkout, stamp: file.result }];
      const plans = [{ checkout, position, files: [file] }];
      return (await session.call("check_edit", { files, plans })).changes[0];
    };
    const settle = ({ path, result }, rest = {}) =>
      project.call("report_changes", {
        checkout,
        position,
        digest: "",
        previous: "",
        settled: [{ path, result }],
        ...rest,
      });
    return { plan, settle };
  }

  it("counts at once, until it is settled or five minutes have passed", async () => {
    const project = await projectWith();
    const { plan, settle } = await planner(project, "checkout-1");
    const [first, second, rival] = ["a", "b", "c"].map((result) => change("a.ts", 1, result));
    await plan(first);
    await plan(second);
    await settle(first);
    expect(await compare(project, rival)).toMatchObject([{ result: second.result }]);

    await settle(second);
    expect(await compare(project, rival)).toEqual([]);
    await plan(first);
    advanceSeconds(301);
    expect(await compare(project, rival)).toEqual([]);
  });

  it("writes under 10 rows with its report, the first time that a file is edited", async () => {
    const project = await projectWith();
    const { plan, settle } = await planner(project, "checkout-1");
    const edit = async (made) => {
      await plan(made);
      await settle(made, { changed: [made] });
    };
    await edit(change("a.ts", 1, "a"));

    const first = await rowsUsed(project, () => edit(change("b.ts", 1, "a")));
    const later = await rowsUsed(project, () => edit(change("b.ts", 1, "b")));

    expect([first.written, later.written]).toEqual([8, 5]);
  });
});

describe("list_conflicts", () => {
  it("shows what a checkout found, once for a pair, until either file changes", async () => {
    const project = await projectWith("ada", "bo");
    const paths = ["a.ts", "b.ts"];
    const found = (checkout, result) =>
      paths.map((path) => ({
        path,
        source: "",
        with: [{ checkout, result: blob(result), lines: "2-4", certain: true }],
      }));
    const [adas, bos] = ["a", "b"].map((result) => paths.map((path) => change(path, 1, result)));
    await report(project.ada, adas, { conflicts: found("bo", "b") });
    const { contested } = await report(project.bo, bos, { conflicts: found("ada", "a") });

    const page = await project.call("list_conflicts", { limit: 1 });
    const next = await project.call("list_conflicts", page.next);
    await report(project.ada, [change("a.ts", 50, "c")]);

    expect(contested).toHaveLength(2);
    expect(page.result).toMatchObject([
      { path: "a.ts", conflicts: [{ lines: "2-4", between: [{ agent: "ada" }, { agent: "bo" }] }] },
    ]);
    expect(next).toMatchObject({ result: [{ path: "b.ts" }], has_more: false });
    expect((await project.call("list_conflicts")).result).toEqual([]);
  });
});

describe("a change that another checkout finds on the target", () => {
  const tip = { id: blob("1"), time: 1 };
  const land = (agent, landed, rest = {}) =>
    report(agent, [], { position: { target: "main", base: tip, tip }, landed, ...rest });

  it("is merged until its file changes again, and outlives its worktree", async () => {
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    const states = async () =>
      (await compare(project, change("a.ts", 1, "c"))).map(({ state }) => state);
    const landed = (result) => [{ checkout: "ada", path: "a.ts", result: blob(result) }];
    await report(ada, [change("a.ts", 1, "a")]);
    await land(bo, landed("b"));
    expect(await states()).toEqual(["uncommitted"]);

    await land(bo, landed("a"), { removed: [{ checkout: "ada", commits_too: true }] });
    await report(ada, [change("a.ts", 1, "a", { state: "committed" })]);
    expect(await states()).toEqual(["merged"]);

    await report(ada, [change("a.ts", 1, "b")]);
    expect(await states()).toEqual(["uncommitted"]);
  });

  it("leaves the list of conflicts once the other side is merged too", async () => {
    const project = await projectWith("ada", "bo", "cy");
    const [adas, bos] = [
      { checkout: "ada", result: blob("a") },
      { checkout: "bo", result: blob("b") },
    ];
    const conflicts = [
      { path: "a.ts", source: "", with: [{ ...adas, lines: "2", certain: true }] },
    ];
    await report(project.ada, [change("a.ts", 1, "a")]);
    await report(project.bo, [change("a.ts", 1, "b")], { conflicts });

    await land(project.cy, [{ ...adas, path: "a.ts" }]);
    expect((await project.call("list_conflicts")).result).toHaveLength(1);
    await land(project.cy, [{ ...bos, path: "a.ts" }]);
    expect((await project.call("list_conflicts")).result).toEqual([]);
  });
});

describe("a reservation or a check", () => {
  it("tells of others' changes to its paths, and not of the caller's own", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await report(ada, [change("src/App.ts", 9, "a"), change("docs/a.md", 1, "a")]);

    const note = { path: "src/App.ts", agent: "ada", branch: "ada-work", lines: "10-12" };
    expect((await ada.call("check_file_reservations", { paths: ["src"] })).changes).toBeUndefined();
    for (const paths of [["src"], ["*.ts"], ["src/app.ts", "src/**"]]) {
      expect((await bo.reserve(paths)).changes).toMatchObject([note]);
    }
    expect((await bo.reserve(["src/App", "tool://src"])).changes).toBeUndefined();
  });

  it("leaves out what the caller's checkout has pulled, and stays short", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    const [old, tip] = [1, 2].map((time) => ({ id: blob(`${time}`), time }));
    const merged = { source: ":merged", state: "merged" };
    const changed = range(30).map((index) => change(`${index}.ts`, 1, "a", merged));
    await report(ada, changed, { position: { target: "main", base: tip, tip } });
    const checkAt = async (base) => {
      await report(bo, [], { position: { target: "main", base } });
      return bo.call("check_file_reservations", { paths: ["**"] });
    };

    const stale = await checkAt(old);
    expect(stale.changes).toHaveLength(20);
    expect(stale.changes[0]).toMatchObject({ state: "merged", branch: "main", commit: tip.id });
    expect(stale.more_changes).toBe(true);
    expect(await checkAt(tip)).toEqual({ conflicts: [] });
  });
});
