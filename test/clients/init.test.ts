import { describe, expect, it } from "vitest";
import { sharedServer } from "../support/shared-server.ts";
import { newCheckout } from "./checkout.ts";
import { CLIENTS } from "./driver/session.ts";
import { edit, mcp, pause, read, shell, subagent, write } from "./driver/steps.ts";

const server = await sharedServer();

const AS_ADA = { env: { AGENT_NAME: "Ada" } };
const INBOX = mcp("fetch_inbox", { agent_name: "Ada" });

describe.each(CLIENTS)("after init, %s", (client) => {
  it("has the instructions and the tools, and edits all but what another agent holds", async () => {
    const files = { "held.txt": "one\n", "free.txt": "one two\n", "old.txt": "old\n" };
    const { start, reserve, contentOf } = await newCheckout(server, files);
    await reserve("Bo", ["held.txt"]);
    const session = await start(client, AS_ADA);

    const { heard } = await session.prompt(
      "Get to work.",
      mcp("file_reservation_paths", { agent_name: "Ada", paths: ["mine.txt"] }),
      edit("held.txt", "one", "1"),
      edit("free.txt", "two", "2"),
      read("old.txt"),
      write("old.txt", "new\n"),
      shell("agent-mail --version > version.txt"),
    );

    expect(session.lastRequest).toContain("Agent Mail");
    expect(heard).toHaveLength(7);
    expect(heard[0]).toContain("Get to work.");
    expect(heard[1]).toContain("mine.txt");
    expect(heard[2]).toMatch(/\bBo\b.*refactor/s);
    expect(await contentOf("held.txt")).toBe("one\n");
    expect(await contentOf("free.txt")).toBe("one 2\n");
    expect(await contentOf("old.txt")).toBe("new\n");
    expect(await contentOf("version.txt")).toMatch(/\d+\.\d+/);
  });

  it("tells of mail once, after a tool call or with another turn", async () => {
    const { start, mailAda } = await newCheckout(server);
    const session = await start(client, AS_ADA);
    const send = (subject: string) => async () => void (await mailAda(subject));

    const { heard } = await session.prompt(
      "Get to work.",
      send("Schema changed"),
      shell("sleep 0.5"),
      shell("true"),
      send("One more thing"),
      "That is all.",
    );

    const notices = heard.map((text) => text.match(/Schema changed|One more thing/)?.[0]);
    expect(notices).toEqual([undefined, "Schema changed", undefined, "One more thing"]);
  });

  it("holds back a sub-agent's edit too", async () => {
    const { start, reserve, contentOf } = await newCheckout(server, { "held.txt": "one\n" });
    await reserve("Bo", ["held.txt"]);
    const session = await start(client, AS_ADA);
    const editor = subagent(edit("held.txt", "one", "1"));
    const writer = subagent(write("new.txt", "new\n"));

    const { heard } = await session.prompt("Share the work out.", [editor, writer]);

    expect(editor.heard[1]).toMatch(/\bBo\b.*refactor/s);
    expect(heard[1]).toContain(editor.report);
    expect(await contentOf("held.txt")).toBe("one\n");
    expect(await contentOf("new.txt")).toBe("new\n");
  });

  it("stays connected through Escape, compaction, /clear, a restart and a kill", async () => {
    const { start, mailAda } = await newCheckout(server);
    await mailAda("Still here");
    const session = await start(client, AS_ADA);
    async function expectConnected(prompt: string): Promise<void> {
      expect((await session.prompt(prompt, INBOX)).heard[1]).toContain("Still here");
    }
    async function cutShort(how: () => Promise<void>): Promise<void> {
      const thinking = pause();
      const turn = session.prompt("Think hard.", thinking);
      await thinking.reached;
      await how();
      await turn;
    }

    await expectConnected("First prompt.");
    await cutShort(() => session.interrupt());
    await expectConnected("After Escape.");

    await session.compact();
    await expectConnected("After compaction.");
    expect(session.lastRequest).toContain("The work so far");

    await session.clear();
    await expectConnected("After clearing.");
    expect(session.lastRequest).not.toContain("After compaction.");

    await session.quit();
    await session.resume();
    await expectConnected("After a restart.");
    expect(session.lastRequest).toContain("After clearing.");

    await cutShort(() => session.kill());
    await session.resume();
    await expectConnected("After a kill.");
  });

  it("tells a headless run of mail, and lets it end", async () => {
    const { start, mailAda } = await newCheckout(server);
    await mailAda("Schema changed");
    const session = await start(client, { ...AS_ADA, headless: true });

    expect((await session.prompt("First run.")).text).toContain("Schema changed");
    expect((await session.prompt("Second run.", INBOX)).heard[1]).toContain("Schema changed");
    expect(session.lastRequest).toContain("First run.");
  });

  it.skipIf(client === "gemini")("is woken by mail when idle", async () => {
    const { start, mailAda } = await newCheckout(server);
    const session = await start(client, AS_ADA);
    await session.prompt("Get to work.");

    const woken = session.nextTurn();
    await mailAda("Wake up");

    expect((await woken).heard[0]).toContain("Wake up");
  });
});
