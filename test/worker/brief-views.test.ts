import { expect, it } from "vitest";
import { runsUnattended } from "../../contract/operation.ts";
import { operations, operationsByName } from "../../contract/operations.ts";
import { SESSION_HEADER } from "../../contract/sockets.ts";
import { projectWith } from "../support/api.ts";
import { ask, BRIEF, briefly } from "../support/brief.ts";
import { furnish, sampleCalls } from "../support/samples.ts";

const forPeople = operations.filter((each) => !runsUnattended(each)).map(({ name }) => name);

it("answers every tool in words, and an everyday tool names only tools that a model can call", async () => {
  const project = await projectWith("ada", "bo");
  const samples = sampleCalls(project, await furnish(project));
  for (const [name, args] of Object.entries(samples)) {
    const { listed } = operationsByName.get(name);
    if (listed === "never") continue;
    const result = await ask(project.admin, BRIEF, "tools/call", { name, arguments: args });
    const { text } = result.content[0];
    expect(text, name).toMatch(/\w/);
    expect(text, name).not.toMatch(/^INTERNAL|undefined|NaN|\[object|\bnull\b(?!["},])/);
    expect(result.structuredContent).toBeUndefined();
    if (listed === "core") expect(forPeople.filter((other) => text.includes(other))).toEqual([]);
  }
});

it("lets a session list, read about and call the tools that its list leaves out", async () => {
  const project = await projectWith("ada", "bo");
  const { id } = await project.bo.send(["ada"]);
  const session = { id: "session-1", agent: "ada", program: "test", model: "none" };
  const headers = { [SESSION_HEADER]: encodeURIComponent(JSON.stringify(session)) };
  const call = (args) => briefly(project, "ada", project.admin)("call_tool", args, headers);

  expect(await call({})).toMatch(/^respond_contact: /m);
  expect(await call({})).not.toMatch(/^(send_message|purge_old_messages):/m);
  expect(await call({ name: "send_message", arguments: null })).toContain('"attachments"');
  expect(await call({ name: "mark_message_read", arguments: { message_ids: [id] } })).toMatch(
    /read/,
  );
  expect(await project.ada.inbox({ unread_only: true })).toEqual([]);
  expect([
    await call({ name: "mark_message_read", message_ids: [id] }),
    await call({ name: "send_message", arguments: {} }),
    await call({ name: "purge_old_messages", arguments: {} }),
    await call({ name: "create_key", arguments: {} }),
  ]).toEqual([
    "INVALID_ARGUMENT: Put the tool's arguments in arguments, as an object.",
    "INVALID_ARGUMENT: send_message is in your list. Call it directly.",
    "FORBIDDEN: purge_old_messages is for a person to decide. Ask yours to run: agent-mail call purge_old_messages",
    expect.stringMatching(/^UNKNOWN_TOOL/),
  ]);
});
