import { expect, it } from "vitest";
import { advanceSeconds, client, profile, projectWith, refused } from "../support/api.ts";
import { read } from "../support/resources.ts";

// Faults 11 to 17 of the 27 seen in mcp_agent_mail 0.3.0.

it("11: lets no other key send, read or register as an agent that has its own", async () => {
  const project = await projectWith("ada", "bo");
  const own = project.as("ada", await project.key({ agent: "ada" }));

  await refused(project.ada.send(["bo"]), "FORBIDDEN");
  await refused(project.ada.inbox(), "FORBIDDEN");
  await refused(project.join("ada"), "FORBIDDEN");
  expect((await own.send(["bo"])).verified_sender).toBe(true);
});

it("12: keeps the name that an agent asks for, and takes it as an address", async () => {
  const project = await projectWith("Alice", "Alice", "green_castle");
  const { bo } = await project.sibling("/srv/y.2", "bo");
  await project.Alice.send(["green_castle", "bo@/srv/y.2"]);

  expect((await project.call("list_agents")).result).toMatchObject([
    { name: "Alice" },
    { name: "green_castle", unread_count: 1 },
  ]);
  expect(await bo.inbox()).toHaveLength(1);
});

it("13: holds to a denial, and to an approval's expiry", async () => {
  const { ada, bo, call } = await projectWith("ada", "bo");
  const respond = (accept) =>
    call("respond_contact", { to_agent: "bo", from_agent: "ada", accept, ttl_seconds: 60 });
  await bo.call("set_contact_policy", { policy: "contacts_only" });
  await respond(false);

  await refused(ada.send(["bo"], { auto_contact_if_blocked: true }), "CONTACT_BLOCKED");
  expect((await ada.call("list_contacts")).result).toMatchObject([{ status: "blocked" }]);
  await respond(true);
  await ada.send(["bo"]);
  advanceSeconds(61);
  await refused(ada.send(["bo"]), "CONTACT_REQUIRED", "Contact approval required");
});

it("14: lets nothing past block_all", async () => {
  const { ada, RedFox, call } = await projectWith("ada", "RedFox");
  const { id } = await RedFox.send(["ada"], { thread_id: "old" });
  await RedFox.call("set_contact_policy", { policy: "block_all" });
  const attempts = [
    () => ada.send(["redfox"], { thread_id: "old" }),
    () => ada.reply(id),
    () => call("request_contact", { from_agent: "ada", to_agent: "RedFox" }),
    () =>
      call("macro_contact_handshake", { requester: "ada", target: "RedFox", auto_accept: true }),
  ];

  for (const attempt of attempts)
    await refused(attempt(), "CONTACT_BLOCKED", "not accepting messages");
  await refused(ada.send(["Red-Fox"]), "RECIPIENT_NOT_FOUND", "not registered");
  expect(await RedFox.inbox()).toEqual([]);
});

it("15: refuses an unknown policy, and mutes an agent only while it is deregistered", async () => {
  const { ada, bo, join } = await projectWith("ada", "bo");
  await refused(
    ada.call("set_contact_policy", { policy: "block" }),
    "INVALID_ARGUMENT",
    "block_all",
  );
  await ada.call("deregister_agent");

  await refused(ada.send(["bo"]), "FORBIDDEN", "deregistered");
  await join("ada");
  await bo.send(["ada"]);
  expect(await ada.inbox()).toHaveLength(1);
});

it("16: keeps different paths apart, lists them all, and refuses a relative one", async () => {
  const { shared, path } = await projectWith();
  const paths = ["/a/my-app", "/a/my/app", "/a/日本", "/a/é", "/testing/app"];
  for (const human_key of paths) await shared.mcp("ensure_project", { human_key });

  expect((await read(shared, "projects")).map(({ human_key }) => human_key)).toEqual([
    path,
    ...paths,
  ]);
  const relative = shared.mcp("macro_start_session", { human_key: "./app", ...profile });
  await refused(relative, "INVALID_ARGUMENT", "absolute");
});

it("17: goes by the key and not by where a call came from, and tells nothing of its stores", async () => {
  const { shared, workspace } = await projectWith();
  const from = (address) => ({ "x-forwarded-for": address, "cf-connecting-ip": address });

  await client(shared.token, from("203.0.113.7")).mcp("ensure_project", { human_key: "proxied" });
  await refused(client("wrong", from("127.0.0.1")).mcp("health_check"), "UNAUTHENTICATED");
  expect(await shared.mcp("health_check")).toEqual({
    status: "ok",
    version: expect.any(String),
    now_ts: expect.any(String),
    environment: "production",
    http_host: "mail.test",
    http_port: 443,
    workspace,
    role: "write",
    project: null,
    agent: null,
  });
});
