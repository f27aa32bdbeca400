// What Cloudflare would bill for a team's working day, and for each kind of work, on a moved clock.
import assert from "node:assert/strict";
import type { Bench } from "../bench.ts";
import { openPage, openSession, startWorker } from "../day/clients.ts";
import { type Bill, PROJECT, World } from "../day/world.ts";
import { whole } from "../report.ts";

const DAY = {
  hours: 8,
  sessions: 10,
  workers: 2,
  /** Calls of Agent Mail's own tools. Those that are not listed below are reads. */
  toolCalls: 3000,
  /** Each is read half a minute later. */
  messages: 300,
  tasks: 30,
  searches: 100,
  /** Each is released ten minutes later. */
  reservations: 100,
  edits: 600,
  commits: 100,
  landings: 50,
  turns: 200,
};

const HOUR = 3600;
const OBJECT_GB = 0.128;
const objectRequestsOf = (bill: Bill): number => bill.objectRequests + bill.socketMessages / 20;

/** Each billed item, the free plan's quota for a day, and the price of a million past the paid plan's. */
const ITEMS: [name: string, amountOf: (bill: Bill) => number, free: number, dollars: number][] = [
  ["Worker requests", (bill) => bill.workerRequests, 100_000, 0.3],
  ["Object requests", objectRequestsOf, 100_000, 0.15],
  ["Object GB-s", (bill) => (bill.busyMs / 1000) * OBJECT_GB, 13_000, 12.5],
  ["Object rows read", (bill) => bill.objectRowsRead, 5_000_000, 0.001],
  ["Object rows written", (bill) => bill.objectRowsWritten, 100_000, 1],
  ["D1 rows read", (bill) => bill.d1RowsRead, 5_000_000, 0.001],
  ["D1 rows written", (bill) => bill.d1RowsWritten, 100_000, 1],
  // R2's quotas are for a month.
  ["R2 writes", (bill) => bill.r2Writes, 1_000_000 / 31, 4.5],
  ["R2 reads", (bill) => bill.r2Reads, 10_000_000 / 31, 0.36],
];

/** For a million times this bill. */
function dollarsOf(bill: Bill): number {
  return ITEMS.reduce((sum, [, amountOf, , dollars]) => sum + amountOf(bill) * dollars, 0);
}

async function planDay(bench: Bench, world: World, token: string, share: number) {
  const { random, prose } = bench;
  const seconds = DAY.hours * HOUR * share;
  const sessions: Awaited<ReturnType<typeof openSession>>[] = [];
  for (let at = 0; at < DAY.sessions; at++) sessions.push(await openSession(world, token));
  const workers: (() => number)[] = [];
  for (let at = 0; at < DAY.workers; at++) workers.push(await startWorker(world, token, `w${at}`));
  const pageRequests = await openPage(world, seconds);

  // Spread evenly, which is the dearest case: little shares a batch or a wake-up.
  function spread(count: number, act: (session: (typeof sessions)[0]) => Promise<unknown>): void {
    for (let at = 0; at < count * share; at++) {
      world.after(random.fraction() * seconds, () => act(random.pick(sessions)));
    }
  }
  const mail = () => ({ subject: prose.words(random, 6), body_md: prose.words(random, 150) });
  // Agents mostly keep to a part of the tree.
  const fileOf = ({ name }) => `src/${random.below(10) ? name : "shared"}/f${random.below(20)}.ts`;

  spread(DAY.messages, (from) => {
    const to = random.pick(sessions.filter((other) => other !== from));
    world.after(30, () => to.tool("fetch_inbox", { unread_only: true, mark_read: true }));
    return from.tool("send_message", {
      to: [to.name],
      thread_id: `t${random.below(30)}`,
      ...mail(),
    });
  });
  spread(DAY.tasks, ({ tool }) => tool("send_message", { to: ["queue:jobs"], ...mail() }));
  spread(DAY.searches, ({ tool }) => tool("search_messages", { query: prose.words(random, 2) }));
  spread(DAY.reservations, (session) => {
    const paths = [fileOf(session)];
    world.after(600, () => session.tool("release_file_reservations", { paths }));
    return session.tool("file_reservation_paths", { paths });
  });
  const others = DAY.toolCalls - 2 * (DAY.messages + DAY.reservations) - DAY.tasks - DAY.searches;
  spread(others, ({ tool }) =>
    tool(random.pick(["fetch_inbox", "fetch_inbox", "list_agents", "list_file_reservations"])),
  );
  spread(DAY.edits, (session) => session.edit(fileOf(session), random.below(500)));
  spread(DAY.commits, ({ commit }) => commit());
  spread(DAY.landings, ({ land }) => land());
  spread(DAY.turns, ({ setState }) => {
    world.after(120, () => setState("idle"));
    return setState("working");
  });
  return { seconds, pageRequests, tasksDone: () => workers.reduce((sum, done) => sum + done(), 0) };
}

