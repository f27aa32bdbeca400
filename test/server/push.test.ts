import { expect, it } from "vitest";
import { clientFor } from "../support/requests.ts";
import { sharedServer } from "../support/shared-server.ts";
import { eventually, recorderOf } from "../support/sockets.ts";

const server = await sharedServer();
const api = clientFor((path, init) => fetch(server.url + path, init), server.agentKey);

async function project(project_key) {
  for (const agent_name of ["ada", "bo", "cy"]) {
    await api.rest("macro_start_session", {
      human_key: project_key,
      program: "test",
      model: "none",
      agent_name,
    });
  }
  return (name, args, { transport = "rest", ...init } = {}) =>
    api[transport](name, { project_key, ...args }, init);
}

/** As a browser would: no headers, and the key in a subprotocol. */
function browserSocket(path, token = server.agentKey) {
  const protocols = ["agent-mail", `bearer.${Buffer.from(token).toString("base64url")}`];
  return recorderOf(new WebSocket(server.url.replace("http", "ws") + path, protocols));
}

const draft = { sender_name: "ada", to: "bo", subject: "Subject", body_md: "Body" };

it("pushes mail to a browser's socket, which resumes by cursor after a restart", async () => {
  const call = await project("push");
  const first = browserSocket("/v1/projects/push/events?agent=bo");
  await call("send_message", draft);
  await first.event({
    type: "message.sent",
    id: 1,
    from: "ada",
    subject: "Subject",
    importance: "normal",
  });
  expect(first.socket.protocol).toBe("agent-mail");
  first.socket.send("ping");
  await eventually(() => expect(first.others).toEqual(["pong"]));

  await server.restart();
  await call("send_message", draft);
  const second = browserSocket(
    `/v1/projects/push/events?agent=bo&after=${first.events.at(-1).seq}`,
  );
  await call("send_message", draft);

  expect((await second.event({ id: 3 })).map(({ id }) => id)).toEqual([2, 3]);
  second.socket.close(1000);
  await eventually(() => expect(second.closed).toBe(1000));
});

it("refuses a socket with a wrong key", async () => {
  await project("closed");
  const stranger = browserSocket("/v1/projects/closed/events", "am_wrong");

  await eventually(() => expect(stranger.socket.readyState).toBe(WebSocket.CLOSED));
  expect(stranger.events).toEqual([]);
});

it("replays a log far larger than a socket's buffer", async () => {
  const call = await project("long");
  for (let batch = 0; batch < 60; batch += 1)
    await call("send_message_batch", { messages: Array(100).fill(draft) });
  const { last_seq } = await call("project_status");
  const { events } = browserSocket("/v1/projects/long/events");

  await eventually(() => expect(events).toHaveLength(last_seq));
  expect(events.every(({ seq }, index) => seq === index + 1)).toBe(true);
});

it.each(["rest", "mcp"])("never grants files to a %s waiter that hung up", async (transport) => {
  const call = await project(`left-${transport}`);
  const reserve = (agent_name, init) =>
    call(
      "file_reservation_paths",
      { agent_name, paths: ["a.ts"], wait_seconds: 50 },
      { transport, ...init },
    );
  const untilLineIs = (agents) =>
    eventually(async () =>
      expect((await call("list_reservation_waits")).result.map(({ agent }) => agent)).toEqual(
        agents,
      ),
    );
  await reserve("ada");
  const leaving = new AbortController();
  const left = reserve("bo", { signal: leaving.signal }).catch(({ name }) => name);
  await untilLineIs(["bo"]);
  const staying = reserve("cy");
  await untilLineIs(["bo", "cy"]);
  leaving.abort();
  expect(await left).toBe("AbortError");
  await call("release_file_reservations", { agent_name: "ada" });

  expect((await staying).granted).toMatchObject([{ id: 2 }]);
  await untilLineIs([]);
});
