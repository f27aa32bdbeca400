import { globSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { TestServer } from "../support/server.ts";
import { until } from "./workerd.ts";

/** A table as the local runtime stores it. No call shows what an erasure has left in D1 or R2. */
export function rowsIn({ dataDir }: TestServer, store: "d1" | "r2", table: string) {
  return globSync(`state/${store}/**/*.sqlite`, { cwd: dataDir }).flatMap((file) => {
    const database = new DatabaseSync(join(dataDir, file), { readOnly: true, timeout: 5000 });
    const has = database.prepare("select 1 from sqlite_master where name = ?").get(table);
    const rows = has ? database.prepare(`select * from ${table}`).all() : [];
    database.close();
    return rows;
  });
}

/** Reads until the value has settled. If it never does, the last one is for a checker to refuse. */
export async function readUntil<Value>(
  hasSettled: (value: Value) => boolean,
  read: () => Value,
): Promise<Value> {
  await until("a store to settle", async () => hasSettled(read())).catch(() => {});
  return read();
}
