import { describe, expect, it } from "vitest";
import { ids, projectWith, refused, untilWaiting } from "../support/api.ts";

const review = {
  name: "review",
  schema: {
    type: "object",
    properties: { files: { type: "array", items: { type: "object", required: ["path"] } } },
    required: ["files"],
  },
  reply_schema: {
    type: "object",
    properties: { verdict: { enum: ["yes", "no"] } },
    required: ["verdict"],
  },
};
const request = { message_type: "review", payload: { files: [{ path: "a.ts" }] } };

async function reviewing() {
  const project = await projectWith("ada", "bo");
  await project.call("define_message_type", review);
  return project;
}

describe("payloads", () => {
  it.each(["rest", "mcp"])("come back over %s as the JSON that was sent", async (transport) => {
    const { shared, slug } = await projectWith("ada");
    const text = String.raw`{"z":null,"__proto__":{"a":"5"},"list":[[],{},1.5e+300,"true"],"text":"\u0000\ud83c日本","":""}`;
    const call = (name, args) =>
      shared[transport](name, { project_key: slug, agent_name: "ada", ...args });
    const sent = await call("send_message", { to: "ada", payload: JSON.parse(text) });
    await call("send_message", { to: "ada", payload: text });

    expect(sent.deliveries[0].payload.payload).toBeUndefined();
    const { result } = await call("fetch_inbox", { include_bodies: true });
    expect(result.map(({ payload }) => JSON.stringify(payload))).toEqual([text, text]);
  });

  it.each(['{"id":12345678901234567891}', '{"n":[1e999]}'])(
    "refuse %s, whose number would change",
    async (payload) => {
      const { ada } = await projectWith("ada");

      await refused(ada.send(["ada"], { payload }), "INVALID_ARGUMENT", "Send it as a string");
    },
  );

  it("must be an object within the limits", async () => {
    const { ada } = await projectWith("ada");
    const nested = (depth) => (depth === 1 ? {} : { a: nested(depth - 1) });
    const sized = (bytes) => ({ a: "x".repeat(bytes - '{"a":""}'.length) });
    await ada.send(["ada"], { payload: nested(64) });
    await ada.send(["ada"], { payload: sized(256 * 1024) });

    await refused(ada.send(["ada"], { payload: nested(65) }), "LIMIT_EXCEEDED", "json_depth");
    await refused(
      ada.send(["ada"], { payload: sized(256 * 1024 + 1) }),
      "LIMIT_EXCEEDED",
      "payload_bytes",
    );
    await refused(
      ada.send(["ada"], { payload: [1] }),
      "INVALID_ARGUMENT",
      "payload must be a JSON object",
    );
    await refused(
      ada.send(["ada"], { body_md: undefined }),
      "INVALID_ARGUMENT",
      "body_md is required",
    );
  });

  it("are searched, keys and values", async () => {
    const { ada } = await projectWith("ada");
    await ada.send(["ada"], { payload: { finding: { text: "first\nneedle", port: 8765 } } });

    for (const query of ["needle", "8765", "payload:finding"])
      expect(await ada.search(query)).toHaveLength(1);
    expect((await ada.search("needle"))[0].snippet).toContain("text: first needle");
    expect(await ada.search("body:needle")).toEqual([]);
  });
});

describe("typed mail", () => {
  it("refuses a request, and then its reply, that lacks a field, with the field's path", async () => {
    const { ada, bo } = await reviewing();
    await refused(
      ada.send(["bo"], { ...request, payload: { files: [{}] } }),
      "INVALID_PAYLOAD",
      "payload.files[0].path",
    );
    await refused(ada.send(["bo"], { message_type: "review" }), "INVALID_PAYLOAD", "payload.files");
    const { id } = await ada.send(["bo"], request);

    await refused(bo.reply(id, { payload: {} }), "INVALID_PAYLOAD", "payload.verdict");
    await refused(bo.reply(id), "INVALID_PAYLOAD", "payload.verdict");
    await bo.reply(id, { payload: { verdict: "yes" } });
    await bo.reply(id, { error: "No access" });
    await ada.reply(id, { to: ["bo"], body_md: "A follow-up is not an answer" });
    expect(await ada.inbox()).toHaveLength(2);
  });

  it("refuses an unknown type and a bad schema", async () => {
    const { ada, call } = await reviewing();
    const define = (more) => call("define_message_type", { ...review, name: "other", ...more });

    await refused(
      ada.send(["bo"], { ...request, message_type: "reveiw" }),
      "NOT_FOUND",
      "Did you mean 'review'",
    );
    await refused(define({ schema: { type: "objet" } }), "INVALID_ARGUMENT", "schema");
    await refused(
      define({ reply_schema: { $ref: "https://schemas.test/a.json" } }),
      "INVALID_ARGUMENT",
      "reply_schema",
    );
    await refused(define({ schema: undefined }), "INVALID_ARGUMENT", "schema is required");
    expect((await call("list_message_types")).result).toHaveLength(1);
  });

  it("stays readable and answerable when its type is redefined", async () => {
    const { ada, bo, call } = await reviewing();
    const { id } = await ada.send(["bo"], request);
    const strict = { type: "object", required: ["other"] };

    expect((await call("define_message_type", review)).version).toBe(1);
    expect(
      (await call("define_message_type", { name: "REVIEW", schema: strict, reply_schema: strict }))
        .version,
    ).toBe(2);
    expect(await bo.inbox({ include_bodies: true })).toMatchObject([
      { ...request, type_version: 1 },
    ]);
    await bo.reply(id, { payload: { verdict: "no" } });
    await refused(ada.send(["bo"], request), "INVALID_PAYLOAD", "payload.other");
    expect(await call("get_message_type", { name: "review", version: 1 })).toMatchObject(review);
    expect((await call("list_message_types")).result).toMatchObject([
      { name: "review", version: 2 },
    ]);
  });

  it("can be fetched and waited for by type", async () => {
    const project = await reviewing();
    const { ada, bo } = project;
    const waiting = bo.call("wait_for_mail", { message_type: "Review" });
    await untilWaiting(project, 1);
    await ada.send(["bo"]);
    await ada.send(["bo"], { ...request, subject: undefined, body_md: undefined });

    expect((await waiting).result).toMatchObject([{ id: 2, subject: "review", ...request }]);
    expect(ids(await bo.inbox({ message_type: "review" }))).toEqual([2]);
  });
});
