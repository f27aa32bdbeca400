import { eq } from "drizzle-orm";
import { expect, it } from "vitest";
import { cursors } from "../../durable-objects/project/core/schema.ts";
import { db, statement } from "../../durable-objects/project/core/statement.ts";

it("throws for a missing or misspelt parameter, where SQLite would bind NULL", () => {
  const byName = statement((p) => db.select().from(cursors).where(eq(cursors.follower, p.name)));

  expect(() => byName.get({}, {})).toThrow("No value for 'name'");
  expect(() => byName.get({}, { nmae: "archive" })).toThrow("No value for 'name'");
});
