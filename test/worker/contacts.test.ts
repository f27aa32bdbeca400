import { describe, expect, it } from "vitest";
import { advanceSeconds, profile, projectWith, refused } from "../support/api.ts";

const setPolicy = (agent, policy) => agent.call("set_contact_policy", { policy });
const ask = ({ call }, from_agent, to_agent) =>
  call("request_contact", { from_agent, to_agent, reason: "About the API" });
const answer = ({ call }, to_agent, from_agent, args) =>
  call("respond_contact", { to_agent, from_agent, accept: true, ...args });

describe("contacts_only", () => {
  it("takes mail only from an approved agent, until the approval expires", async () => {
    const project = await projectWith("ada", "bo");
    const { ada, bo } = project;
    await setPolicy(bo, "contacts_only");
    await refused(ada.send(["bo"]), "CONTACT_REQUIRED", "Contact approval required");

    expect(await ask(project, "ada", "bo")).toMatchObject({
      from: "ada",
      to: "bo",
      status: "pending",
    });
    await ask(project, "ada", "bo");
    expect(await bo.inbox({ include_bodies: true })).toMatchObject([
      { subject: "Contact request from ada", body_md: "About the API", ack_required: true },
    ]);
    await refused(ada.send(["bo"]), "CONTACT_REQUIRED");
    await answer(project, "bo", "ada", { ttl_seconds: 60 });
    await ada.send(["bo"]);
    expect((await ada.call("list_contacts")).result).toMatchObject([
      { to: "bo", status: "approved" },
    ]);

    advanceSeconds(60);
    await refused(ada.send(["bo"]), "CONTACT_REQUIRED");
  });

  it.each(["contacts_only", "auto"])(
    "a denial stands under %s, against mail and new requests",
    async (policy) => {
      const project = await projectWith("ada", "bo");
      await setPolicy(project.bo, policy);
      await answer(project, "bo", "ada", { accept: false });

      await refused(project.ada.send(["bo"]), "CONTACT_BLOCKED");
      await refused(ask(project, "ada", "bo"), "CONTACT_BLOCKED");
      await setPolicy(project.bo, "open");
      await project.ada.send(["bo"]);
    },
  );
});

it("holds block_all on every path but the overseer's", async () => {
  const project = await projectWith("ada", "bo", "cy");
  const { ada, bo, as, admin } = project;
  const { id } = await bo.send(["ada"], { thread_id: "old" });
  await ada.send(["queue:work"]);
  const { claim_id } = (await ada.call("claim_task", { queue: "work" })).task;
  await setPolicy(bo, "block_all");

  for (const attempt of [
    () => ada.send(["BO"], { thread_id: "old" }),
    () => ada.send(["cy"], { bcc: ["bo"] }),
    () => ada.send([`bo@${project.slug}`]),
    () => ada.reply(id),
    () => ask(project, "ada", "bo"),
    () => ada.call("finish_task", { claim_id, forward_to: "bo" }),
  ]) {
    await refused(attempt(), "CONTACT_BLOCKED", "not accepting messages");
  }
  expect((await ada.send([], { broadcast: true })).skipped).toEqual(["bo"]);
  await as("overseer", admin).send(["bo"]);
  expect(await bo.inbox()).toMatchObject([{ from: "overseer" }]);
  await refused(setPolicy(bo, "block"), "INVALID_ARGUMENT", "block_all");
});

it("lets a deregistered agent read, and nothing else until it registers again", async () => {
  const { ada, bo, call } = await projectWith("ada", "bo");
  await ada.send(["bo"]);
  await bo.reserve(["a.ts"]);
  expect(await bo.call("deregister_agent")).toMatchObject({
    status: "deregistered",
    agent_name: "bo",
  });

  expect((await call("whois", { agent_name: "bo" })).task_description).toMatch(
    /^\[DEREGISTERED at /,
  );
  expect((await ada.reserve(["a.ts"])).granted).toHaveLength(1);
  expect(await bo.inbox()).toHaveLength(1);
  await refused(bo.send(["ada"]), "FORBIDDEN", "register_agent");
  await refused(ada.send(["bo"]), "CONTACT_BLOCKED");
  await call("register_agent", { ...profile, name: "bo" });
  await bo.reply((await ada.send(["bo"])).id);
});

it("lists who owes an acknowledgement, without giving a bcc away", async () => {
  const { ada, bo, call, admin, slug } = await projectWith("ada", "bo", "cy");
  await ada.send(["bo", "overseer"], { bcc: ["cy"], ack_required: true });
  await ada.send(["bo"], { importance: "urgent" });
  advanceSeconds(100);
  await ada.send(["bo"], { ack_required: true });
  await bo.call("mark_message_read", { message_id: 1 });
  const owed = ({ result }) => result.map(({ agent, id }) => `${agent} ${id}`);

  const first = await call("list_unacknowledged", { limit: 2 });
  expect([...owed(first), ...owed(await call("list_unacknowledged", first.next))]).toEqual([
    "overseer 1",
    "bo 1",
    "bo 3",
  ]);
  await bo.call("acknowledge_message", { message_id: 1 });
  expect(
    owed(await admin.rest("list_unacknowledged", { project_key: slug, older_than_seconds: 60 })),
  ).toEqual(["overseer 1", "cy 1"]);
  expect(await bo.inbox({ unacknowledged_only: true })).toMatchObject([{ id: 3 }]);
});
