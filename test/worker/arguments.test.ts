import { describe, expect, it } from "vitest";
import { projectWith, refused } from "../support/api.ts";

describe("sloppy arguments", () => {
  it.each([[["bo"]], ['["bo"]'], ["bo"]])("reads to: %j as one recipient", async (to) => {
    const { ada } = await projectWith("ada", "bo");

    expect((await ada.send(to)).deliveries[0].payload.to).toEqual(["bo"]);
  });

  it.each([
    [["src/a.ts"], "src/a.ts"],
    ['["src/a.ts"]', "src/a.ts"],
    ["src/a.ts", "src/a.ts"],
    ["[id]/page.tsx", "[id]/page.tsx"],
    ["[12]", "[12]"],
  ])("reads paths: %j as one path", async (paths, path_pattern) => {
    const { ada } = await projectWith("ada");

    expect((await ada.reserve(paths)).granted).toMatchObject([{ path_pattern }]);
  });

  it("takes numbers and flags as text, null as absent, aliases and the reference's extras", async () => {
    const { shared, path, ada } = await projectWith("ada");
    const sent = await shared.mcp("send_message", {
      human_key: path,
      agent_name: "ada",
      to: "ada",
      cc: null,
      subject: 42,
      body: "Cut mid-emoji \ud83c",
      thread_id: 123,
      topic: "",
      ack_required: "true",
      importance: "HIGH",
      attachment_paths: [],
      convert_images: false,
      sender_token: "abc",
      format: "json",
    });
    await ada.reserve("a.ts", { ttl_seconds: "60", exclusive: "false" });

    expect(sent.deliveries[0].payload).toMatchObject({
      subject: "42",
      thread_id: "123",
      topic: null,
      ack_required: true,
      importance: "high",
    });
    expect((await ada.inbox({ include_bodies: "1" }))[0].body_md).toBe("Cut mid-emoji \ufffd");
    expect((await ada.release({ file_reservation_ids: "[1]" })).released).toBe(1);
  });

  it.each([
    [{ subjet: "x" }, "Unknown argument 'subjet'. Did you mean 'subject'?"],
    [{ priority: "high" }, "Did you mean 'importance'?"],
    [{ ackRequired: true }, "Did you mean 'ack_required'?"],
    [{ progress: "half" }, "nothing like it"],
    [{ wait_seconds: 5 }, "nothing like it"],
    [{ thread: "x" }, "Did you mean 'thread_id'?"],
    [JSON.parse('{"__proto__": {"importance": "high"}}'), "Unknown argument '__proto__'"],
    [{ constructor: "x" }, "Unknown argument 'constructor'"],
    [{ body: "other" }, "body_md is given twice"],
    [{ subject: undefined }, "subject is required"],
    [{ to: '["ada"' }, "to must be a list"],
    [{ to: [{ name: "ada" }] }, "to[0] must be a string"],
    [{ ack_required: "maybe" }, "ack_required must be true or false"],
    [{ importance: "asap" }, "importance must be one of low, normal, high, urgent"],
    [{ thread_id: "has space" }, "thread_id must be"],
    [{ topic: "has space" }, "Topic"],
    [{ format: "xml" }, "format must be 'json'"],
    [{ format: { toString: 1 } }, "format must be 'json'"],
    [{ attachment_paths: ["/a.png"] }, "attachment_paths"],
  ])("refuses %j and sends nothing", async (args, fragment) => {
    const { ada } = await projectWith("ada");

    await refused(ada.send(["ada"], args), "INVALID_ARGUMENT", fragment);
    expect(await ada.inbox()).toEqual([]);
  });
});

it.each(["a.ts, b.ts", "a.ts,b.ts", "a.ts\nb.ts", "{a,b}.ts, c.ts", "['a.ts', 'b.ts']"])(
  "does not reserve %j as one file, unless it comes in a list",
  async (paths) => {
    const { ada } = await projectWith("ada");

    await refused(ada.reserve(paths), "INVALID_ARGUMENT", "paths must be a list");
    expect((await ada.reserve(["a, b.ts"])).granted).toHaveLength(1);
    expect((await ada.reserve("src/{a,b}.ts")).granted).toHaveLength(1);
  },
);

it("takes from, as results call it, for the sender and for nothing else", async () => {
  const { ada, call } = await projectWith("ada");
  await call("send_message", { from: "ada", to: "ada", subject: "Note", body: "To self" });

  expect(await ada.inbox()).toMatchObject([{ from: "ada" }]);
  await refused(ada.inbox({ from: "ada" }), "INVALID_ARGUMENT", "Unknown argument 'from'");
});
