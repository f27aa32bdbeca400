import { beforeEach, describe, expect, it } from "vitest";
import { limits } from "../../contract/limits.ts";
import { projectWith, range, stopClock } from "../support/api.ts";
import { limitCases, pageLimits } from "../support/limit-cases.ts";

beforeEach(stopClock);

it("has a case for every limit", () => {
  expect([...Object.keys(limitCases), ...pageLimits].sort()).toEqual(Object.keys(limits).sort());
});

it.each(Object.keys(limitCases))(
  "takes a call at %s, and names it just past",
  async (name) => {
    const { max } = limits[name];
    const { prepare, at = max, past = at + 1 } = limitCases[name];
    const call = await prepare(await projectWith("ada", "bo"), max);

    await expect(call(past)).rejects.toMatchObject({
      status: 413,
      code: "LIMIT_EXCEEDED",
      message: expect.stringContaining(name),
      details: { limit: name, max },
    });
    await call(at);
  },
  120_000,
);

it("keeps the sizes that callers were promised", () => {
  expect(limits).toMatchObject({
    body_bytes: { max: 256 * 1024 },
    recipients: { max: 1000 },
    batch_messages: { max: 100 },
    paths: { max: 1000 },
    pattern_characters: { max: 512 },
    brace_alternatives: { max: 64 },
    query_characters: { max: 1000 },
    note_characters: { max: 2000 },
  });
});

it.each(["/mcp", "/v1/projects"])("refuses a body too large or too deep at %s", async (path) => {
  const { shared } = await projectWith();
  const post = async (body) => {
    const response = await shared.http(path, { method: "POST", body });
    return [response.status, (await response.json()).error.message];
  };
  const large = `{"human_key":"${"x".repeat(4 * 1024 * 1024)}"}`;

  expect(await post(large)).toEqual([413, expect.stringContaining("request_bytes")]);
  expect(await post(new Blob([large]).stream().pipeThrough(new TransformStream()))).toEqual([
    413,
    expect.stringContaining("request_bytes"),
  ]);
  expect(await post(`{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}`)).toEqual([
    413,
    expect.stringContaining("json_depth"),
  ]);
});

describe("a page is not refused, but stops at", () => {
  const everything = { limit: 1_000_000, include_bodies: true, after_id: 0 };

  it("page_rows", async () => {
    const { ada } = await projectWith("ada");
    const { max } = limits.page_rows;
    const messages = range(100).map(() => ({ to: ["ada"], payload: {} }));
    for (const _ of range(max / 100)) await ada.sendBatch(messages);
    expect(await ada.call("fetch_inbox", everything)).toMatchObject({ has_more: false });

    await ada.send(["ada"]);

    const page = await ada.call("fetch_inbox", everything);
    expect([page.result.length, page.has_more]).toEqual([max, true]);
  });

  it("page_bytes", async () => {
    const { ada } = await projectWith("ada");
    const { max } = limits.page_bytes;
    for (const _ of range(41)) await ada.send(["ada"], { body_md: "x".repeat(max / 40) });

    const page = await ada.call("fetch_inbox", everything);

    expect(page.has_more).toBe(true);
    expect(JSON.stringify(page).length).toSatisfy((bytes) => bytes > 0.95 * max && bytes <= max);
  });
});
