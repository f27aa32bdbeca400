import { describe, expect, it } from "vitest";
import {
  advanceSeconds,
  ids,
  projectWith,
  range,
  refused,
  rowsUsed,
  stopClock,
} from "../support/api.ts";

describe("list_messages", () => {
  it("pages everyone's mail from either end, without bodies", async () => {
    const { ada, bo, call } = await projectWith("ada", "bo");
    const sent = ids([await ada.send(["bo"]), await bo.send(["ada"]), await bo.send(["overseer"])]);
    const first = await call("list_messages", { limit: 2 });
    const second = await call("list_messages", { limit: 2, ...first.next });

    expect(ids([...first.result, ...second.result])).toEqual(sent.toReversed());
    expect([first.has_more, second.has_more]).toEqual([true, false]);
    expect(first.result[0]).toMatchObject({ from: "bo", to: ["overseer"] });
    expect(first.result[0]).not.toHaveProperty("body_md");
    expect(ids((await call("list_messages", { after_id: sent[0] })).result)).toEqual(sent.slice(1));
  });

  it("shows a bcc name only to the sender, that recipient and admins", async () => {
    const { ada, admin, call, slug } = await projectWith("ada", "bo", "cyd", "dev");
    await ada.send(["bo"], { bcc: ["cyd", "dev"] });
    const seenBy = async (agent_name) =>
      (await call("list_messages", { agent_name })).result[0].bcc;

    expect(await seenBy(undefined)).toEqual([]);
    expect(await seenBy("bo")).toEqual([]);
    expect(await seenBy("cyd")).toEqual(["cyd"]);
    expect(await seenBy("ada")).toEqual(["cyd", "dev"]);
    const { result } = await admin.rest("list_messages", { project_key: slug });
    expect(result[0].bcc).toEqual(["cyd", "dev"]);
  });

  it("reads no more rows when there is more mail", async () => {
    stopClock();
    const project = await projectWith("ada", "bo");
    const messages = range(100).map(() => ({ to: ["bo"], subject: "Hi", body_md: "Hello" }));
    async function rowsAfterABatch() {
      await project.call("send_message_batch", { sender_name: "ada", messages });
      return (await rowsUsed(project, () => project.call("list_messages"))).read;
    }

    expect(await rowsAfterABatch()).toBe(await rowsAfterABatch());
  });
});

describe("list_recent_agents", () => {
  it("puts the last to act first, and pages through agents that acted at the same time", async () => {
    stopClock();
    const { ada, call } = await projectWith("ada", "bo", "cyd");
    advanceSeconds(120);
    await ada.send(["cyd"]);
    const first = await call("list_recent_agents", { limit: 2 });
    const second = await call("list_recent_agents", { limit: 2, ...first.next });

    expect(first.result).toMatchObject([{ name: "ada" }, { name: "cyd", unread_count: 1 }]);
    expect(second).toMatchObject({ result: [{ name: "bo" }], has_more: false });
    await refused(call("list_recent_agents", { cursor: "bo" }), "INVALID_ARGUMENT", "cursor");
  });
});
