import { reset } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { forgetCached } from "../../directory/database.ts";

/** Empties D1, R2 and KV, so that no project is left, and cancels every alarm. */
export async function emptyStores(): Promise<void> {
  // `reset` skips a store that has been idle for ten seconds, so each one is woken first.
  for (const database of [env.DIRECTORY, env.HISTORY, env.HISTORY_2]) {
    await database.exec("select 1");
  }
  await env.ARCHIVE.head("any");
  await env.OAUTH_KV.get("any");
  await reset();
  forgetCached();
}
