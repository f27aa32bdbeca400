import { evictDurableObject } from "cloudflare:test";
import { describe, expect, it } from "vitest";
import { advanceSeconds, nextAlarm, projectWith, range, rowsUsed } from "../support/api.ts";
import { idOf } from "../support/model/changes.ts";
import { entriesOf, restore } from "../support/restore.ts";
import { openSession, passMinutes } from "../support/sessions.ts";

const blob = (name) => name.repeat(40).slice(0, 40);
const DAY = 24 * 3600;

/** A change to three lines, from line `start + 1` on. */
function change(path, start, rest = {}) {
  const diff = { from: path, hunks: [{ start, removed: 3, added: 1 }] };
  return { path, source: "", state: "uncommitted", to: path, diff, ...rest };
}

function report(agent, changed, rest = {}) {
  const position = { target: "main", branch: `${agent.name}-work` };
  const args = { proof: agent.name, position, digest: "first", changed, ...rest };
  return agent.call("report_changes", args);
}

const compare = async (project, path, position = { target: "main" }) =>
  (await project.call("compare_changes", { checkout: "asker", position, paths: [path] })).changes;

describe("reports of changes", () => {
  it("gives out the changes to a file, among checkouts with one target", async () => {
    const project = await projectWith("ada");
    await report(project.ada, [change("a.ts", 10)]);

    expect(await compare(project, "a.ts")).toMatchObject([
      { agent: "ada", branch: "ada-work", state: "uncommitted", checkout: idOf("ada") },
    ]);
    expect(await compare(project, "A.ts")).toEqual([]);
    expect(await compare(project, "a.ts", { target: "next" })).toEqual([]);
    expect(await compare(project, "a.ts", {})).toHaveLength(1);
  });

  it("can't be wiped or removed by someone who knows only the checkout's id", async () => {
    const project = await projectWith("ada", "eve");
    await report(project.ada, [change("a.ts", 10)]);
    const proof = idOf("ada");
    const landed = [{ checkout: proof, source: "", path: "a.ts" }];
    await report(project.eve, [], { proof, landed, removed: [{ proof, commits_too: true }] });

    expect(await compare(project, "a.ts")).toHaveLength(1);
  });

  it("refuses a name that could lead out of a checkout", async () => {
    const { ada } = await projectWith("ada");
    for (const to of ["../secret", "/etc/passwd", "a/.git/config", "a\nb"]) {
      await expect(report(ada, [change("a.ts", 1, { to })])).rejects.toMatchObject({
        code: "INVALID_ARGUMENT",
      });
    }
  });

  it("are the working session's, whichever session of the checkout sends them", async () => {
    const project = await projectWith("ada", "bo");
    const checkout = idOf("bo");
    await openSession(project, { checkout, agent_name: "ada", state: "working" });
    await openSession(project, { checkout, agent_name: "bo", state: "idle" });
    await report(project.bo, [change("a.ts", 1)]);

    expect(await compare(project, "a.ts")).toMatchObject([{ agent: "ada", presence: "working" }]);
  });

  it("asks for a whole report when it has missed one, and ends what that leaves out", async () => {
    const project = await projectWith("ada");
    await report(project.ada, [change("a.ts", 1), change("b.ts", 1)]);

    const missed = await report(project.ada, [change("c.ts", 1)], { previous: "other" });
    await report(project.ada, [change("b.ts", 1)]);

    expect(missed.resend).toBe(true);
    const { changes } = await project.call("check_file_reservations", { paths: ["**"] });
    expect(changes.map(({ path }) => path)).toEqual(["b.ts"]);
  });

  it("forgets a change 7 days after its file changed, however often it is sent again", async () => {
    const project = await projectWith("ada", "bo");
    const changed = [change("a.ts", 1, { age_seconds: DAY })];
    await report(project.ada, changed);
    advanceSeconds(5 * DAY);
    await report(project.ada, changed);
    expect(await compare(project, "a.ts")).toHaveLength(1);

    advanceSeconds(DAY + 1);
    expect(await compare(project, "a.ts")).toEqual([]);

    advanceSeconds(7 * DAY);
    await report(project.bo, []);
    expect(await report(project.ada, [], { previous: "first" })).toMatchObject({ resend: true });
  });

  it("stays out of the event log", async () => {
    const project = await projectWith("ada");
    const before = await project.call("list_events");
    await report(project.ada, [change("a.ts", 1)]);

    expect(await project.call("list_events")).toEqual(before);
  });

  it("writes few rows, and reads none about other files", async () => {
    const project = await projectWith("ada", "bo");
    const many = range(500).map((index) => change(`src/${index}.ts`, 1));
    await report(project.ada, many);
    await report(project.bo, []);
    const edit = (start) => report(project.bo, [change("a.ts", start)], { previous: "first" });

    const first = await rowsUsed(project, () => edit(1));
    const second = await rowsUsed(project, () => edit(2));
    const again = await rowsUsed(project, () => report(project.ada, many));

    expect([first.written, second.written, again.written]).toEqual([3, 2, 1]);
    expect(first.read).toBeLessThan(10);
  });
});

