import { evictDurableObject } from "cloudflare:test";
import { describe, expect, it } from "vitest";
import { advanceSeconds, profile, projectWith, range, refused, stopClock } from "../support/api.ts";

describe("registering", () => {
  it.each(["deploy-coordinator", "Alice", "green_castle", "claude.2"])(
    "keeps the name %s everywhere",
    async (name) => {
      const { ada, join, stub, call } = await projectWith("ada");
      const agent = await join(name);
      await agent.reply((await ada.send([name])).id);
      await agent.reserve(["a.ts"]);
      await evictDurableObject(stub());

      expect((await call("whois", { agent_name: name.toUpperCase() })).name).toBe(name);
      expect(await ada.inbox()).toMatchObject([{ from: name }]);
      expect((await ada.reserve(["a.ts"])).conflicts[0].holders[0].agent).toBe(name);
    },
  );

  it("gives each nameless agent its own adjective and noun", async () => {
    const { call } = await projectWith();
    const agents = await Promise.all(range(100).map(() => call("register_agent", profile)));

    expect(new Set(agents.map(({ name }) => name)).size).toBe(100);
    for (const { name } of agents) expect(name).toMatch(/^[A-Z][a-z]+[A-Z][a-z]+$/);
  });

  it("resumes an agent after days of silence, with its mail and task intact", async () => {
    const { ada, call, as } = await projectWith("ada");
    const first = await call("register_agent", { ...profile, name: "Bo", task_description: "UI" });
    advanceSeconds(5 * 24 * 3600);
    await ada.send(["bo"]);
    const again = await call("register_agent", { ...profile, name: "bo", model: "newer" });

    expect(first.resumed).toBe(false);
    expect(again).toMatchObject({
      id: first.id,
      name: "Bo",
      model: "newer",
      task_description: "UI",
      resumed: true,
    });
    expect(again.warnings).toBeUndefined();
    expect(await as("bo").inbox()).toHaveLength(1);
  });

  it("warns when the name's owner was active just now", async () => {
    const { call } = await projectWith("ada");

    expect((await call("register_agent", { ...profile, name: "ada" })).warnings).toEqual([
      expect.stringContaining("active just now"),
    ]);
  });

  it.each([
    [{ name: "two words" }, "name must be"],
    [{ name: "YOUR_AGENT_NAME" }, "placeholder"],
    [{ program: " " }, "program cannot be empty"],
    [{ model: "" }, "model cannot be empty"],
  ])("refuses %j", async (args, fragment) => {
    const { call } = await projectWith();

    await refused(call("register_agent", { ...profile, ...args }), "INVALID_ARGUMENT", fragment);
  });

  it("always makes a new agent with create_agent_identity", async () => {
    const { call } = await projectWith("ada");
    const create = (name_hint) => call("create_agent_identity", { ...profile, name_hint });

    expect(await create("bo")).toMatchObject({ name: "bo", id: 2 });
    expect(await create("ADA")).toMatchObject({
      id: 3,
      warnings: [expect.stringContaining("taken")],
    });
    expect(await create("not valid")).toMatchObject({ id: 4, resumed: false });
  });

  it.each(["ada", "late"])(
    "gives another name for the hint %s, which has its own key",
    async (name) => {
      const { call, key, slug } = await projectWith("ada");
      const own = await key({ agent: name });
      const args = { ...profile, idempotency_key: "k" };
      const made = await call("create_agent_identity", { ...args, name_hint: name });

      expect(made).toMatchObject({ id: 2, warnings: [expect.stringContaining("taken")] });
      expect(made.name).not.toBe(name);
      // The call has not used up one of that agent's idempotency keys either.
      expect((await own.rest("register_agent", { ...args, project_key: slug })).name).toBe(name);
    },
  );

  it("neither makes an agent nor holds mail under a placeholder, which no call could name", async () => {
    const { ada, call, as, slug } = await projectWith("ada");
    const made = await call("create_agent_identity", { ...profile, name_hint: "YOUR_AGENT_NAME" });

    expect(await as(made.name).inbox()).toEqual([]);
    await refused(ada.send([`your_agent@${slug}`], { hold_seconds: 60 }), "RECIPIENT_NOT_FOUND");
  });

  it("gives a retried nameless registration the same agent", async () => {
    const { call } = await projectWith();
    const register = () => call("register_agent", { ...profile, idempotency_key: "k" });

    expect(await register()).toEqual(await register());
  });
});

describe("the roster", () => {
  it("pages through the registered agents, without the built-in ones", async () => {
    const { call } = await projectWith("ada", "bo", "cy");
    const first = await call("list_agents", { limit: 2 });
    const second = await call("list_agents", first.next);

    expect([...first.result, ...second.result].map(({ name }) => name)).toEqual([
      "ada",
      "bo",
      "cy",
    ]);
    await refused(call("whois", { agent_name: "adda" }), "NOT_FOUND", "Did you mean 'ada'");
  });

  it("counts an agent's own calls as activity, refused or not, but not an onlooker's", async () => {
    stopClock();
    const { ada, call, key, as } = await projectWith("ada");
    const idleSeconds = async () =>
      (Date.now() - Date.parse((await call("whois", { agent_name: "ada" })).last_active_ts)) / 1000;
    advanceSeconds(100);
    await as("ada", await key({ role: "read" })).inbox();
    expect(await idleSeconds()).toBe(100);

    await refused(ada.send(["nobody"]), "RECIPIENT_NOT_FOUND");
    expect(await idleSeconds()).toBe(0);
    advanceSeconds(100);
    await ada.call("set_contact_policy", { policy: "open" });
    expect(await idleSeconds()).toBe(0);
  });
});

describe("macro_start_session", () => {
  it("resumes, reserves and fetches in one call", async () => {
    const { ada, shared, path } = await projectWith("ada", "bo");
    await ada.send(["bo"]);
    const args = {
      human_key: path,
      ...profile,
      agent_name: "bo",
      file_reservation_paths: ["src/**"],
    };

    expect(await shared.rest("macro_start_session", args)).toMatchObject({
      project: { human_key: path },
      agent: { name: "bo", resumed: true },
      file_reservations: { granted: [{ reason: "macro-session" }] },
      inbox: [{ from: "ada" }],
    });
  });

  it("registers despite a conflict, and not at all on a bad path", async () => {
    const { ada, shared, path, call } = await projectWith("ada");
    await ada.reserve(["a.ts"]);
    const start = (paths) =>
      shared.rest("macro_start_session", {
        human_key: path,
        ...profile,
        file_reservation_paths: paths,
      });

    await refused(start(["../a.ts"]), "INVALID_ARGUMENT");
    expect((await start(["a.ts"])).file_reservations.code).toBe("FILE_RESERVATION_CONFLICT");
    expect((await call("list_agents")).result).toHaveLength(2);
  });
});
