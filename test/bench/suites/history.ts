// Whether searching, listing threads and importing cost more as the history grows.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { sendMessageBatch } from "../../../contract/mail-sending.ts";
import { searchMessages, searchWorkspace } from "../../../contract/search.ts";
import { listThreads } from "../../../contract/threads.ts";
import { newUser } from "../../support/cli.ts";
import { after, referenceDatabase } from "../../support/reference-database.ts";
import type { Bench } from "../bench.ts";
import type { Side } from "../measure.ts";
import { AGENTS, SMALL } from "../project.ts";
import { atMost, whole } from "../report.ts";
import type { Product } from "../servers.ts";

const FEW_MESSAGES = 2000;
const FEW_PROJECTS = 10;
const MESSAGES_OF_A_PROJECT = 5;
const PAGE = 20;
const project_key = "imported";

export async function run(bench: Bench): Promise<void> {
  const shrink = bench.quick ? 10 : 1;
  await withMuchMail(bench, 100_000 / shrink);
  await withManyProjects(bench, 1000 / shrink);
}

async function compareWarm(bench: Bench, subject: Side, baseline: Side) {
  await bench.compare(subject, baseline, { clients: 1 });
  return bench.compare(subject, baseline, { clients: 1 });
}

/** Imports this many messages, half of them read, and gives the seconds and the command's most MB. */
async function importInto(bench: Bench, server: Product, messages: number): Promise<number[]> {
  const user = await newUser(server);
  const file = join(user.home, "storage.sqlite3");
  const { database, project, agent, message } = referenceDatabase(file);
  const { prose, random } = bench;
  const id = project(project_key);
  const agents = AGENTS.map((name) => agent(id, name));
  database.exec("begin");
  for (let at = 0; at < messages; at++) {
    const recipient = { agent_id: random.pick(agents), read_ts: at % 2 ? after(at + 30) : null };
    message(id, random.pick(agents), [recipient], {
      subject: prose.words(random, 5),
      body_md: prose.text(random, SMALL),
      thread_id: `t${Math.floor(at / 10)}`,
    });
  }
  database.exec("commit");
  database.close();

  const startMs = performance.now();
  const env = { AGENT_MAIL_TOKEN: server.rootToken, AGENT_MAIL_URL: server.url };
  const { child, ended } = user.start("agent-mail", ["import", file], { env });
  let kilobytes = 0;
  while (child.exitCode === null) {
    const sample = promisify(execFile)("ps", ["-o", "rss=", "-p", String(child.pid)]);
    kilobytes = Math.max(
      kilobytes,
      await sample.then(
        ({ stdout }) => Number(stdout),
        () => 0,
      ),
    );
    await sleep(100);
  }
  assert.match((await ended).stdout, new RegExp(` ${messages} messages`));
  const seconds = (performance.now() - startMs) / 1000;
  await user.dispose();
  await server.settle(project_key);
  return [seconds, kilobytes / 1024];
}

async function withMuchMail(bench: Bench, messages: number): Promise<void> {
  const [small, large] = [await bench.startProduct(), await bench.startProduct()];
  const addImport = bench.report.table("Importing", ["Messages", "Seconds", "Most MB"]);
  for (const [server, count] of [
    [small, FEW_MESSAGES],
    [large, messages],
  ] as const) {
    const [seconds = 0, megabytes = 0] = await importInto(bench, server, count);
    addImport([whole(count), seconds.toFixed(1), whole(megabytes)]);
  }

  const title = `With ${whole(messages)} messages`;
  const addRow = bench.report.costs(title, ["Call"], `With ${whole(FEW_MESSAGES)}`);
  for (const [operation, query] of [
    [searchMessages, "the"],
    [searchMessages, "the and"],
    [searchMessages, "the from:Ada after:2026-01-01"],
    [listThreads, undefined],
  ] as const) {
    const on = (server: Product): Side => ({
      next: () =>
        server
          .client("REST")
          .exchange(operation, { project_key, ...(query && { query }) }, ({ result }) =>
            assert.equal(result.length, PAGE),
          ),
    });
    addRow([query ?? "threads"], await compareWarm(bench, on(large), on(small)), atMost(1.5));
  }
  await Promise.all([small.stop(), large.stop()]);
}

async function workspaceOf(bench: Bench, projects: number): Promise<Side> {
  const server = await bench.startProduct();
  const client = server.client("REST");
  for (let at = 0; at < projects; at++) {
    await server.createProject(`p${at}`, ["Ada"]);
    const messages = Array.from({ length: MESSAGES_OF_A_PROJECT }, () => ({
      to: ["Ada"],
      subject: "The decision",
      body_md: bench.prose.text(bench.random, SMALL),
    }));
    await client.call(sendMessageBatch, { project_key: `p${at}`, sender_name: "Ada", messages });
    await server.settle(`p${at}`);
  }
  return {
    next: () =>
      client.exchange(searchWorkspace, { query: "decisions" }, ({ result }) =>
        assert.equal(result.length, PAGE),
      ),
  };
}

async function withManyProjects(bench: Bench, projects: number): Promise<void> {
  const [few, many] = [await workspaceOf(bench, FEW_PROJECTS), await workspaceOf(bench, projects)];
  bench.report.costs(`With ${whole(projects)} projects`, ["Call"], `With ${FEW_PROJECTS}`)(
    ["workspace search"],
    await compareWarm(bench, many, few),
    atMost(2),
  );
}
