import type { HonoRequest } from "hono";
import { LRUCache } from "lru-cache";
import type { Caller } from "../../contract/access.ts";
import { isRootToken } from "../../directory/keys.ts";
import { isAccessToken } from "../oauth/access-token.ts";
import { Allowance, addressOf } from "./allowance.ts";

const BAD_TOKENS_PER_MINUTE = 100;
const REFUSAL_MS = 30_000;
/** Longer than any token that this server issues. It bounds what the caches below can hold. */
const LONGEST_TOKEN = 128;

const badTokens = new Allowance(60, (max) => `This address has sent ${max} bad keys in a minute.`);
const accepted = new LRUCache<string, true>({ max: 10_000 });
const refusedAtMs = new LRUCache<string, number>({ max: 10_000 });

/**
 * Runs `lookUp`, which may read D1 or KV, unless the address has sent too many bad tokens. Many
 * agents can share an address, so tokens that have worked go on working, and one agent that keeps
 * sending a revoked token is refused from memory and uses up little.
 */
export async function checkToken(
  { env, req }: { env: Env; req: HonoRequest },
  token: string,
  lookUp: () => Promise<Caller | undefined>,
): Promise<Caller | undefined> {
  const isTrusted = accepted.get(token) ?? isRootToken(env, token);
  if (!isTrusted) {
    const wasJustRefused = Math.abs(Date.now() - (refusedAtMs.get(token) ?? 0)) < REFUSAL_MS;
    if (wasJustRefused || token.length > LONGEST_TOKEN) return undefined;
    badTokens.check(addressOf(req), BAD_TOKENS_PER_MINUTE);
  }
  const caller = await lookUp();
  if (caller) {
    accepted.set(token, true);
  } else {
    badTokens.use(addressOf(req));
    accepted.delete(token);
    // KV may not yet show an OAuth token that was issued elsewhere, so it gets a second try at once.
    const getsAnotherTry = isAccessToken(token) && !refusedAtMs.has(token);
    refusedAtMs.set(token, getsAnotherTry ? 0 : Date.now());
  }
  return caller;
}
