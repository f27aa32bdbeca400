import { expect } from "vitest";
import { nextAlarm, projectWith, setVariable, stopClock } from "./api.ts";
import { eventually } from "./sockets.ts";

/** In workerd the network is a mock, and nothing can listen on port 0 in any case. */
export const RECEIVER = "http://127.0.0.1:0";

/** A project with `ada`, `bo` and `cy`, on a stopped clock, whose webhooks all reach a mock. */
export async function projectWithReceiver() {
  stopClock();
  const project = await projectWith("ada", "bo", "cy");
  const admin = (name, args) => project.admin.rest(name, { project_key: project.slug, ...args });
  const receivers = new Map();
  setVariable("LOCAL_NETWORK", {
    async fetch(request) {
      const url = new URL(request.url);
      const receiver = receivers.get(url.pathname);
      const headers = Object.fromEntries(request.headers);
      const got = { url, headers, body: await request.text(), atMs: Date.now() };
      receiver.requests.push(got);
      while (receiver.hangs) await new Promise((resolve) => setTimeout(resolve, 5));
      return receiver.answer(got);
    },
  });

  /** Runs alarms until `check` passes. */
  const until = (check) =>
    eventually(async () => {
      try {
        return await check();
      } catch (error) {
        if ((await project.alarmAt()) !== null) await nextAlarm(project);
        throw error;
      }
    });

  async function add(args = {}) {
    const path = `/s3cret-path-${receivers.size}`;
    const made = await admin("create_webhook", { url: RECEIVER + path, ...args });
    const receiver = {
      ...made,
      requests: [],
      hangs: false,
      answer: (_) => new Response(),
      state: async () => (await admin("list_webhooks")).result.find(({ id }) => id === made.id),
      /** Waits until nothing is left to send, and gives every request so far. */
      async drained() {
        await until(async () => expect((await receiver.state()).waiting_since_ts).toBeNull());
        return receiver.requests;
      },
      payloads: async () => (await receiver.drained()).map(({ body }) => JSON.parse(body)),
      subjects: async () => (await receiver.payloads()).map(({ data }) => data.subject),
      tried: (times) => until(() => expect(receiver.requests.length).toBeGreaterThanOrEqual(times)),
    };
    receivers.set(path, receiver);
    return receiver;
  }
  return { ...project, project, asAdmin: admin, add, until };
}
