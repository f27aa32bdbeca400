import { countTokens } from "gpt-tokenizer";
import { expect, it } from "vitest";
import { SESSION_HEADER } from "../../contract/sockets.ts";
import { advanceSeconds, profile, projectWith, range, stopClock } from "../support/api.ts";
import { ask, BRIEF, briefly, idsIn } from "../support/brief.ts";

const NOUNS = ["Lake", "Castle", "Falcon", "Stone", "Harbor", "Willow"];

function tokensIn(...answers) {
  return answers.reduce((sum, text) => sum + countTokens(text), 0);
}

it("reserves, sends, fetches, replies and releases in 160 tokens", async () => {
  stopClock();
  const project = await projectWith("BlueLake", "GreenCastle");
  const [blue, green] = [briefly(project, "BlueLake"), briefly(project, "GreenCastle")];
  const answers = [
    await blue("file_reservation_paths", { paths: ["src/api/*.py", "src/routes/*.py"] }),
    await blue("send_message", {
      to: ["GreenCastle"],
      subject: "API design question",
      body_md: "Should we use REST or GraphQL for the new endpoint?",
    }),
    await green("fetch_inbox", { include_bodies: true }),
    await green("reply_message", { message_id: 1, body_md: "I agree, let's use GraphQL." }),
    await blue("release_file_reservations"),
  ];

  expect(answers).toEqual([
    "Reserved src/api/*.py, src/routes/*.py for 60 min.",
    "Sent #1 to GreenCastle.",
    '#1 from BlueLake, unread: "API design question"\n> Should we use REST or GraphQL for the new endpoint?',
    "Sent #2 to BlueLake.",
    "Released 2 reservations.\nBlueLake has 1 unread message.",
  ]);
  expect(tokensIn(...answers)).toBeLessThanOrEqual(160);
});

it("reads twenty one-line messages and marks them in one call of 750 tokens", async () => {
  stopClock();
  const project = await projectWith("BlueLake", "GreenCastle");
  await project.BlueLake.sendBatch(
    range(20).map((step) => ({
      to: ["GreenCastle"],
      subject: `Step ${step} is done`,
      body_md: "The tests pass, and the branch is ready for your review.",
    })),
  );
  advanceSeconds(900);
  const green = briefly(project, "GreenCastle");
  const text = await green("fetch_inbox", { unread_only: true, mark_read: true });

  expect(idsIn(text)).toHaveLength(20);
  expect(tokensIn(text)).toBeLessThanOrEqual(750);
  expect(await green("fetch_inbox", { unread_only: true })).toBe("No unread mail.");
});

it("lists 29 agents in 650 tokens", async () => {
  stopClock();
  const project = await projectWith();
  for (const index of range(29)) {
    const name = ["Blue", "Green", "Misty", "Amber", "Quiet"][index % 5] + NOUNS[index % 6];
    const task_description = `Working on the billing module, part ${index}`;
    await project.call("register_agent", { ...profile, name, task_description });
    advanceSeconds(90);
  }
  const text = await briefly(project)("list_agents");

  expect(text.match(/billing module/g)).toHaveLength(29);
  expect(tokensIn(text)).toBeLessThanOrEqual(650);
});

it("lists a session's tools in 1,800 tokens, with those that mcp_agent_mail's guides call", async () => {
  const { shared, slug } = await projectWith();
  const headers = { [SESSION_HEADER]: "{}" };
  const { tools } = await ask(shared, `${BRIEF}&project=${slug}`, "tools/list", {}, headers);
  const taught = `ensure_project register_agent macro_start_session send_message reply_message
    fetch_inbox acknowledge_message search_messages file_reservation_paths release_file_reservations`;

  expect(tools.length).toBeLessThanOrEqual(20);
  expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(taught.split(/\s+/)));
  expect(tokensIn(JSON.stringify(tools))).toBeLessThanOrEqual(1800);
});