describe("an edit that a session plans", () => {
  async function planner(project) {
    const checkout = idOf("one");
    const session = await openSession(project, { checkout });
    const position = { target: "main" };
    const plan = (path, stamp) => {
      const plans = [
        { checkout, position, paths: [path], files: [{ path, stamp, action: "edit" }] },
      ];
      return session.call("check_edit", { files: [{ path, checkout, stamp }], plans });
    };
    const settle = (path, stamp, changed = []) => {
      const report = { proof: "one", position, digest: "", previous: "", changed };
      return project.call("report_changes", { ...report, settled: [{ path, stamp }] });
    };
    return { plan, settle, session };
  }

  it("counts at once, until it is settled or five minutes have passed", async () => {
    const project = await projectWith();
    const { plan, settle } = await planner(project);
    await plan("a.ts", "first");
    await plan("a.ts", "second");
    await settle("a.ts", "first");
    expect(await compare(project, "a.ts")).toMatchObject([{ planned: { stamp: "second" } }]);

    await settle("a.ts", "second");
    expect(await compare(project, "a.ts")).toEqual([]);
    await plan("a.ts", "first");
    advanceSeconds(301);
    expect(await compare(project, "a.ts")).toEqual([]);
  });

  it("wakes whoever waits for it when it runs out", async () => {
    const project = await projectWith();
    const { plan, session } = await planner(project);
    const waiter = await openSession(project, { checkout: idOf("two") });
    await plan("a.ts", "first");
    await waiter.call("wait_for_change", { checkout: idOf("one"), path: "a.ts" });
    await passMinutes(6, session, waiter);
    await nextAlarm(project);
    expect((await waiter.news("waking")).notices.join()).toContain("is gone from its checkout");
  });

  it("writes under 10 rows with its report, the first time that a file is edited", async () => {
    const project = await projectWith();
    const { plan, settle } = await planner(project);
    const edit = async (path, start) => {
      await plan(path, `${start}`);
      await settle(path, `${start}`, [change(path, start)]);
    };
    await edit("a.ts", 1);

    const first = await rowsUsed(project, () => edit("b.ts", 1));
    const later = await rowsUsed(project, () => edit("b.ts", 2));

    expect([first.written, later.written]).toEqual([8, 5]);
  });
});

it("lets a session wait for a change, but not in a circle", async () => {
  const project = await projectWith("ada", "bo");
  const waits = {};
  for (const [name, other] of [
    ["ada", "bo"],
    ["bo", "ada"],
  ]) {
    const session = await openSession(project, { checkout: idOf(name), agent_name: name });
    await report(project[name], [change("a.ts", 1)]);
    waits[name] = () => session.call("wait_for_change", { checkout: idOf(other), path: "a.ts" });
  }

  expect([await waits.bo(), await waits.ada()]).toEqual([{ waiting: true }, { waiting: false }]);
  expect((await project.call("list_reservation_waits")).result).toMatchObject([
    { agent: "bo", obstacles: [{ kind: "change", agent: "ada", about: "ada-work" }] },
  ]);
});

