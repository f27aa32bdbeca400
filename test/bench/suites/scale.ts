// Whether a call costs more in a full project than in a small one. Calls go by REST with one
// client, where the transport hides the least of the difference.
import assert from "node:assert/strict";
import { registerAgent } from "../../../contract/agents.ts";
import { purgeOldMessages, redactMessage } from "../../../contract/erasure.ts";
import { limits } from "../../../contract/limits.ts";
import { projectStatus } from "../../../contract/projects.ts";
import { releaseReservations, reservePaths } from "../../../contract/reservations.ts";
import type { Bench } from "../bench.ts";
import { Refusal } from "../client.ts";
import { inLongLines, underOtherMail } from "../crowding.ts";
import { longestDuring, runRound, type Side } from "../measure.ts";
import { AGENTS, type Project } from "../project.ts";
import { atMost, whole } from "../report.ts";
import type { Product } from "../servers.ts";

const ONE_CLIENT = { clients: 1 };
const FEW_MESSAGES = 1000;
const NEIGHBOUR_MESSAGES = 200;
const PATHS = limits.paths.max;
const HOLDER = "Holder";
/** Each folder overlaps each any-depth glob, so a full call of them is refused as too costly. */
const HELD_PER_CALL = 100;

/** Wildcard requests, and whether they overlap what `hold` reserves. */
const COSTLY: [name: string, pattern: (token: string) => string, overlaps: boolean][] = [
  ["fixed start and end", (token) => `web/${token}/**/*.md`, false],
  ["any depth, overlapping", (token) => `**/*${token}*`, true],
  ["no fixed start or end", (token) => `[wx]*/${token}/*.m[dx]`, false],
  [
    "longest, with 64 alternatives",
    (token) => `[wx]*/${"{a,b}".repeat(6)}${"*a".repeat(230)}/${token}.m[dx]`,
    false,
  ],
];

export async function run(bench: Bench): Promise<void> {
  const shrink = bench.quick ? 10 : 1;
  // Projects on one server share a search index, so each case has a server of its own.
  const server = await bench.startProduct();
  const small = await bench.createProject(server, "mail");
  await small.fill(FEW_MESSAGES);
  await besideNeighbours(bench, small, 200 / shrink);
  await withMuchMail(bench, small, 100_000 / shrink);

  const idle = await bench.createProject(small.server, "idle");
  const busy = await bench.createProject(small.server, "busy");
  const held = 10_000 / shrink;
  await hold(bench, busy, held);
  bench.report.costs(`Beside ${whole(held)} unrelated reservations`, ["Call"], "With none")(
    ["reserve+release"],
    await bench.compare(busy.reservations("REST"), idle.reservations("REST"), ONE_CLIENT),
    atMost(2),
  );
  await costlyRequests(bench, busy, held);
  await underOtherMail(bench, server, 20_000 / shrink);
  await inLongLines(bench, server, 600 / shrink);
}

/** Loading a server also optimises its code, so both sides first get the same practice. */
async function compareWarm(bench: Bench, subject: Side, baseline: Side) {
  await bench.practise(subject, baseline);
  return bench.compare(subject, baseline, ONE_CLIENT);
}

async function besideNeighbours(bench: Bench, alone: Project, neighbours: number): Promise<void> {
  const server = await bench.startProduct();
  const crowded = await bench.createProject(server, alone.key);
  await crowded.fill(FEW_MESSAGES);
  for (let count = 0; count < neighbours; count++) {
    await (await bench.createProject(server, `neighbour-${count}`)).fill(NEIGHBOUR_MESSAGES);
  }
  const title = `Beside ${neighbours} projects of ${NEIGHBOUR_MESSAGES} messages in the same words`;
  bench.report.costs(title, ["Call"], "Alone")(
    ["search"],
    await compareWarm(bench, crowded.searches("REST", "common"), alone.searches("REST", "common")),
    atMost(1.5),
  );
  await server.stop();
}

async function withMuchMail(bench: Bench, small: Project, messages: number): Promise<void> {
  const server = await bench.startProduct();
  const large = await bench.createProject(server, small.key);
  await large.fill(messages);
  const few = whole(FEW_MESSAGES);
  const addRow = bench.report.costs(`With ${whole(messages)} messages`, ["Call"], `With ${few}`);
  const reads: [string, (project: Project) => Side][] = [
    ["inbox", (project) => project.inboxReads("REST")],
    ["unread counts", (project) => project.unreadCounts("REST")],
    ["thread", (project) => project.threadReads("REST")],
    ["rare-word search", (project) => project.searches("REST", "rare")],
  ];
  for (const [name, work] of reads) {
    addRow([name], await compareWarm(bench, work(large), work(small)), atMost(1.5));
  }

  // Sends come last, practise elsewhere and are few, so that the small project stays small.
  for (const project of [large, small]) {
    const practice = await bench.createProject(project.server, "practice");
    await bench.practise(practice.sends("REST"));
  }
  const load = { ...ONE_CLIENT, most: 100 };
  addRow(
    ["send"],
    await bench.compare(large.sends("REST"), small.sends("REST"), load),
    atMost(1.5),
  );
  for (const project of [large, small]) await project.audit();
  await erasing(bench, large, server, messages);
  await server.stop();
}

