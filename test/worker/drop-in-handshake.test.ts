import { describe, expect, it } from "vitest";
import { client, keyFor, projectWith, refused } from "../support/api.ts";

const welcome = { welcome_subject: "Hello", welcome_body: "hunter2" };
const subjects = async (agent) =>
  (await agent.inbox({ after_id: 0 })).map(({ subject }) => subject);

/** `ada` is to greet `bo`, who takes mail only from contacts and is in this project or another. */
async function strangers(where) {
  const project = await projectWith("ada", ...(where === "this" ? ["bo"] : []));
  const { bo, slug } = where === "this" ? project : await project.sibling("other", "bo");
  await bo.call("set_contact_policy", { policy: "contacts_only" });
  const greeting = { project_key: project.slug, requester: "ada", target: "bo", to_project: slug };
  const shake = (args, connection = project.shared) =>
    connection.rest("macro_contact_handshake", { ...greeting, ...args });
  return { project, ada: project.ada, bo, slug, shake };
}

describe.each(["this", "another"])("a handshake with an agent of %s project", (where) => {
  it("asks, and keeps the request when the welcome must wait", async () => {
    const { bo, shake } = await strangers(where);

    expect(await shake(welcome)).toMatchObject({
      request: { from: "ada", to: "bo", status: "pending" },
      response: null,
      welcome_message: null,
      warnings: [expect.stringContaining("not sent")],
    });
    expect(await subjects(bo)).toEqual([expect.stringContaining("Contact request from ada")]);
  });

  it("accepts and welcomes once, however often it is retried", async () => {
    const { project, bo, shake } = await strangers(where);
    const args = { ...welcome, auto_accept: true, thread_id: "intro", idempotency_key: "k" };
    const first = await shake(
      args,
      client(project.shared.token, { "x-agent-mail-project": project.slug }),
    );

    expect(first).toMatchObject({
      response: { status: "approved", approved: true },
      welcome_message: { count: 1 },
    });
    expect(await shake(args)).toEqual(first);
    await refused(shake({ ...args, welcome_body: "Other" }), "IDEMPOTENCY_CONFLICT");
    expect(await bo.inbox({ thread_id: "intro" })).toMatchObject([{ subject: "Hello" }]);
  });

  it("does not give an erased welcome to a retry", async () => {
    const { project, shake } = await strangers(where);
    const args = {
      ...welcome,
      welcome_subject: "hunter2",
      auto_accept: true,
      idempotency_key: "k",
    };
    const message_id = (await shake(args)).welcome_message.id;
    await project.admin.rest("redact_message", { project_key: project.slug, message_id });

    expect(JSON.stringify(await shake(args))).not.toContain("hunter2");
  });

  it("accepts only for a key that may act as the target, and stores nothing otherwise", async () => {
    const { project, ada, bo, slug, shake } = await strangers(where);
    await refused(shake({ auto_accept: true, welcome_body: "Half" }), "INVALID_ARGUMENT", "both");
    await project.key({ project: slug, agent: "bo" });
    for (const target of ["bo", "BO", `project:${slug}#bo`, `bo@${slug}`]) {
      await refused(shake({ auto_accept: true, target }), "FORBIDDEN", "key of its own");
    }
    await refused(shake({ auto_accept: true, target: "project:x#bo@x" }), "INVALID_ARGUMENT");
    expect((await ada.call("list_contacts")).result).toEqual([]);

    const adasKey = await keyFor({ workspace: project.workspace, agent: "ada" });
    await refused(shake({ auto_accept: true }, adasKey), "FORBIDDEN", "acts only as 'ada'");
    const inbox = await project.admin.rest("fetch_inbox", {
      project_key: slug,
      agent_name: bo.name,
    });
    expect(inbox.result).toEqual([]);
  });

  it("does not overturn a denial", async () => {
    const { project, bo, slug, shake } = await strangers(where);
    const denial = { to_agent: "bo", from_agent: `ada@${project.slug}`, accept: false };
    await project.shared.rest("respond_contact", { project_key: slug, ...denial });

    await refused(shake({ auto_accept: true, ...welcome }), "CONTACT_BLOCKED");
    expect(await subjects(bo)).toEqual([]);
  });
});

it("mails nothing for an accepted handshake in one project, under the other argument names", async () => {
  const { project, bo } = await strangers("this");
  const scoped = await project.key({});
  const args = { agent_name: "ada", to_agent: "bo", requester: null, auto_accept: true };

  expect(await scoped.mcp("macro_contact_handshake", args)).toMatchObject({
    request: { status: "approved" },
    response: { status: "approved" },
  });
  expect(await subjects(bo)).toEqual([]);
});

it("keeps a scoped key from accepting in another project", async () => {
  const { project, bo, shake } = await strangers("another");

  await refused(shake({ auto_accept: true }, await project.key({})), "FORBIDDEN");
  expect(await subjects(bo)).toEqual([]);
});
