import { randomBytes } from "node:crypto";
import { describe, expect, it } from "vitest";
import { AgentMail, type ProjectEvent } from "../../client/index.ts";
import { cutOff, dropped, type Fault, replaced, startProxy } from "../support/proxy.ts";
import { sharedServer } from "../support/shared-server.ts";
import { PATIENTLY, team } from "../support/team.ts";

const server = await sharedServer();
const LETTER = { sender_name: "Bo", to: ["Ada"], subject: "Once", body_md: "Only once" };

/** A client whose first answers meet these faults. */
async function through(project: string, faults: (Fault | undefined)[], retries?: number) {
  const { url, exchanges } = await startProxy(server.url, () => faults.shift());
  return { flaky: new AgentMail({ url, token: server.agentKey, project, retries }), exchanges };
}

describe("retries", () => {
  it("send one message under one key, however its answers are lost", async () => {
    const { remote, inbox } = await team(server);
    const gateway = replaced(502, "application/json", '{"code":"bad_gateway"}');
    const { flaky, exchanges } = await through(remote, [
      dropped,
      cutOff,
      gateway,
      replaced(429, "text/html", "Slow down"),
    ]);

    const { id } = await flaky.call("send_message", LETTER);

    expect(exchanges).toHaveLength(5);
    expect(
      new Set(exchanges.map(({ sent }) => JSON.parse(String(sent)).idempotency_key)).size,
    ).toBe(1);
    expect(await inbox("Ada")).toMatchObject([{ id }]);
  });

  it("give a worker the task that its lost claim took", async () => {
    const { remote, send } = await team(server);
    const { id } = await send({ to: ["queue:jobs"] });
    await send({ to: ["queue:jobs"] });
    const { flaky } = await through(remote, [dropped]);

    const { task } = await flaky.call("claim_task", {
      agent_name: "Ada",
      queue: "jobs",
      wait_seconds: 5,
    });

    expect(task).toMatchObject({ id, attempt: 1 });
  });

  it("end in a reservation conflict as a result, though its answer was cut off", async () => {
    const { remote, mail } = await team(server);
    await mail.call("file_reservation_paths", { agent_name: "Bo", paths: ["a.ts"] });
    const { flaky } = await through(remote, [cutOff]);

    expect(
      await flaky.call("file_reservation_paths", { agent_name: "Ada", paths: ["a.ts"] }),
    ).toMatchObject({
      code: "FILE_RESERVATION_CONFLICT",
      granted: [],
    });
  });

  it("stop at the limit, at a refusal and at an abort", async () => {
    const { remote } = await team(server);
    const { flaky, exchanges } = await through(remote, [dropped, dropped], 1);

    await expect(flaky.call("list_agents", {})).rejects.toMatchObject({
      code: "UNREACHABLE",
      retryable: true,
    });
    await expect(flaky.call("send_message", { ...LETTER, to: ["Adda"] })).rejects.toMatchObject({
      code: "RECIPIENT_NOT_FOUND",
      retryable: false,
    });
    const signal = AbortSignal.abort(new Error("Enough"));
    await expect(flaky.call("list_agents", {}, { signal })).rejects.toThrow("Enough");
    expect(exchanges).toHaveLength(3);
  });
});

it.each([
  [{ url: "127.0.0.1:8765", token: "key" }, "url"],
  [{ url: "http://127.0.0.1", token: "key\n" }, "token"],
])("refuses the options %j at once", (options, culprit) => {
  expect(() => new AgentMail(options)).toThrow(culprit);
});

it("finds a scoped key's project, from the address that MCP uses", async () => {
  const { remote } = await team(server);
  const root = new AgentMail({ url: server.url, token: server.rootToken });
  const { token } = await root.call("create_key", { name: "scoped", project: remote });

  const scoped = new AgentMail({ url: `${server.url}/mcp/`, token });

  expect((await scoped.call("list_agents", {})).result).toHaveLength(2);
  await expect(root.call("list_agents", {})).rejects.toThrow("Name the project");
});

it("pages a list to its end, in either direction", async () => {
  const { mail } = await team(server);
  await mail.call("send_message_batch", { messages: Array(7).fill(LETTER) });
  const ids = (args: object) =>
    Array.fromAsync(
      mail.list("fetch_inbox", { agent_name: "Ada", limit: 3, ...args }),
      ({ id }) => id,
    );

  expect(await ids({})).toEqual([7, 6, 5, 4, 3, 2, 1]);
  expect(await ids({ after_id: 1 })).toEqual([2, 3, 4, 5, 6, 7]);
});

it("uploads a stream again if need be, and downloads the same bytes", async () => {
  const { remote } = await team(server);
  const { flaky } = await through(remote, [dropped]);
  const file = randomBytes(300_000);

  const { sha256 } = await flaky.upload(() => new Blob([file]).stream());

  expect(file.equals(await (await flaky.download(sha256)).bytes())).toBe(true);
  await expect(flaky.download("0".repeat(64))).rejects.toMatchObject({ code: "NOT_FOUND" });
});

describe("events", () => {
  it("come once and in order across a crash of the server", async () => {
    const { mail, send } = await team(server);
    await send();
    const stop = new AbortController();
    const statuses: string[] = [];
    const seen: ProjectEvent[] = [];
    const reading = (async () => {
      const onStatus = (status: string) => statuses.push(status);
      for await (const event of mail.events({ signal: stop.signal, onStatus })) seen.push(event);
    })();
    await expect.poll(() => statuses, PATIENTLY).toEqual(["open"]);

    await send();
    await server.stop("SIGKILL");
    await server.restart();
    await send();
    await send();

    await expect.poll(() => seen, PATIENTLY).toMatchObject([{ id: 2 }, { id: 3 }, { id: 4 }]);
    expect(statuses).toContain("reconnecting");
    stop.abort();
    await reading;
  });

  it("replay from a cursor, for one agent", async () => {
    const { mail, send } = await team(server);
    await send({ to: ["Bo"] });
    await send();
    const events = mail.events({ after: 0, agent: "Ada" });

    expect((await events.next()).value).toMatchObject({ type: "agent.registered", agent: "Ada" });
    expect((await events.next()).value).toMatchObject({ type: "message.sent", id: 2 });
    await events.return(undefined);
  });

  it("throw if the key is refused", async () => {
    const mail = new AgentMail({ url: server.url, token: "wrong", project: "any" });
    await expect(mail.events().next()).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  });
});
