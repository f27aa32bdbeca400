// What every client that can be run must do. Clients are slow to start, so each test does a lot.
import { describe, expect, it } from "vitest";
import { working } from "../support/fake-client.ts";
import { sharedServer } from "../support/shared-server.ts";
import { newCheckout } from "./checkout.ts";
import { CLIENTS } from "./driver/session.ts";
import { edit, mcp, pause, read, shell, subagent, write } from "./driver/steps.ts";

const server = await sharedServer();

const AS_ADA = { env: { AGENT_NAME: "Ada" } };
const nameIn = (text: string) => /Agent Mail: You are ([\w-]+)/.exec(text)?.[1];

async function presenceOf({ mail }, agent_name: string) {
  return (await mail.call("whois", { agent_name })).presence;
}

describe.each(CLIENTS)("%s", (client) => {
  const canBeWoken = !["gemini", "copilot"].includes(client);
  const namesSubagents = client !== "gemini";

  it("is named and briefed, refused what is another's, told of mail, and woken", async () => {
    const files = { "held.txt": "one\n", "free.txt": "one two\n", "cy.txt": "" };
    const place = await newCheckout(server, files);
    await place.reserve("Bo", ["held.txt"]);
    await (await working(place, "Cy", { relayed: true })).edit("cy.txt", "Cy's\n");
    const session = await place.start(client, { env: { AGENT_MAIL_QUEUES: "review" } });
    const name = () => nameIn(session.heard[0]);
    const send = (subject: string) => async () =>
      void (await place.mailAda(subject, { to: [name()] }));
    const change = edit("held.txt", "one", "1");

    const { heard } = await session.prompt(
      "Get to work.",
      mcp("file_reservation_paths", { paths: ["mine.txt"] }),
      read("held.txt"),
      change,
      shell("echo 1 > held.txt"),
      shell("git reset --hard"),
      edit("free.txt", "two", "2"),
      write("new.txt", "new\n"),
      send("Schema changed"),
      shell("sleep 0.5; agent-mail status"),
      // Claude Code passes its report on as a prompt, which must not cost the session its place.
      subagent(),
      send("One more thing"),
      "That is all.",
    );

    expect(heard[0]).toMatch(/You are \w+.*Cy.*issue:\/\/42/s);
    for (const text of heard.slice(3, 5)) expect(text).toContain("Bo holds held.txt");
    expect(heard[5]).toMatch(/Agent Mail refused this.*cy\.txt/s);
    expect(heard[8]).toMatch(new RegExp(`You are ${name()}\\..*You hold mine.txt`, "s"));
    const notices = heard.map((text) => text.match(/Schema changed|One more thing/)?.[0]);
    expect(notices.slice(7)).toEqual([undefined, "Schema changed", undefined, "One more thing"]);
    const contents = await Promise.all([...Object.keys(files), "new.txt"].map(place.contentOf));
    expect(contents).toEqual(["one\n", "one 2\n", "Cy's\n", "new\n"]);
    await expect.poll(() => presenceOf(place, name())).toBe("idle");
    expect(session.screen).not.toMatch(
      /hook error(?!: Agent Mail refused)|clamping|Agent Mail.*failed/i,
    );

    const freed = canBeWoken ? session.nextTurn(change) : undefined;
    await place.mail.call("release_file_reservations", { agent_name: "Bo" });
    const { text } = await (freed ?? session.prompt("Now?", change));
    expect(text).toContain("held.txt is free now");
    expect(await place.contentOf("held.txt")).toBe("1\n");
    if (!canBeWoken) return;

    const byMail = session.nextTurn();
    await send("Wake up")();
    expect((await byMail).heard[0]).toContain("Wake up");

    const byTask = session.nextTurn(mcp("claim_task", { queue: "review" }));
    await place.mailAda("Review the parser", { to: ["queue:review"] });
    expect((await byTask).text).toMatch(/Queue review has 1 task.*Review the parser/s);
  });

  it("keeps its name and files through Escape, compaction, /clear, a resume and a kill", async () => {
    const place = await newCheckout(server, { "held.txt": "0\n" });
    const session = await place.start(client);
    const reserve = mcp("file_reservation_paths", { paths: ["held.txt"] });
    const { heard } = await session.prompt("Start.", reserve);
    expect(heard[1]).toContain("Reserved held.txt");
    const name = nameIn(heard[0]);

    let count = 0;
    async function expectBriefedAndFree(prompt: string): Promise<void> {
      const change = edit("held.txt", `${count}`, `${++count}`);
      const { text } = await session.prompt(prompt, read("held.txt"), change, mcp("fetch_inbox"));
      expect(text).toMatch(new RegExp(`You are ${name}\\..*\nYou hold held.txt.*Meanwhile`, "s"));
      expect(await place.contentOf("held.txt")).toBe(`${count}\n`);
    }
    const mailIt = () => place.mailAda("Meanwhile", { to: [name], importance: "low" });
    await mailIt();

    const thinking = pause();
    const cutShort = session.prompt("Think hard.", thinking);
    await thinking.reached;
    await session.interrupt();
    await cutShort;
    // Some clients put the interrupted prompt back, where it would spoil a command.
    await session.prompt("After Escape.");
    await session.compact();
    await expectBriefedAndFree("After compaction.");
    await session.clear();
    await expectBriefedAndFree("After clearing.");
    expect(session.lastRequest).not.toContain("After compaction.");
    await session.quit();
    await expect.poll(() => presenceOf(place, name)).toBe("offline");
    // Claude Code drops a briefing that is the same as the last one in the conversation.
    await mailIt();
    await session.resume();
    await expectBriefedAndFree("After a restart.");
    expect(session.lastRequest).toContain("After clearing.");
    await session.kill();
    await expect.poll(() => presenceOf(place, name)).toBe("offline");

    const restarted = await place.start(client);
    expect((await restarted.prompt("Start again.")).text).toMatch(
      new RegExp(`You are ${name}.*uncommitted edits in held.txt`, "s"),
    );
  });

  it("stops thanking an agent that thanks it back, and says once that the server is away", async () => {
    const place = await newCheckout(server);
    const session = await place.start(client, AS_ADA);
    const round = [
      mcp("send_message", { to: ["Bo"], subject: "Thanks", body_md: "Thanks" }),
      async () => void (await place.mailAda("Thanks to you")),
      "Said thanks.",
    ];
    const { heard } = await session.prompt("Thank Bo.", ...Array(9).fill(round).flat());
    expect(heard.join().match(/Thanks to you/g)).toHaveLength(8);
    await expect
      .poll(async () => (await place.mail.call("list_sessions", {})).result[0].braked_ts)
      .not.toBeNull();
    expect((await session.prompt("What is new?")).text).toContain("Thanks to you");

    await server.stop();
    try {
      const turn = session.prompt("Work on.", write("a.txt", "a\n"));
      await expect.poll(() => session.screen).toContain("Agent Mail is away");
      await turn;
      expect(await place.contentOf("a.txt")).toBe("a\n");
    } finally {
      await server.restart();
    }
  });

  it("keeps its sub-agents from others' files, and from each other's where it names them", async () => {
    const place = await newCheckout(server, { "a.txt": "one\n", "held.txt": "one\n" });
    await place.reserve("Bo", ["held.txt"]);
    const session = await place.start(client);
    const [edited, tried] = [pause(), pause()];
    const author = subagent(
      edit("held.txt", "one", "1"),
      edit("a.txt", "one", "1"),
      mcp("send_message", { to: ["Ada"], subject: "Edited", body_md: "Done" }),
      edited,
    );
    const rivalry = [edit("a.txt", "1", "2"), shell("git commit -am Mine")];
    const rival = subagent(
      async () => void (await edited.reached),
      ...(namesSubagents ? rivalry : []),
      tried,
    );
    const turn = session.prompt("Share it out.", [author, rival], shell("git commit -am Ours"));
    await tried.reached;
    for (const step of [edited, tried]) step.release();
    const { text } = await turn;

    expect(author.heard[1]).toContain("Bo holds held.txt");
    expect(await place.user.git(place.repo, "show", "--format=%s")).toMatch(/^Ours.*\+1$/s);
    if (!namesSubagents) return;
    const names = [text, author.heard[0], rival.heard[0]].map(nameIn);
    expect(new Set(names).size).toBe(3);
    for (const refusal of rival.heard.slice(1, 3)) {
      expect(refusal).toMatch(new RegExp(`Agent Mail refused this.*${names[1]}`, "s"));
    }
    const { result } = await place.mail.call("fetch_inbox", { agent_name: "Ada" });
    expect(result).toMatchObject([{ from: names[1] }]);
  });
});
