import { env } from "cloudflare:workers";
import { beforeEach, expect, it, vi } from "vitest";
import {
  advanceSeconds,
  breakTable,
  client,
  ids,
  nextAlarm,
  projectWith,
  range,
  refused,
  stopClock,
  untilIdle,
} from "../support/api.ts";
import { cloneOf } from "../support/git.ts";
import { listen } from "../support/sockets.ts";

// Each store's plain outage is tested with its feature. These are the failures that cut across.

const CAUGHT_UP = { lag_events: 0, failures: 0 };

beforeEach(stopClock);

/** Makes a binding's method reject the calls that `isDoomed` picks, and returns what mends it. */
function failing(binding, method, isDoomed = () => true, { afterDoingIt = false } = {}) {
  const real = binding[method].bind(binding);
  const spy = vi.spyOn(binding, method).mockImplementation(async (...args) => {
    if (!isDoomed(...args)) return real(...args);
    if (afterDoingIt) await real(...args);
    throw new Error("The store said no.");
  });
  return () => spy.mockRestore();
}

function holding(text) {
  return (batch) => batch.some(({ params }) => text.test(params));
}

const SINKS = {
  history: {
    other: "archive",
    reject: ({ slug }) => failing(env.HISTORY, "batch", holding(new RegExp(`"${slug}"`))),
    read: ({ ada }) => ada.search("body OR expired"),
  },
  archive: {
    other: "history",
    reject: ({ stub }) =>
      failing(env.ARCHIVE, "put", (key) => key.startsWith(`${stub().name}/git/`)),
    read: async (project) => (await cloneOf(project)).messagePaths,
  },
};

it.each(Object.keys(SINKS))(
  "shows that the %s rejects all of a project's events, holds up nothing else, and skips nothing",
  async (sink) => {
    const { other, reject, read } = SINKS[sink];
    const logged = vi.spyOn(console, "error").mockImplementation(() => {});
    const project = await projectWith("ada");
    const neighbour = await project.sibling("other", "ada");
    const stream = await listen(project.shared, project.slug);
    const mend = reject(project);
    await project.ada.send(["ada"]);
    await project.ada.reserve(["a.ts"], { ttl_seconds: 100 });
    await project.ada.send(["ada@other"]);
    advanceSeconds(3600);
    for (const _ of range(12)) await nextAlarm(project);

    const status = await project.call("project_status");
    expect(status[sink].failures).toBeGreaterThan(2);
    expect(status[sink].lag_events).toBeGreaterThan(0);
    expect(logged.mock.calls.join()).toContain(`"event":"${sink}.failed"`);
    await expect(read(project)).rejects.toMatchObject({ status: 503 });

    expect(status[other]).toEqual(CAUGHT_UP);
    await stream.event({ type: "reservation.expired" });
    expect(await SINKS[other].read(project)).toHaveLength(3);
    expect(await read(neighbour)).toHaveLength(1);

    mend();
    await untilIdle(project);
    expect((await project.call("project_status"))[sink]).toEqual(CAUGHT_UP);
    expect(await read(project)).toHaveLength(3);
  },
);

it("sets aside a message that the index keeps rejecting, says so, and takes it once it can", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const project = await projectWith("ada");
  const mend = failing(env.HISTORY, "batch", holding(/poison/));
  const sent = [];
  for (const at of range(9)) {
    sent.push(await project.ada.send(["ada"], { subject: at % 4 === 2 ? "poison" : "fine" }));
  }
  await untilIdle(project);

  const rejected = [sent[2].id, sent[6].id];
  expect((await project.call("project_status")).history).toEqual({
    ...CAUGHT_UP,
    rejected: expect.toSatisfy((given) => `${given.toSorted()}` === `${rejected}`),
  });
  const partial = await project.call("search_messages", { query: "body" });
  expect(partial.result).toHaveLength(7);
  expect(partial.warnings).toEqual([expect.stringContaining("left it out")]);
  expect((await project.shared.rest("search_workspace", { query: "body" })).warnings).toHaveLength(
    1,
  );

  mend();
  for (const _ of rejected) {
    advanceSeconds(60);
    await project.ada.send(["ada"]);
    await untilIdle(project);
  }
  expect((await project.call("project_status")).history).toEqual(CAUGHT_UP);
  expect(ids(await project.ada.search("poison")).sort()).toEqual(rejected);
});

