import { runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env, exports } from "cloudflare:workers";
import { expect, onTestFinished, vi } from "vitest";
import { startMeter } from "./meter.ts";
import { clientFor } from "./requests.ts";
import { eventually } from "./sockets.ts";

export const ORIGIN = "https://mail.test";

export function client(token, headers) {
  return clientFor((path, init) => exports.default.fetch(ORIGIN + path, init), token, headers);
}

export const root = client(env.AGENT_MAIL_TOKEN);

export async function keyFor(scope = {}, maker = root) {
  const key = await maker.rest("create_key", { name: "test", ...scope });
  return { ...client(key.token), id: key.id };
}

export function unique(prefix) {
  return `${prefix}-${crypto.randomUUID().slice(0, 8)}`;
}

export const profile = { program: "test", model: "none" };

/** One agent's calls in one project, over REST. */
function agentIn(connection, slug, name) {
  const call = (operation, args = {}, init = {}) =>
    connection.rest(operation, { project_key: slug, agent_name: name, ...args }, init);
  const write = (operation, args) =>
    connection.rest(operation, { project_key: slug, sender_name: name, ...args });
  return {
    name,
    call,
    tool: (operation, args, init) =>
      connection.tool(operation, { project_key: slug, agent_name: name, ...args }, init),
    send: (to, args = {}) =>
      write("send_message", { to, subject: "Subject", body_md: "Body", ...args }),
    sendBatch: (messages, args = {}) => write("send_message_batch", { messages, ...args }),
    reply: (message_id, args = {}) =>
      write("reply_message", { message_id, body_md: "Reply", ...args }),
    inbox: async (args) => (await call("fetch_inbox", args)).result,
    search: async (query, args) => (await call("search_messages", { query, ...args })).result,
    reserve: (paths, args, init) => call("file_reservation_paths", { paths, ...args }, init),
    release: (args) => call("release_file_reservations", args),
  };
}

/** A new project in a workspace of its own, with a shared write key and these agents. */
export async function projectWith(...names) {
  const workspace = unique("ws");
  const admin = await keyFor({ workspace, role: "admin" });
  const shared = await keyFor({ workspace });
  return projectIn({ workspace, admin, shared }, "/srv/app", names);
}

async function projectIn({ workspace, admin, shared }, path, names) {
  const { slug, id } = await shared.rest("ensure_project", { human_key: path });
  const { uid } = await env.DIRECTORY.prepare("select uid from projects where id = ?")
    .bind(id)
    .first();
  const stub = () => env.PROJECT.getByName(uid);
  const project = {
    workspace,
    path,
    slug,
    admin,
    shared,
    stub,
    call: (operation, args = {}) => shared.rest(operation, { project_key: slug, ...args }),
    as: (name, connection = shared) => agentIn(connection, slug, name),
    key: (scope) => keyFor({ project: slug, ...scope }, admin),
    /** Another project of the same workspace. */
    sibling: (key, ...agents) => projectIn(project, key, agents),
    runAlarm: () => runDurableObjectAlarm(stub()),
    alarmAt: () => runInDurableObject(stub(), (_, state) => state.storage.getAlarm()),
    async join(name) {
      await project.call("register_agent", { ...profile, name });
      return project.as(name);
    },
  };
  for (const name of names) project[name] = await project.join(name);
  return project;
}

/** The Worker and its objects share this isolate, so they read this clock. */
export function advanceSeconds(seconds) {
  vi.setSystemTime(Date.now() + seconds * 1000);
}

/** Stops the clock an hour ahead, so that no real alarm fires before the test runs it. */
export function stopClock() {
  advanceSeconds(3600);
}

export function ids(rows) {
  return rows.map(({ id }) => id);
}

export function range(length) {
  return Array.from({ length }, (_, index) => index);
}

export function refused(call, code, fragment = "") {
  return expect(call).rejects.toMatchObject({ code, message: expect.stringContaining(fragment) });
}

/** Changes one of the Worker's settings until the test ends. */
export function setVariable(name, value) {
  const before = env[name];
  env[name] = value;
  onTestFinished(() => {
    env[name] = before;
  });
}

/** Makes a D1 table fail for real, by renaming it, and returns what mends it. */
export async function breakTable(database, table) {
  vi.spyOn(console, "error").mockImplementation(() => {});
  await database.exec(`alter table ${table} rename to ${table}_away`);
  let mended;
  const mend = () => {
    mended ??= database.exec(`alter table ${table}_away rename to ${table}`);
    return mended;
  };
  onTestFinished(mend);
  return mend;
}

/** The rows that the project's object reads and writes during `work`, as Cloudflare bills them. */
export async function rowsUsed(project, work) {
  const cursors = [];
  const spy = await runInDurableObject(project.stub(), (_, { storage: { sql } }) => {
    const exec = sql.exec.bind(sql);
    return vi.spyOn(sql, "exec").mockImplementation((...query) => {
      cursors.push(exec(...query));
      return cursors.at(-1);
    });
  });
  await work();
  spy.mockRestore();
  return runInDurableObject(project.stub(), () => ({
    read: cursors.reduce((rows, cursor) => rows + cursor.rowsRead, 0),
    written: cursors.reduce((rows, cursor) => rows + cursor.rowsWritten, 0),
  }));
}

/** All that Cloudflare would bill for `work`, in any project. */
export async function usageOf(project, work) {
  using meter = await runInDurableObject(project.stub(), (_, { storage }) =>
    startMeter(env, storage),
  );
  await work();
  return meter.usage;
}

/** Moves the clock to the alarm and runs it, as the platform would. */
export async function nextAlarm(project) {
  vi.setSystemTime(Math.max(Date.now(), await project.alarmAt()));
  await project.runAlarm();
}

export async function untilIdle(project) {
  for (let runs = 0; (await project.alarmAt()) !== null; runs += 1) {
    expect(runs).toBeLessThan(20);
    await nextAlarm(project);
  }
}

/** Resolves once this many calls are asleep in the project, each on its socket. */
export function untilWaiting(project, count) {
  const asleep = (_, state) =>
    state.getWebSockets("waits").filter((socket) => socket.deserializeAttachment().keys.length)
      .length;
  return eventually(async () =>
    expect(await runInDurableObject(project.stub(), asleep)).toBe(count),
  );
}

/** One call in the project, with its workspace's admin key. */
export const asAdmin = ({ admin, slug }, name, args) =>
  admin.rest(name, { project_key: slug, ...args });
