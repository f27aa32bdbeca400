import { env } from "cloudflare:workers";
import { expect, it } from "vitest";
import { projectWith, setVariable } from "../support/api.ts";

async function rowsIn(database) {
  return (await database.prepare("select rowid from message_index").all()).results.length;
}

it("indexes new projects in the database that is named, and old ones where they were", async () => {
  const first = await projectWith("ada");
  setVariable("AGENT_MAIL_HISTORY", "HISTORY_2");
  const second = await first.sibling("second", "ada");

  for (const { ada } of [first, second, second]) await ada.send(["ada"]);
  for (const { ada } of [first, second]) await ada.search("body");
  const { result } = await first.shared.rest("search_workspace", { query: "body" });

  expect(result.map(({ project }) => project)).toEqual([first.slug, second.slug, second.slug]);
  expect([await rowsIn(env.HISTORY), await rowsIn(env.HISTORY_2)]).toEqual([1, 2]);
});
