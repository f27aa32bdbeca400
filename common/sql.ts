import { type SQL, sql } from "drizzle-orm";

/** For `inArray`: the items of a list bound as JSON, which is one parameter however long it is. */
export function itemsOf(json: SQL<string> | string): SQL {
  return sql`(select value from json_each(${json}))`;
}