async function erasing(
  bench: Bench,
  { key }: Project,
  server: Product,
  held: number,
): Promise<void> {
  const admin = server.client("REST", server.rootToken);
  const addRow = bench.report.table(`Erasing among ${whole(held)} messages`, [
    "Call",
    "Call ms",
    "Another caller's longest wait, ms",
  ]);
  for (const [name, operation, input] of [
    ["redact one", redactMessage, { message_id: 1 }],
    ["count the old", purgeOldMessages, { max_age_days: 0 }],
    ["purge as many as a call takes", purgeOldMessages, { max_age_days: 0, dry_run: false }],
  ] as const) {
    let callMs = 0;
    const work = async (): Promise<void> => {
      const startMs = performance.now();
      await admin.call(operation, { project_key: key, ...input });
      callMs = performance.now() - startMs;
      await server.settle(key);
    };
    const waitMs = await longestDuring(work(), () =>
      admin.call(projectStatus, { project_key: key }),
    );
    addRow([name, whole(callMs), whole(waitMs)], { target: "< 1,000", met: waitMs < 1000 });
  }
}

/** Reserves files, folders and any-depth globs in equal parts. No new file overlaps them. */
async function hold(bench: Bench, project: Project, count: number): Promise<void> {
  const random = bench.random.fork("held");
  const client = project.server.client("REST");
  const holder = { project_key: project.key, agent_name: HOLDER };
  await client.call(registerAgent, { ...holder, program: "bench", model: "none" });
  const patterns = Array.from({ length: count }, (_, at) => {
    if (at % 3 === 0) return project.newFile();
    if (at % 3 === 1) return `src/${bench.prose.words(random, 1)}/${random.token()}`;
    return `**/*.${random.token()}.ts`;
  });
  for (let at = 0; at < count; at += HELD_PER_CALL) {
    const paths = patterns.slice(at, at + HELD_PER_CALL);
    const { granted } = await client.call(reservePaths, { ...holder, paths });
    assert.equal(granted.length, paths.length);
  }
  await project.settle();
}

async function costlyRequests(bench: Bench, project: Project, held: number): Promise<void> {
  const random = bench.random.fork("costly");
  const client = project.server.client("REST");
  const asker = { project_key: project.key, agent_name: AGENTS[0] };

  async function ask(paths: string[], overlaps: boolean): Promise<string> {
    try {
      const { granted, conflicts } = await client.call(reservePaths, { ...asker, paths });
      assert.deepEqual([granted.length, conflicts.length], overlaps ? [0, PATHS] : [PATHS, 0]);
      return overlaps ? "conflict" : "granted";
    } catch (error) {
      if (error instanceof Refusal && error.code === "LIMIT_EXCEEDED") return "refused";
      throw error;
    }
  }

  const addRow = bench.report.table(
    `${whole(PATHS)} wildcard paths in one call, against ${whole(held)} held`,
    ["Patterns", "Outcome", "Another caller's longest wait, ms"],
  );
  for (const [name, pattern, overlaps] of COSTLY) {
    const paths = Array.from({ length: PATHS }, () => pattern(random.token()));
    const asking = ask(paths, overlaps);
    const waitMs = await longestWaitMs(project.inboxReads("REST"), asking);
    const outcome = await asking;
    addRow([name, outcome, whole(waitMs)], {
      target: "< 1,000, or refused",
      met: waitMs < 1000 || outcome === "refused",
    });
    if (outcome === "granted") await client.call(releaseReservations, asker);
    await project.settle();
  }
}

/** Calls without a pause until `work` ends, so that one call meets the whole of any stall. */
async function longestWaitMs(bystander: Side, work: Promise<unknown>): Promise<number> {
  let ended = false;
  void Promise.allSettled([work]).then(() => {
    ended = true;
  });
  let longestMs = 0;
  while (!ended) {
    longestMs = Math.max(longestMs, ...(await runRound(bystander, 1, 1)).latenciesMs);
  }
  return longestMs;
}
