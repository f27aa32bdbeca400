import { describe, expect, it } from "vitest";
import { sharedServer } from "../support/shared-server.ts";
import { newCheckout } from "./checkout.ts";
import { CLIENTS } from "./driver/session.ts";
import { edit, mcp, pause, read, shell, subagent, write } from "./driver/steps.ts";

const server = await sharedServer();

const nameIn = (text: string) => /Agent Mail: You are ([\w-]+)/.exec(text)?.[1];

async function presenceOf({ mail }, agent_name: string) {
  return (await mail.call("whois", { agent_name })).presence;
}

describe.each(CLIENTS)("a session of %s", (client) => {
  it("is briefed, and keeps its name and files through compaction, /clear, a resume and a kill", async () => {
    const place = await newCheckout(server, { "held.txt": "0\n" });
    const session = await place.start(client);
    const first = await session.prompt(
      "Start.",
      mcp("file_reservation_paths", { paths: ["held.txt"] }),
    );
    const name = nameIn(first.heard[0]);
    expect(await presenceOf(place, name)).toBe("idle");

    let count = 0;
    async function expectBriefedAndFree(): Promise<void> {
      const { text } = await session.prompt(
        "Go on.",
        read("held.txt"),
        edit("held.txt", `${count}`, `${++count}`),
      );
      expect(text).toMatch(new RegExp(`You are ${name}\\..*\nYou hold held.txt.`));
      expect(await place.contentOf("held.txt")).toBe(`${count}\n`);
    }
    await session.compact();
    await expectBriefedAndFree();
    await session.clear();
    await expectBriefedAndFree();
    await session.quit();
    await expect.poll(() => presenceOf(place, name)).toBe("offline");
    // Claude Code drops a briefing that is the same as the last one in the conversation.
    await place.mailAda("Meanwhile", { to: [name] });
    await session.resume();
    await expectBriefedAndFree();
    await session.kill();
    await expect.poll(() => presenceOf(place, name)).toBe("offline");

    const restarted = await place.start(client);
    expect((await restarted.prompt("Start again.")).text).toMatch(
      new RegExp(`You are ${name}.*uncommitted edits in held.txt`, "s"),
    );
  });

  it("is refused a reserved file however it asks, and then told that it is free", async () => {
    const place = await newCheckout(server, { "held.txt": "one\n" });
    await place.reserve("Bo", ["held.txt"]);
    const session = await place.start(client);
    const change = edit("held.txt", "one", "1");
    const { heard } = await session.prompt(
      "Go.",
      read("held.txt"),
      change,
      change,
      shell("echo 1 > held.txt"),
      // Claude Code passes its report on as a prompt, which must not cost the session its turn.
      subagent(),
    );
    for (const text of heard.slice(2, 5)) expect(text).toContain("Bo holds held.txt");
    expect(await place.contentOf("held.txt")).toBe("one\n");
    expect((await place.mail.call("fetch_inbox", { agent_name: "Bo" })).result).toHaveLength(1);

    const woken = client === "gemini" ? undefined : session.nextTurn(change);
    await place.mail.call("release_file_reservations", { agent_name: "Bo" });
    expect((await (woken ?? session.prompt("Now?", change))).heard[0]).toContain(
      "held.txt is free now",
    );
    expect(await place.contentOf("held.txt")).toBe("1\n");
  });

  it("stops thanking an agent that thanks it back", async () => {
    const place = await newCheckout(server);
    const session = await place.start(client, { env: { AGENT_NAME: "Ada" } });
    const round = [
      mcp("send_message", { to: ["Bo"], subject: "Thanks", body_md: "Thanks" }),
      async () => void (await place.mailAda("Thanks to you")),
      "Said thanks.",
    ];
    const { heard } = await session.prompt("Thank Bo.", ...Array(9).fill(round).flat());
    expect(heard.join().match(/Thanks to you/g)).toHaveLength(8);
    expect(session.screen).not.toContain("hook error");
    await expect
      .poll(async () => (await place.mail.call("list_sessions", {})).result[0].braked_ts)
      .not.toBeNull();
    expect((await session.prompt("What is new?")).text).toContain("Thanks to you");
  });

  it.skipIf(client === "gemini")("is woken for a task of a queue that it serves", async () => {
    const place = await newCheckout(server);
    const env = { AGENT_NAME: "Ada", AGENT_MAIL_QUEUES: "review" };
    const session = await place.start(client, { env });
    await session.prompt("Wait for work.");
    const woken = session.nextTurn(mcp("claim_task", { queue: "review" }), (claim) =>
      mcp("finish_task", { claim_id: /t\d+-\d+/.exec(claim)?.[0], body_md: "Looks right" }),
    );
    await place.mailAda("Review the parser", { to: ["queue:review"] });

    const { heard } = await woken;
    expect(heard[0]).toContain("Queue review has 1 task");
    expect(heard[1]).toContain("Review the parser");
    const { result } = await place.mail.call("fetch_inbox", { agent_name: "Bo" });
    expect(result).toMatchObject([{ from: "Ada" }]);
  });

  it("works on the files that the first release's init wrote", async () => {
    const place = await newCheckout(
      server,
      { "held.txt": "one\n", "mine.txt": "one\n" },
      { released: true },
    );
    await place.reserve("Bo", ["held.txt"]);
    const session = await place.start(client);
    const { heard } = await session.prompt(
      "Register as Backend.",
      mcp("register_agent", { name: "Backend", program: client, model: "scripted" }),
      mcp("file_reservation_paths", { agent_name: "Backend", paths: ["mine.txt"] }),
      async () => void (await place.mailAda("For the back end", { to: ["Backend"] })),
      edit("mine.txt", "one", "1"),
      edit("held.txt", "one", "1"),
    );
    expect(heard[3]).toContain("For the back end");
    expect(heard[4]).toContain("Bo holds held.txt");
    expect(await place.contentOf("mine.txt")).toBe("1\n");
  });

  it.skipIf(client === "gemini")(
    "keeps its sub-agents from each other's files, at commit too",
    async () => {
      const place = await newCheckout(server, { "a.txt": "one\n" });
      const session = await place.start(client);
      const [edited, tried] = [pause(), pause()];
      const author = subagent(
        edit("a.txt", "one", "1"),
        mcp("send_message", { to: ["Bo"], subject: "Edited", body_md: "" }),
        edited,
      );
      const rival = subagent(
        async () => void (await edited.reached),
        edit("a.txt", "1", "2"),
        shell("git commit -am Mine"),
        tried,
      );
      const turn = session.prompt("Share it out.", [author, rival], shell("git commit -am Ours"));
      await tried.reached;
      for (const step of [edited, tried]) step.release();
      const { text } = await turn;

      const names = [text, author.heard[0], rival.heard[0]].map(nameIn);
      expect(new Set(names).size).toBe(3);
      expect(rival.heard[1]).toContain(`${names[1]} (working) has uncommitted changes in a.txt`);
      expect(rival.heard[2]).toContain("would commit another agent's uncommitted edits");
      expect((await place.mail.call("fetch_inbox", { agent_name: "Bo" })).result).toMatchObject([
        { from: names[1] },
      ]);
      expect(await place.user.git(place.repo, "show", "--format=%s")).toMatch(/^Ours.*\+1$/s);
    },
  );
});

it.each([
  ["in GitHub Actions", false, { GITHUB_SHA: "0" }],
  ["by a setting, under the first release's files", true, {}],
])("Gemini CLI's hooks keep their key when it withholds secrets %s", async (_, released, env) => {
  const place = await newCheckout(server, {}, { released });
  const settings = JSON.parse(await place.contentOf(".gemini/settings.json"));
  settings.security ??= { environmentVariableRedaction: { enabled: true } };
  await place.write({ ".gemini/settings.json": JSON.stringify(settings) });
  await place.mailAda("Hello");
  const session = await place.start("gemini", { env: { AGENT_NAME: "Ada", ...env } });
  expect((await session.prompt("Go.", write("a.txt", "a"))).text).toContain("Hello");
});
