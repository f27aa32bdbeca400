import { expect, it } from "vitest";
import { take } from "../../cli/connection/lists.ts";
import { AgentMail } from "../../client/index.ts";

it("keeps the warnings of every page that the command lists, once each", async () => {
  const warnings = ["The search index rejects message 7."];
  const pages = [
    { result: [{ id: 1 }], has_more: true, next: { cursor: "1-1" }, warnings },
    { result: [{ id: 2 }], has_more: false, warnings },
  ];
  const fetch = async () => Response.json(pages.shift());
  const mail = new AgentMail({ url: "http://127.0.0.1", token: "key", project: "demo", fetch });

  expect(await take(mail, "search_messages", { query: "a" })).toEqual({
    result: [{ id: 1 }, { id: 2 }],
    has_more: false,
    warnings,
  });
});
