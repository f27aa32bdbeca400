import { evictDurableObject, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { periodsAt, periodsCovering } from "../../history/periods.ts";
import {
  advanceSeconds,
  breakTable,
  ids,
  nextAlarm,
  projectWith,
  range,
  refused,
  setVariable,
  stopClock,
  untilIdle,
} from "../support/api.ts";
import { seeded } from "../support/seed.ts";

const everywhere = (project, query, args = {}) =>
  project.shared.rest("search_workspace", { query, ...args });

async function sendMany(agent, count, bodyOf: (index: number) => string = () => "common") {
  for (let from = 0; from < count; from += 100) {
    const batch = range(Math.min(100, count - from)).map((at) => bodyOf(from + at));
    await agent.sendBatch(batch.map((body_md) => ({ to: agent.name, subject: "S", body_md })));
  }
}

/** The rows that the history database reads and writes during `work`. */
async function historyRows(work) {
  const used = { read: 0, written: 0 };
  const add = ({ meta }) => {
    used.read += meta.rows_read;
    used.written += meta.rows_written;
  };
  const prepare = env.HISTORY.prepare.bind(env.HISTORY);
  const batch = env.HISTORY.batch.bind(env.HISTORY);
  const statements = Object.getPrototypeOf(prepare("select 1"));
  const raw = statements.raw;
  const spies = [
    vi.spyOn(env.HISTORY, "batch").mockImplementation(async (all) => {
      const results = await batch(all);
      results.forEach(add);
      return results;
    }),
    // `raw` reports nothing, so each such query is run once more.
    vi.spyOn(statements, "raw").mockImplementation(async function (this: D1PreparedStatement) {
      add(await this.all());
      return raw.call(this);
    }),
  ];
  await work();
  for (const spy of spies) spy.mockRestore();
  return used;
}

describe("words and filters", () => {
  let project;
  const times: string[] = [];
  beforeAll(async () => {
    stopClock();
    project = await projectWith("ada", "bo", "cy", "Dee.2");
    const { ada, bo } = project;
    await project.call("define_message_type", { name: "Verdict", schema: { type: "object" } });
    for (const send of [
      () => ada.send(["bo"], { subject: "Decision", body_md: "We migrate to jwt.", bcc: ["cy"] }),
      () => bo.reply(1, { body_md: "The migrations are running.", cc: ["Dee.2"] }),
      () => ada.send(["cy"], { body_md: "A cookie", thread_id: "feat/Login", topic: "Auth_v2" }),
      () =>
        bo.send(["ada"], {
          body_md: "jwt studies",
          message_type: "Verdict",
          payload: {},
          attachments: [{ name: "flame-graph.svg", text: "x" }],
        }),
    ]) {
      await send();
      advanceSeconds(86_400);
    }
    for (const row of (await project.call("list_messages")).result) times.unshift(row.created_ts);
    await ada.search("jwt");
    vi.useRealTimers();
  });
  const found = async (query) => {
    const inProject = ids(await project.ada.search(query)).sort();
    expect(ids((await everywhere(project, query)).result).sort()).toEqual(inProject);
    return inProject;
  };

  it.each([
    ["decisions", [1, 2]],
    ["migration", [1, 2]],
    ['"migration"', []],
    ['"migrate"', [1]],
    ['"run"', []],
    ["run", [2]],
    ["study", [4]],
    ["decided", [1, 2]],
    ['"decided"', []],
    ["ran", [2]],
    ["subject:migration", []],
    ["decisions NOT runs", [1]],
    ["from:ADA", [1, 3]],
    ['from:"ada"', [1, 3]],
    ["from:ad", []],
    ["to:bo", [1]],
    ["to:dee.2", [2]],
    ["to:dee", []],
    ["to:cy", [3]],
    ["from:ada NOT to:cy", [1]],
    ["thread:1", [1, 2]],
    ["thread:1 jwt", [1]],
    ["thread:#1", []],
    ["thread:feat/login", [3]],
    ["topic:auth_v2", [3]],
    ["type:verdict", [4]],
    ["jwt OR cookie from:ada", [1, 3]],
    ["jwt AND from:bo", [4]],
    ["from:bo AND NOT jwt", [2]],
    ["NOT from:ada", [2, 4]],
    ["to:bo OR to:cy jwt", [1]],
    ["from:ada cookie OR from:bo jwt", [3, 4]],
    ["jwt (to:bo OR topic:x)", [1]],
    ['"from:ada"', []],
    ["ada OR fro* OR time*", []],
    ["login", [3]],
    ["auth_v2", [3]],
    ["flame-graph.svg", [4]],
    ["graphs", [4]],
  ])("%s finds %j", async (query, expected) => {
    expect(await found(query)).toEqual(expected);
  });

  it("takes times to the microsecond, dates and ages", async () => {
    expect(await found(`after:${times[1]}`)).toEqual([3, 4]);
    expect(await found(`jwt OR cookie before:${times[3]}`)).toEqual([1, 3]);
    expect(await found(`after:${times[0]} before:${times[2]}`)).toEqual([2]);
    expect(await found(`after:${times[2]} before:${times[0]}`)).toEqual([]);
    expect(await found(`after:${times[2].slice(0, 10)}`)).toEqual([3, 4]);
    vi.setSystemTime(Date.parse(times[3]));
    expect(await found("after:36h")).toEqual([3, 4]);
  });

  it.each([
    ["jwt from:adda", ["No agent is called 'adda'. Did you mean 'ada'?"]],
    ["from: ada", [expect.stringContaining("no space")]],
    ["from:cy", undefined],
    ["to:queue:build", undefined],
    ['"copy from: here"', undefined],
  ])("says what is amiss with %s when it finds nothing", async (query, warnings) => {
    expect((await project.call("search_messages", { query })).warnings).toEqual(warnings);
  });

  it("refuses a time that it can't read or apply", async () => {
    await refused(project.ada.search("after:yesterday"), "INVALID_ARGUMENT", "2027-01-15");
    await refused(project.ada.search("a OR after:7d"), "INVALID_ARGUMENT", "whole query");
  });

  it("shows the word itself in the snippet, and not an earlier one that starts like it", async () => {
    const { ada } = await projectWith("ada");
    await ada.send(["ada"], { body_md: `A cardinal rule. ${"Filler. ".repeat(40)}One card each.` });

    expect((await ada.search("card"))[0].snippet).toContain("One card each");
    expect((await ada.search("cards"))[0].snippet).toContain("One card each");
  });

  it("shows another form of the word in the snippet", async () => {
    const { ada } = await projectWith("ada");
    await ada.send(["ada"], { body_md: `${"filler ".repeat(100)}we decided on one study` });

    expect((await ada.search("studies"))[0].snippet).toContain("one study");
    expect((await ada.search("decisions"))[0].snippet).toContain("we decided");
  });

  it("keeps a table that a person can query, with no bcc in it", async () => {
    const row = await env.HISTORY.prepare("select * from messages where workspace = ? and id = 1")
      .bind(project.workspace)
      .first();

    expect(row).toMatchObject({ project: project.slug, sender: "ada", recipients: '["bo"]' });
    expect(row).toMatchObject({ subject: "Decision", body: "We migrate to jwt." });
  });

  it("covers every time in a span with one of its periods", () => {
    const time = fc.integer({ min: 0, max: 4e15 });
    const property = fc.property(time, time, time, (...three) => {
      const [afterUs, at, beforeUs] = three.sort((a, b) => a - b);
      const periods = periodsCovering({ afterUs, beforeUs });
      expect(periods.length).toBeLessThan(200);
      expect(periodsAt(at).filter((period) => periods.includes(period))).toHaveLength(1);
    });
    fc.assert(property, seeded(200));
  });
});

describe("many matches", () => {
  let project;
  const COUNT = 2600;
  beforeAll(async () => {
    project = await projectWith("ada");
    await sendMany(project.ada, COUNT, (at) => `common ${"hay ".repeat((at * 7) % 23)}`);
    await project.ada.search("common");
  });

  it.each([
    ["search_messages", 170],
    ["search_messages", 1000],
    ["search_workspace", 1000],
  ])("%s pages through all of them by %d, reading few rows", async (name, limit) => {
    const seen: number[] = [];
    const where = name === "search_messages" ? { project_key: project.slug } : {};
    for (let page = { has_more: true }; page.has_more; ) {
      const { read } = await historyRows(async () => {
        page = await project.shared.rest(name, { ...where, query: "common", limit, ...page.next });
      });
      expect(read).toBeLessThan(3000);
      seen.push(...ids(page.result));
    }

    expect(seen.toSorted((a, b) => a - b)).toEqual(range(COUNT).map((at) => at + 1));
  });

  it("skips none when earlier hits are erased and more arrive between pages", async () => {
    const seen: number[] = [];
    for (let page = { has_more: true }; page.has_more; ) {
      page = await project.call("search_messages", { query: "common", limit: 450, ...page.next });
      seen.push(...ids(page.result));
      const message_id = seen.at(-1);
      await project.admin.rest("redact_message", { project_key: project.slug, message_id });
      await project.ada.send(["ada"], { body_md: "common" });
    }

    expect(seen.toSorted((a, b) => a - b)).toEqual(range(COUNT).map((at) => at + 1));
  });
});

it("writes two rows of the history for a lone message", async () => {
  stopClock();
  const project = await projectWith("ada");
  const sendOne = async () => {
    await project.ada.send(["ada"], { thread_id: "t", topic: "t" });
    await untilIdle(project);
  };
  await sendMany(project.ada, 5);
  await sendOne();

  expect((await historyRows(sendOne)).written).toBe(2);
});

describe("a workspace search", () => {
  it("wakes no project", async () => {
    const project = await projectWith("ada");
    await project.ada.send(["ada"]);
    await project.ada.search("body");
    const woken = vi.spyOn(env.PROJECT, "getByName");

    expect((await everywhere(project, "body")).result).toMatchObject([{ project: project.slug }]);
    expect(woken).not.toHaveBeenCalled();
  });

  it("never shows text that a redaction has answered for", async () => {
    stopClock();
    const project = await projectWith("ada");
    await project.ada.send(["ada"], { body_md: "secret" });
    await project.ada.search("secret");
    await project.admin.rest("redact_message", { project_key: project.slug, message_id: 1 });

    expect((await everywhere(project, "secret")).result).toEqual([]);
  });

  it("refuses while the history is down", async () => {
    const project = await projectWith("ada");
    await breakTable(env.HISTORY, "messages");

    await refused(everywhere(project, "body"), "SEARCH_UNAVAILABLE");
  });

  it("moves an idle project from before the history table, and gives no partial answer", async () => {
    stopClock();
    const project = await projectWith("ada");
    await project.ada.send(["ada"], { body_md: "migrations" });
    await untilIdle(project);
    await env.HISTORY.exec("delete from messages; delete from message_index");
    await env.DIRECTORY.prepare("update projects set inHistory = 0 where workspace = ?")
      .bind(project.workspace)
      .run();
    await runInDurableObject(project.stub(), (_, { storage }) => {
      storage.kv.delete("history layout");
    });
    await evictDurableObject(project.stub());

    const mend = await breakTable(env.HISTORY, "workspaces");
    await refused(everywhere(project, "migration"), "SEARCH_UNAVAILABLE", "upgrade");
    await project.ada.send(["ada"], { body_md: "migrate" });
    await mend();

    expect((await everywhere(project, "migration")).result).toHaveLength(2);
  });
});

it("leaves out a full workspace's new mail, says so, and takes it once there is room", async () => {
  stopClock();
  setVariable("AGENT_MAIL_HISTORY_BYTES", 150_000);
  const [project, other] = [await projectWith("ada"), await projectWith("ada")];
  const sibling = await project.sibling("sibling", "ada");
  await sendMany(project.ada, 10, () => "filler ".repeat(1000));
  await untilIdle(project);
  advanceSeconds(3 * 86_400);
  const { id } = await project.ada.send(["ada"], { body_md: "needle" });
  for (const { ada } of [sibling, other]) await ada.send(["ada"], { body_md: "needle" });

  const partial = await project.call("search_messages", { query: "needle" });
  expect(partial).toMatchObject({ result: [], warnings: [expect.stringContaining(`${id} on`)] });
  expect(await sibling.ada.search("needle")).toEqual([]);
  expect((await everywhere(project, "needle")).warnings).toHaveLength(2);
  expect((await project.call("project_status")).history.left_out_from).toBe(id);
  expect(await project.ada.search("filler")).toHaveLength(10);
  expect(await other.ada.search("needle")).toHaveLength(1);

  const purge = { project_key: project.slug, max_age_days: 1, dry_run: false };
  await project.admin.rest("purge_old_messages", purge);
  await untilIdle(project);
  expect(await sibling.ada.search("needle")).toHaveLength(1);
  const whole = await everywhere(project, "needle");
  expect([whole.result.length, whole.warnings]).toEqual([2, undefined]);
});

it("counts many small projects towards their workspace's share", async () => {
  setVariable("AGENT_MAIL_HISTORY_BYTES", 50_000);
  const first = await projectWith("ada");
  const warnings: unknown[] = [];
  for (const name of ["b", "c", "d"]) {
    const project = await first.sibling(name, "ada");
    await project.ada.send(["ada"], { body_md: "filler ".repeat(1500) });
    warnings.push((await project.call("search_messages", { query: "filler" })).warnings);
  }

  expect(warnings).toEqual([undefined, undefined, [expect.stringContaining("used up its share")]]);
});

it("goes on searching and erasing while the whole database is full, and then catches up", async () => {
  stopClock();
  const project = await projectWith("ada");
  await sendMany(project.ada, 10, () => "filler ".repeat(10_000));
  await untilIdle(project);
  advanceSeconds(3 * 86_400);
  await env.HISTORY.prepare(
    `create trigger no_room before insert on messages
     when (select count(*) from messages where workspace = new.workspace) >= 10
     begin select raise(abort, 'Exceeded maximum DB size'); end`,
  ).run();
  onTestFinished(() => env.HISTORY.exec("drop trigger no_room"));
  vi.spyOn(console, "error").mockImplementation(() => {});
  const { id } = await project.ada.send(["ada"], { body_md: "needle" });

  const warnings = [expect.stringMatching(new RegExp(`is full.* message ${id} on`))];
  const search = (query) => project.call("search_messages", { query });
  expect(await search("needle")).toMatchObject({ result: [], warnings });
  await evictDurableObject(project.stub());
  expect(await search("filler")).toMatchObject({ result: { length: 10 }, warnings });

  const purge = { project_key: project.slug, max_age_days: 1, dry_run: false };
  await project.admin.rest("purge_old_messages", purge);
  await untilIdle(project);
  const whole = await everywhere(project, "needle OR filler");
  expect([ids(whole.result), whole.warnings]).toEqual([[id], undefined]);
});

it("gives a deleted project's share back, and finishes a deletion that was cut off", async () => {
  stopClock();
  const project = await projectWith("ada");
  const other = await project.sibling("other", "ada");
  await sendMany(project.ada, 10, () => "body ".repeat(2000));
  await other.ada.send(["ada"]);
  for (const each of [project, other]) await untilIdle(each);
  const used = () =>
    env.HISTORY.prepare("select bytes from workspaces where name = ?")
      .bind(project.workspace)
      .first("bytes");
  expect(await used()).toBeGreaterThan(100_000);

  vi.spyOn(console, "error").mockImplementation(() => {});
  const down = vi.spyOn(env.DIRECTORY, "batch").mockRejectedValue(new Error("Cut off."));
  await refused(project.admin.rest("delete_project", { project_key: project.slug }), "UNAVAILABLE");
  down.mockRestore();
  expect((await everywhere(project, "body")).result).toMatchObject([{ project: "other" }]);
  await nextAlarm(project);

  expect((await project.admin.rest("list_projects", {})).result).toMatchObject([{ slug: "other" }]);
  expect((await project.admin.rest("list_deleted_projects", {})).result).toMatchObject([
    { project: project.slug, key_id: project.admin.id },
  ]);
  const remaining = env.HISTORY.prepare("select sum(bytes) n from messages where workspace = ?");
  expect(await used()).toBe(await remaining.bind(project.workspace).first("n"));
});
