// What the overseer page costs to load, to open on much mail, and to keep open on a busy project.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import type { Page, Response } from "playwright-core";
import { reservePaths } from "../../../contract/reservations.ts";
import { launchBrowser, noBrowser, pathOf, signedIn } from "../../support/browser.ts";
import type { Bench } from "../bench.ts";
import { runRound, type Side } from "../measure.ts";
import { AGENTS, type Project } from "../project.ts";
import { atMost, whole } from "../report.ts";

const FEW_MESSAGES = 100;
const FLOOD_STEP_MS = 200;
const SHOWS_MAIL = new RegExp(`(${AGENTS.join("|")})( to |, )`);
const VIEWS = { overview: "", mail: "/mail", activity: "/activity" };

/** Matches once the view has its title, all of its parts and its socket, or has failed. */
const OPEN_VIEW = "main:has(h1):has(.toolbar .presence.active):not(:has(.loading)), [role=alert]";

export async function run(bench: Bench): Promise<void> {
  if (!pathOf("chromium")) return console.log(`\nSkipped: ${noBrowser("chromium")}.`);
  const shrink = bench.quick ? 10 : 1;
  const server = await bench.startProduct();
  const small = await bench.createProject(server, "small");
  const large = await bench.createProject(server, "large");
  await small.fill(FEW_MESSAGES);
  await large.fill(100_000 / shrink);

  const browser = await launchBrowser();
  try {
    const page = await browser.newPage({ storageState: signedIn(server.url, server.rootToken) });
    await firstLoad(bench, page, large);
    const title = `Opening on ${whole(100_000 / shrink)} messages`;
    const addRow = bench.report.costs(title, ["View"], `With ${FEW_MESSAGES}`);
    for (const [name, view] of Object.entries(VIEWS)) {
      const sides = [openings(page, large, view), openings(page, small, view)] as const;
      addRow([name], await bench.compare(...sides, { clients: 1 }), atMost(1.5));
    }
    await whileBusy(bench, page, large, shrink);
  } finally {
    await browser.close();
  }
}

let loads = 0;

async function open(page: Page, { server, key }: Project, view: string): Promise<void> {
  // A new query makes the browser load the page afresh.
  await page.goto(`${server.url}/?${++loads}#/p/${key}${view}`, { waitUntil: "commit" });
  // Playwright's own waits look less and less often, which would round the time up.
  await page.evaluate(`new Promise((resolve) => {
    const look = () => document.querySelector("${OPEN_VIEW}") && resolve();
    new MutationObserver(look).observe(document, { subtree: true, childList: true, attributes: true });
    look();
  })`);
}

function openings(page: Page, project: Project, view: string): Side {
  return {
    next: () => async () => {
      await open(page, project, view);
      const text = await page.evaluate<string>(`document.querySelector("main").textContent`);
      return () => assert.match(text, SHOWS_MAIL);
    },
  };
}

async function firstLoad(bench: Bench, page: Page, project: Project): Promise<void> {
  const responses = new Map<string, Response>();
  const keep = (response: Response) => response.ok() && responses.set(response.url(), response);
  page.on("response", keep);
  await open(page, project, VIEWS.overview);
  page.off("response", keep);

  const bytes = { files: 0, data: 0 };
  for (const [url, response] of responses) {
    bytes[url.includes("/v1/") ? "data" : "files"] += gzipSync(await response.body()).length;
  }
  const total = bytes.files + bytes.data;
  bench.report.table("First load, gzipped", ["Requests", "Files, KB", "Data, KB", "Total, KB"])(
    [responses.size, ...[bytes.files, bytes.data, total].map((size) => (size / 1000).toFixed(1))],
    { target: "< 100", met: total < 100_000 },
  );
}

async function whileBusy(
  bench: Bench,
  page: Page,
  project: Project,
  shrink: number,
): Promise<void> {
  const [agents, held] = [2000 / shrink, 5000 / shrink];
  await project.server.createProject(
    project.key,
    Array.from({ length: agents }, (_, at) => `Extra${at}`),
  );
  for (let count = 0; count < held; count += 100) {
    const paths = Array.from({ length: 100 }, () => project.newFile());
    const input = { project_key: project.key, agent_name: AGENTS[0], paths };
    assert.equal(
      (await project.server.client("REST").call(reservePaths, input)).granted.length,
      100,
    );
  }
  await project.settle();

  const addRow = bench.report.table(
    `Open on a flood of events, with ${whole(agents)} agents and ${whole(held)} reservations`,
    ["View", "Events/s", "Requests/s", "Longest stall, ms"],
  );
  for (const [name, view] of Object.entries({ ...VIEWS, reservations: "/reservations" })) {
    await open(page, project, view);
    await page.evaluate(`window.stallMs = 0; new PerformanceObserver((tasks) => {
      stallMs = Math.max(stallMs, ...tasks.getEntries().map((task) => task.duration));
    }).observe({ type: "longtask" })`);
    let requests = 0;
    const count = () => ++requests;
    page.on("request", count);
    const { events, seconds } = await flood(project, 10_000 / shrink);
    page.off("request", count);
    const stallMs = await page.evaluate<number>("stallMs");
    addRow(
      [
        name,
        whole(events / seconds),
        (requests / seconds).toFixed(1),
        stallMs ? whole(stallMs) : "< 50",
      ],
      {
        target: "stall < 500",
        met: stallMs < 500,
      },
    );
  }
}

/** Each step sends a batch of mail, and reserves and releases a file. */
async function flood(
  project: Project,
  forMs: number,
): Promise<{ events: number; seconds: number }> {
  const [batches, reservations] = [project.batches("REST"), project.reservations("REST")];
  const startMs = performance.now();
  let events = 0;
  while (performance.now() - startMs < forMs) {
    const step = [batches, reservations].map(({ next }) => runRound({ next }, 1, 1));
    await Promise.all([...step, sleep(FLOOD_STEP_MS)]);
    events += (batches.units ?? 1) + 2;
  }
  return { events, seconds: (performance.now() - startMs) / 1000 };
}
