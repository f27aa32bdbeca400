import { eq } from "drizzle-orm";
import { inDirectory } from "./database.ts";
import type { KeyRow } from "./keys.ts";
import { keys } from "./schema.ts";

type App = Omit<KeyRow, "tokenHash" | "createdAtMs" | "revokedAtMs" | "usedAtMs">;

/** True for a revoked app too, whose row is what keeps it out. */
export async function isKnownApp(env: Env, id: string): Promise<boolean> {
  const row = await inDirectory(env, (db) =>
    db.select({ id: keys.id }).from(keys).where(eq(keys.id, id)).get(),
  );
  return row !== undefined;
}

export async function insertApp(env: Env, app: App): Promise<void> {
  // No token's hash looks like an id, so nobody can present this row as a key.
  const row = { ...app, tokenHash: app.id, createdAtMs: Date.now() };
  await inDirectory(env, (db) => db.insert(keys).values(row).onConflictDoNothing());
}

export async function extendApp(env: Env, id: string, expiresAtMs: number): Promise<void> {
  await inDirectory(env, (db) => db.update(keys).set({ expiresAtMs }).where(eq(keys.id, id)));
}
