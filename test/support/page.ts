import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { type BrowserKind, launchBrowser, noBrowser, pathOf, signedIn } from "./browser.ts";
import type { TestServer } from "./server.ts";
import { sharedServer } from "./shared-server.ts";

/** Only a failing test waits this long. */
export const PATIENCE = { timeout: 45_000 };
export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };

let browser: Browser;
let workspaces = 0;
export let server: TestServer;

/** Tests in a browser. With none on PATH they are skipped, and the run says so. */
export function describeInBrowser(
  name: string,
  tests: () => void | Promise<void>,
  kind: BrowserKind = "chromium",
): void {
  if (!pathOf(kind)) {
    // Not the console, which the run hides unless a test fails.
    process.stderr.write(`SKIPPED the browser tests of ${name}: ${noBrowser(kind)}.\n`);
  }
  describe.skipIf(!pathOf(kind))(name, () => {
    beforeAll(async () => {
      browser = await launchBrowser(kind);
    });
    afterAll(() => browser?.close());
    return tests();
  });
}

/** The same, with the shared server. */
export function describePage(name: string, tests: () => void, kind?: BrowserKind): void {
  describeInBrowser(
    name,
    async () => {
      server = await sharedServer();
      tests();
    },
    kind,
  );
}

/** A tab with nothing stored. Its test fails if it throws, breaks its policy or calls another host. */
export async function newTab(origin: string, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(PATIENCE.timeout);
  const page = await context.newPage();
  const faults: string[] = [];
  const requests: { method: string; url: string }[] = [];
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("request", (request) => {
    requests.push({ method: request.method(), url: request.url() });
    if (new URL(request.url()).origin !== origin) faults.push(`Asked for ${request.url()}`);
  });
  await page.exposeFunction("reportFault", (fault: string) => faults.push(fault));
  await page.addInitScript(
    `addEventListener("securitypolicyviolation", (event) => reportFault("Broke " + event.violatedDirective))`,
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return { page, requests, faults };
}

/** A workspace of the test's own, with no project yet. */
export async function emptyWorkspace() {
  const connect = (token: string) => new AgentMail({ url: server.url, token, project: "shop" });
  const { token } = await connect(server.rootToken).call("create_key", {
    name: "admin",
    role: "admin",
    workspace: `test-${++workspaces}`,
  });
  return {
    token,
    api: connect(token),
    connect,
    /** Opens a view, such as `p/shop/mail`, with the key already stored. */
    async open(
      view: string,
      { key = token, ...options }: BrowserContextOptions & { key?: string } = {},
    ) {
      const tab = await newTab(server.url, { storageState: signedIn(server.url, key), ...options });
      await visit(tab.page, view);
      return tab;
    },
  };
}

/** The project `shop`, with the agents Ada and Bo. */
export async function shop() {
  const workspace = await emptyWorkspace();
  const { api } = workspace;
  const join = (name: string, task_description = `What ${name} does`) =>
    api.call("register_agent", { name, program: "test", model: "none", task_description });
  const send = (subject: string, more: object = {}) =>
    api.call("send_message", { sender_name: "Ada", to: ["Bo"], subject, body_md: "Hi", ...more });
  const reserve = (agent_name: string, paths: string[]) =>
    api.call("file_reservation_paths", { agent_name, paths });

  await api.call("ensure_project", { human_key: "shop" });
  for (const name of ["Ada", "Bo"]) await join(name);
  return {
    ...workspace,
    join,
    send,
    reserve,
    /** Keeps an agent in line for a path until it is granted, or the test ends. */
    async waitInLine(agent_name: string, path: string): Promise<void> {
      const leaving = new AbortController();
      onTestFinished(() => leaving.abort());
      async function keepAsking(): Promise<void> {
        const args = { agent_name, paths: [path], wait_seconds: 50 };
        const { code } = await api.call("file_reservation_paths", args, leaving);
        if (code) await keepAsking();
      }
      keepAsking().catch((error) => expect(leaving.signal.aborted, error).toBe(true));
      await expect
        .poll(async () => (await api.call("list_reservation_waits", {})).result, PATIENCE)
        .toContainEqual(expect.objectContaining({ agent: agent_name }));
    },
    async killTask(subject: string): Promise<void> {
      await send(subject, { to: ["queue:build"], max_attempts: 1 });
      const { task } = await api.call("claim_task", { agent_name: "Bo", queue: "build" });
      const claim_id = String(task?.claim_id);
      await api.call("finish_task", { agent_name: "Bo", claim_id, error: "Out of disk" });
    },
  };
}

export async function visit(page: Page, view: string): Promise<void> {
  await page.goto(`${server.url}/#/${view}`);
}

export function card(page: Page, name: string): Locator {
  return page.getByRole("region", { name, exact: true });
}

export function button(within: Page | Locator, name: string): Locator {
  return within.getByRole("button", { name, exact: true });
}

/** Waits until the element's text has every one of these, with white space made single. */
export async function shows(element: Locator, ...texts: (string | RegExp)[]): Promise<void> {
  const read = async () => (await element.allInnerTexts()).join(" ").replace(/\s+/g, " ");
  for (const text of texts) await expect.poll(read, PATIENCE).toMatch(text);
}

export function isLive(page: Page): Promise<void> {
  return shows(page.locator(".toolbar").getByRole("status"), "Live");
}

/** Waits until the view with this title has loaded all its parts. */
export async function isOn(page: Page, title: string): Promise<void> {
  await page.getByRole("heading", { level: 1, name: title, exact: true }).waitFor();
  await expect.poll(() => page.getByRole("status", { name: "Loading" }).count(), PATIENCE).toBe(0);
}

/** Waits until a tab has made no request for a second. */
export async function untilQuiet(requests: unknown[]): Promise<void> {
  let before = -1;
  function isQuiet(): boolean {
    const last = before;
    before = requests.length;
    return last === before;
  }
  await expect.poll(isQuiet, { ...PATIENCE, interval: 1000 }).toBe(true);
}