function reportDay({ report }: Bench, bill: Bill, share: number): void {
  const addRow = report.table("A working day", ["Item", "Used", "Free each day", "Share"]);
  function row(name: string, used: number, free: number): void {
    const cells = [name, whole(used), whole(free), `${((100 * used) / free).toFixed(1)}%`];
    addRow(cells, { target: "≤ 25%", met: used <= free / 4 });
  }
  for (const [name, amountOf, free] of ITEMS) row(name, amountOf(bill) / share, free);
  const inMemorySeconds = bill.inMemoryMs / 1000 / share;
  row(
    "Object GB-s, if the 10 s before hibernation were billed",
    inMemorySeconds * OBJECT_GB,
    13_000,
  );
  const dollars = (dollarsOf(bill) / share / 1e6).toFixed(3);
  console.log(`\nWith no allowance at all, the day would cost $${dollars}.`);
}

async function reportKinds(bench: Bench, world: World, token: string): Promise<void> {
  const key = world.client(token);
  const call = (name: string, args: object) => key.rest(name, { project_key: PROJECT, ...args });
  for (const name of ["ada", "bo"])
    await call("register_agent", { name, program: "p", model: "m" });
  const words = (count: number) => bench.prose.words(bench.random, count);
  const bo = { agent_name: "bo" };
  const message = (gapSeconds: number, keyed = false) => {
    const terms = () => (keyed ? { idempotency_key: bench.random.token() } : {});
    return () => {
      const reading = { ...bo, unread_only: true, mark_read: true, ...terms() };
      world.after(gapSeconds / 2, () => call("fetch_inbox", reading));
      const mail = { to: ["bo"], subject: words(6), body_md: words(150) };
      return call("send_message", { sender_name: "ada", ...mail, ...terms() });
    };
  };
  const kinds: [string, number, number, () => Promise<unknown>, mostRows?: number][] = [
    ["Message sent and read, ten a second", 300, 0.1, message(0.1)],
    ["Message sent and read, one a minute", 60, 60, message(60), 18],
    ["Message sent and read, one in 5 minutes", 48, 300, message(300), 18],
    ["The same with idempotency keys", 48, 300, message(300, true)],
    ["Message sent and read, one in 2 hours", 8, 2 * HOUR, message(60)],
    ["Poll of an empty inbox, one in 10 s", 60, 10, () => call("fetch_inbox", bo)],
    ["Wait that times out", 3, 50, () => call("wait_for_mail", { ...bo, wait_seconds: 1 })],
    ["Search", 30, 10, () => call("search_messages", { query: words(2) })],
  ];
  const addRow = bench.report.table("Each kind of work, with its alarms and batches", [
    "Work",
    ...ITEMS.map(([name]) => name),
    "$ a million",
  ]);
  for (const [name, count, gapSeconds, act, mostRows] of kinds) {
    await world.pass(3 * HOUR);
    for (let at = 0; at < count; at++) world.after(at * gapSeconds, act);
    const bill = await world.pass(count * gapSeconds + 2 * HOUR);
    const cells = ITEMS.map(([, amountOf]) => Number((amountOf(bill) / count).toFixed(3)));
    const rows = (bill.objectRowsWritten + bill.d1RowsWritten) / count;
    addRow(
      [name, ...cells, (dollarsOf(bill) / count).toFixed(2)],
      mostRows ? { target: `≤ ${mostRows} rows written`, met: rows <= mostRows } : undefined,
    );
  }
}

export async function run(bench: Bench): Promise<void> {
  const share = bench.quick ? 0.1 : 1;
  const world = new World(await bench.startMetered());
  try {
    await world.pass(0);
    await world.client().rest("ensure_project", { human_key: PROJECT });
    const { token } = await world.client().rest("create_key", { name: "agents" });
    const { seconds, pageRequests, tasksDone } = await planDay(bench, world, token, share);
    // The hours after the day hold its last batches.
    reportDay(bench, await world.pass(seconds + 2 * HOUR), share);
    const addRow = bench.report.table("The page's part of those Worker requests", [
      "Operation",
      "Requests",
    ]);
    const total = Object.values(pageRequests).reduce((sum, count) => sum + count);
    for (const [name, count] of Object.entries({ ...pageRequests, All: total }))
      addRow([name, whole(count / share)]);
    assert.equal(tasksDone(), DAY.tasks * share);

    await world.pass(2 * HOUR);
    const night = await world.pass(8 * HOUR);
    const used = night.workerRequests + night.objectRequests;
    bench.report.table("A night, with the sessions and workers connected", ["Requests and alarms"])(
      [used],
      { target: "0", met: used === 0 },
    );
    world.closeSockets();
    await reportKinds(bench, world, token);
  } finally {
    world.closeSockets();
  }
}
