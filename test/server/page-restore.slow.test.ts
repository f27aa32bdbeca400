import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { signedIn } from "../support/browser.ts";
import { card, describeInBrowser, isLive, newTab, PATIENCE, shows } from "../support/page.ts";
import { ownServer } from "../support/shared-server.ts";
import { team } from "../support/team.ts";

describeInBrowser("an older backup restored under a live page and stream", async () => {
  const server = await ownServer();

  /** A project with the mail "Kept", a page on it, and a stream of Ada's mail. */
  async function watched() {
    const project = await team(server);
    await project.send({ subject: "Kept" });
    const { slug } = await project.mail.call("project_status", {});
    const { page } = await newTab(server.url, {
      storageState: signedIn(server.url, server.rootToken),
    });
    await page.goto(`${server.url}/#/p/${slug}`);
    await isLive(page);
    const stop = new AbortController();
    const [subjects, statuses]: string[][] = [[], []];
    const reading = (async () => {
      const onStatus = (status: string) => statuses.push(status);
      for await (const event of project.mail.events({
        agent: "Ada",
        signal: stop.signal,
        onStatus,
      })) {
        if (event.type === "message.sent") subjects.push(event.subject);
      }
    })();
    onTestFinished(() => {
      stop.abort();
      return reading;
    });
    await expect.poll(() => statuses, PATIENCE).toEqual(["open"]);

    async function sendWhatWillBeLost(): Promise<void> {
      await project.send({ subject: "Lost" });
      await expect.poll(() => subjects, PATIENCE).toEqual(["Lost"]);
      await shows(card(page, "Activity"), "Lost");
    }
    /** Three messages, so that the log grows past where the readers were. */
    async function expectToResume(): Promise<void> {
      for (const subject of ["New 1", "New 2", "New 3"]) await project.send({ subject });
      await expect.poll(() => subjects, PATIENCE).toEqual(["Lost", "New 1", "New 2", "New 3"]);
      expect(statuses).toContain("restored");
      await shows(card(page, "Activity"), /^(?!.*Lost).*New 3.*New 2.*New 1.*Kept/);
      await isLive(page);
    }
    return { ...project, slug, page, sendWhatWillBeLost, expectToResume };
  }

  it("is noticed when the project is deleted and restored", async () => {
    const { json, user, slug, page, sendWhatWillBeLost, expectToResume } = await watched();
    const asAdmin = { env: { AGENT_MAIL_TOKEN: server.rootToken } };
    const folder = join(user.home, "backup");
    await json(["export", folder], asAdmin);
    await sendWhatWillBeLost();
    const root = new AgentMail({ url: server.url, token: server.rootToken });
    await root.call("delete_project", { project_key: slug });
    await shows(page.getByRole("main"), "The project was deleted");
    await json(["restore", folder], asAdmin);

    await expectToResume();
  });

  it("is noticed when the whole data folder is replaced", async () => {
    const { user, sendWhatWillBeLost, expectToResume } = await watched();
    const copy = join(user.home, "data");
    await server.stop();
    await cp(server.dataDir, copy, { recursive: true });
    await server.restart();
    await sendWhatWillBeLost();
    await server.stop();
    await rm(server.dataDir, { recursive: true });
    await cp(copy, server.dataDir, { recursive: true });
    await server.restart();

    await expectToResume();
  });
});
