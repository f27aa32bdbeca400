import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { beforeAll, describe, expect, it } from "vitest";
import { breakTable, ids, projectWith, range, refused } from "../support/api.ts";
import { query } from "../support/arbitraries.ts";
import { seeded } from "../support/seed.ts";

describe("queries", () => {
  const corpus = [
    ["Auth design", "We use JWT for authentication."],
    ["Billing", "Authentication of invoices, see bd-123.1 and src/api/users.ts"],
    ["Compiler", "The C++ port: what's left? Call parse() first."],
    ["Plain C", "Written in C, version v1.2, at the Café"],
    ["設計", "認証トークンを更新しました 🎉"],
    ["Distance", "alpha one two three four five six seven eight nine ten eleven omega"],
  ];
  let ada;
  beforeAll(async () => {
    ({ ada } = await projectWith("ada"));
    await ada.sendBatch(corpus.map(([subject, body_md]) => ({ to: "ada", subject, body_md })));
  });

  it.each([
    ["authentication AND JWT", [1]],
    ["authentication jwt", [1]],
    ["jwt OR invoices", [1, 2]],
    ["authentication NOT jwt", [2]],
    ["authentication AND NOT jwt", [2]],
    ["(jwt OR invoices) billing", [2]],
    ["billing OR jwt compiler", [2]],
    ['"for authentication"', [1]],
    ['"authentication for"', []],
    ["authent*", [1, 2]],
    ["*jwt", [1]],
    ["subject:auth", [1]],
    ["subject:(billing OR jwt)", [2]],
    ["body:billing", []],
    ["NEAR(alpha ten)", [6]],
    ["NEAR(alpha omega)", []],
    ["NEAR(alpha omega, 12)", [6]],
    ["CAFE", [4]],
    ["cafe\u0301", [4]],
    ["bd-123.1", [2]],
    ["bd-123.2", []],
    ["src/api/users.ts", [2]],
    ["C++", [3]],
    ["what's", [3]],
    ["parse()", [3]],
    ["v1.2", [4]],
    ["port:", [3]],
    ['"compiler', [3]],
    ["(compiler", [3]],
    ["認証", [5]],
    ["トークン", [5]],
    ["証認", []],
    ["🎉", [5]],
    ["", []],
    ["*", []],
    ["AND", []],
  ])("%s finds %j", async (query, expected) => {
    expect(ids(await ada.search(query)).sort()).toEqual(expected);
  });

  it("never fails on any mix of syntax", async () => {
    const examples = [
      [`${"(".repeat(400)}jwt${")".repeat(400)}`],
      [`${"a NOT ".repeat(166)}a`],
      ["a ".repeat(500)],
      ["subject:(a OR b NOT c ".repeat(6) + ")".repeat(6)],
    ];
    const property = fc.asyncProperty(query, async (text) => {
      expect(await ada.search(text)).toBeInstanceOf(Array);
    });
    await fc.assert(property, { ...seeded(300), examples });
  });
});

describe("results", () => {
  it("include a send made just before, every time", async () => {
    const { ada } = await projectWith("ada");

    await Promise.all(
      range(20).map(async (index) => {
        const { id } = await ada.send(["ada"], { body_md: `needle${index}` });
        expect(ids(await ada.search(`needle${index}`))).toEqual([id]);
      }),
    );
  });

  it("show the words around the match", async () => {
    const { ada } = await projectWith("ada");
    await ada.send(["ada"], {
      body_md: `${"filler ".repeat(100)}the Résumé\nis here ${"more ".repeat(100)}`,
    });
    const [hit] = await ada.search("resume");

    expect(hit).toMatchObject({
      from: "ada",
      subject: "Subject",
      ack_required: 0,
      thread_id: null,
    });
    expect(hit.snippet).toMatch(/^….{20,50}the Résumé is here .{50,150}…$/);
  });

  it("come best first, and page to the end while more mail arrives", async () => {
    const { ada } = await projectWith("ada");
    const bodies = range(7).map((index) => `needle ${"hay ".repeat(index * 5)}`);
    await ada.sendBatch(bodies.map((body_md) => ({ to: "ada", subject: "Subject", body_md })));
    const seen = [];
    for (let page = { has_more: true }; page.has_more; ) {
      page = await ada.call("search_messages", { query: "needle", limit: 3, ...page.next });
      seen.push(...ids(page.result));
      await ada.send(["ada"], { body_md: "needle needle" });
    }

    expect(seen).toEqual([1, 2, 3, 4, 5, 6, 7]);
    expect(await ada.search("needle", { limit: -1 })).toHaveLength(10);
  });

  it("rank a subject, more of the words and more uses of one higher", async () => {
    const { ada } = await projectWith("ada");
    const sent = [
      await ada.send(["ada"], { subject: "Needles", body_md: "a needle and a thread" }),
      await ada.send(["ada"], { body_md: "a needle and a thread" }),
      await ada.send(["ada"], { body_md: "a needle and a needle" }),
      await ada.send(["ada"], { body_md: "a needle and a button" }),
    ];

    expect(ids(await ada.search("needle OR thread"))).toEqual(ids(sent));
  });

  it("never come from another project", async () => {
    const [first, second] = [await projectWith("ada"), await projectWith("ada")];
    await first.ada.send(["ada"], { body_md: "private words" });
    await second.ada.send(["ada"], { body_md: "other words" });

    expect(await first.ada.search("private")).toHaveLength(1);
    expect(await second.ada.search("private OR priv*")).toEqual([]);
  });

  it("reach the last word of the largest and densest body", async () => {
    const { ada } = await projectWith("ada");
    await ada.send(["ada"], { body_md: `${"a日".repeat(65_000)} needle` });

    expect(await ada.search("needle")).toHaveLength(1);
  });

  it("are refused, not cut short, while the index is down", async () => {
    const { ada } = await projectWith("ada");
    const mend = await breakTable(env.HISTORY, "message_index");
    await ada.send(["ada"], { body_md: "needle" });

    await expect(ada.search("needle")).rejects.toMatchObject({ status: 503, retryable: true });
    await refused(ada.search("other"), "SEARCH_UNAVAILABLE");
    await mend();
    expect(await ada.search("needle")).toHaveLength(1);
  });
});