it("erases a message that is set aside, though a retry reached the index unconfirmed", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const project = await projectWith("ada");
  const { ada, admin, slug } = project;
  const mend = failing(env.HISTORY, "batch", holding(/poison/), { afterDoingIt: true });
  const { id } = await ada.send(["ada"], { subject: "poison" });
  await untilIdle(project);
  advanceSeconds(60);
  await ada.send(["ada"]);
  await ada.search("body");
  await admin.rest("redact_message", { project_key: slug, message_id: id });

  expect(await ada.search("poison")).toEqual([]);
  mend();
});

it("tells a search that a deletion overtakes that the project is gone", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const { ada, admin, slug } = await projectWith("ada");
  await ada.send(["ada"]);
  const real = env.HISTORY.batch.bind(env.HISTORY);
  let deleted = false;
  const spy = vi.spyOn(env.HISTORY, "batch").mockImplementationOnce(async (statements) => {
    while (!deleted) await scheduler.wait(5);
    return real(statements);
  });
  const search = refused(ada.search("body"), "NOT_FOUND", "deleted");
  while (spy.mock.calls.length === 0) await scheduler.wait(5);
  await admin.rest("delete_project", { project_key: slug });
  deleted = true;

  await search;
  spy.mockRestore();
});

it("takes a message that it set aside when the index is rebuilt", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const project = await projectWith("ada");
  const mend = failing(env.HISTORY, "batch", holding(/poison/));
  await project.ada.send(["ada"], { subject: "poison" });
  await untilIdle(project);
  expect(await project.ada.search("poison")).toEqual([]);

  mend();
  await project.admin.rest("rebuild_search_index", { project_key: project.slug });

  expect(await project.ada.search("poison")).toHaveLength(1);
});

it("doubles nothing when D1 and R2 both do a write and lose the answer", async () => {
  const project = await projectWith("ada");
  const mends = [
    failing(env.HISTORY, "batch", undefined, { afterDoingIt: true }),
    failing(env.ARCHIVE, "put", undefined, { afterDoingIt: true }),
  ];
  const sent = [];
  for (const _ of range(4)) {
    sent.push(await project.ada.send(["ada"]));
    advanceSeconds(60);
    await project.runAlarm();
  }

  for (const mend of mends) mend();
  await untilIdle(project);

  expect(ids(await project.ada.search("body")).sort()).toEqual(ids(sent));
  expect((await cloneOf(project)).messagePaths).toHaveLength(sent.length);
});

it("serves again the moment that the directory heals", async () => {
  const { ada } = await projectWith("ada");
  const send = () => ada.send(["ada"], { idempotency_key: "once" });
  const mend = await breakTable(env.DIRECTORY, "projects");
  advanceSeconds(30);
  await refused(send(), "UNAVAILABLE", "directory");

  await mend();

  await send();
  expect(await ada.inbox()).toHaveLength(1);
  expect((await client().http("/health/readiness")).status).toBe(200);
});

it("asks for a retry of a download while R2 is down, and then serves it", async () => {
  const project = await projectWith("ada");
  const sent = await project.ada.send(["ada"], { attachments: [{ name: "a", text: "kept" }] });
  const file = { sha256: sent.attachments[0].sha256 };
  const mend = failing(env.ARCHIVE, "get");
  await refused(project.call("download_attachment", file), "UNAVAILABLE");
  await refused(project.call("get_attachment", file), "UNAVAILABLE");

  mend();

  expect(await project.call("get_attachment", file)).toMatchObject({ text: "kept" });
});