const nameOf = (proof, path = "a.ts") => ({ checkout: idOf(proof), source: "", path });
const found = (other, path = "a.ts") => ({
  path,
  source: "",
  with: other ? [{ ...nameOf(other, path), lines: "2-4", certain: true }] : [],
});

describe("list_conflicts", () => {
  it("shows what a checkout found, once for a pair, until either compares again or ends", async () => {
    const project = await projectWith("ada", "bo");
    const touched = ["a.ts", "b.ts"];
    const changed = touched.map((path) => change(path, 1));
    await report(project.ada, changed, { conflicts: touched.map((path) => found("bo", path)) });
    const conflicts = touched.map((path) => found("ada", path));
    const { contested } = await report(project.bo, changed, { touched, conflicts });

    const page = await project.call("list_conflicts", { limit: 1 });
    const next = await project.call("list_conflicts", page.next);
    await report(project.ada, [change("a.ts", 50)], { conflicts: [found(undefined)] });

    expect(contested).toEqual(touched);
    expect(page.result).toMatchObject([
      { path: "a.ts", conflicts: [{ lines: "2-4", between: [{ agent: "bo" }, { agent: "ada" }] }] },
    ]);
    expect(next).toMatchObject({ result: [{ path: "b.ts" }], has_more: false });
    expect((await project.call("list_conflicts")).result).toEqual([]);
  });
});

it("hands out no change that another checkout found on the target, until it changes again", async () => {
  const project = await projectWith("ada", "bo");
  await report(project.ada, [change("a.ts", 1, { marks: ["pushed"] })]);
  await report(project.bo, [], { landed: [nameOf("ada")] });
  await report(project.ada, [change("a.ts", 1, { marks: ["pushed"] })]);
  expect(await compare(project, "a.ts")).toEqual([]);

  await report(project.ada, [change("a.ts", 2)]);
  expect(await compare(project, "a.ts")).toHaveLength(1);
});

describe("a dismissed branch", () => {
  it("survives a restart and a restore, and so does undoing one", async () => {
    const [source, target] = [await projectWith("ada"), await projectWith()];
    for (const branch of ["try/*", "dead"]) await source.ada.call("dismiss_branch", { branch });
    await source.call("dismiss_branch", { branch: "dead", dismissed: false });
    await evictDurableObject(source.stub());
    await restore(target, await entriesOf(source), true);

    const listed = await source.call("list_dismissed_branches");
    expect(listed.result).toMatchObject([{ branch: "try/*", agent: "ada" }]);
    expect(await target.call("list_dismissed_branches")).toEqual(listed);
  });

  it.each([
    ["ada-work", 0],
    ["a*-*k", 0],
    ["ada", 1],
    ["*work*k", 1],
  ])("is matched whole, as by %s", async (branch, left) => {
    const project = await projectWith("ada", "bo");
    await report(project.ada, [change("a.ts", 1)]);
    await report(project.bo, [change("a.ts", 1)], { position: {}, conflicts: [found("ada")] });
    await project.call("dismiss_branch", { branch });

    expect((await project.call("list_conflicts")).result).toHaveLength(left);
    await project.call("dismiss_branch", { branch, dismissed: false });
    expect((await project.call("list_conflicts")).result).toHaveLength(1);
  });
});

describe("a reservation or a check", () => {
  it("tells of others' changes to its paths, and not of the caller's own", async () => {
    const { ada, bo } = await projectWith("ada", "bo");
    await report(ada, [change("src/App.ts", 9), change("docs/a.md", 1)]);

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
    const files = range(30).map((index) => ({ path: `${index}.ts`, added: false }));
    const moves = [{ ...tip, own: true, files }];
    await report(ada, [], { position: { target: "main", base: tip, tip }, moves });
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
