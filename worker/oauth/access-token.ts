import type { HonoRequest } from "hono";
import type { Caller } from "../../contract/access.ts";
import { cached } from "../../directory/database.ts";
import { allowsOAuth, publicUrl } from "./address.ts";
import { callerOfGrant, type Grant, type Issued } from "./grant.ts";
import { authorizationServer, storeFailure } from "./provider.ts";

/** The library starts every token with its user's id, so this prefix tells tokens from keys. */
const USER_PREFIX = "oauth_";
const LONGEST_TOKEN = 128;

interface AccessToken extends Issued {
  origin: string;
  expiresAtMs: number;
}

export function userIdOf({ keyId }: Grant): string {
  return USER_PREFIX + keyId;
}

export function isAccessToken(token: string): boolean {
  return token.startsWith(USER_PREFIX) && token.includes(":") && token.length <= LONGEST_TOKEN;
}

async function readToken(env: Env, url: URL, token: string): Promise<AccessToken | undefined> {
  if (!allowsOAuth(url)) return undefined;
  const found = await authorizationServer(env, url.origin)
    .getOAuthApi(env)
    .unwrapToken<Grant>(token)
    .catch((error: unknown) => Promise.reject(storeFailure(error)));
  if (typeof found?.audience !== "string") return undefined;
  const { origin } = new URL(found.audience);
  const {
    grant: { props, clientId },
    grantId,
    expiresAt,
  } = found;
  return { grant: props, grantId, clientId, origin, expiresAtMs: expiresAt * 1000 };
}

/** Every route of one origin is the same server, so a token for one of them is good at all. */
export async function callerOfAccessToken(
  env: Env,
  req: HonoRequest,
  token: string,
): Promise<Caller | undefined> {
  const url = publicUrl(req);
  const found = await cached(`access ${token}`, () => readToken(env, url, token));
  if (found?.origin !== url.origin || found.expiresAtMs <= Date.now()) return undefined;
  // Outside the cached read: one cache inside another would double the time that revoking takes.
  return callerOfGrant(env, found);
}
