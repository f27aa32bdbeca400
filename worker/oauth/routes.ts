import { type Context, Hono, type MiddlewareHandler, type Next } from "hono";
import { bodyLimit } from "hono/body-limit";
import { noteRequest } from "../../common/log.ts";
import { errorCodes, type MailError } from "../../contract/errors.ts";
import { Allowance, addressOf } from "../access/allowance.ts";
import { type HonoEnv, requireConfigured } from "../access/connection.ts";
import { RESOURCE_METADATA_PATH, requireOAuthUrl, resourceSuffix } from "./address.ts";
import { consent } from "./consent.ts";
import {
  AUTHORIZE_PATH,
  authorizationServer,
  REGISTER_PATH,
  resourceServer,
  storeFailure,
  TOKEN_PATH,
} from "./provider.ts";

/** These routes need no key, and a registration is stored as it comes. */
const BODY_BYTES = 8192;

/** OAuth clients read errors in this shape only. */
function oauthError(status: number, error: string, error_description: string): Response {
  noteRequest("code", error);
  return Response.json({ error, error_description }, { status });
}

const smallBody = bodyLimit({
  maxSize: BODY_BYTES,
  onError: () => oauthError(413, "invalid_request", `The body is over ${BODY_BYTES} bytes.`),
});

/** Lets each address have `max` answers of the kind that `counts`, and then refuses before KV is used. */
function limited(
  allowance: Allowance,
  max: number,
  counts: (status: number) => boolean,
): MiddlewareHandler<HonoEnv> {
  return async (c, next) => {
    const address = addressOf(c.req);
    try {
      allowance.check(address, max);
    } catch (error) {
      const { message, details } = error as MailError;
      const refusal = oauthError(429, "temporarily_unavailable", message);
      refusal.headers.set("retry-after", String(details.retry_after_seconds));
      return refusal;
    }
    // Counted first and given back after, so that a burst can't pass while its answers are pending.
    const giveBack = allowance.use(address);
    await next();
    if (!counts(c.res.status)) giveBack();
    return undefined;
  };
}

/** Each one is a KV write, and the free plan has 1,000 a day. */
const fewRegistrations = limited(
  new Allowance(3600, (max) => `This address has registered ${max} apps in an hour.`),
  60,
  (status) => status === 201,
);
const fewRefusals = limited(
  new Allowance(60, (max) => `This address has had ${max} OAuth requests refused in a minute.`),
  100,
  (status) => status >= 400 && status < 500,
);

function whenConfigured(c: Context<HonoEnv>, next: Next): Promise<void> {
  requireConfigured(c.env);
  return next();
}

function contextOf(c: Context<HonoEnv>): ExecutionContext {
  return c.executionCtx as ExecutionContext;
}

async function serveAuthorizationServer(c: Context<HonoEnv>): Promise<Response> {
  const url = requireOAuthUrl(c.req);
  const server = authorizationServer(c.env, url.origin);
  try {
    return await server.fetch(new Request(url, c.req.raw), c.env, contextOf(c));
  } catch (thrown) {
    const { code, message } = storeFailure(thrown);
    const { status, retryable } = errorCodes[code];
    return oauthError(status, retryable ? "temporarily_unavailable" : "invalid_request", message);
  }
}

function serveResourceMetadata(c: Context<HonoEnv>): Promise<Response> {
  const url = requireOAuthUrl(c.req);
  const suffix = resourceSuffix(url.pathname.slice(RESOURCE_METADATA_PATH.length), url.search);
  return resourceServer(url.origin, suffix).fetch(new Request(url, c.req.raw), c.env, contextOf(c));
}

export const oauthRoutes = new Hono<HonoEnv>()
  .all(`${RESOURCE_METADATA_PATH}/*`, whenConfigured, serveResourceMetadata)
  .all("/.well-known/oauth-authorization-server", whenConfigured, serveAuthorizationServer)
  .all(REGISTER_PATH, whenConfigured, fewRegistrations, smallBody, serveAuthorizationServer)
  .all(TOKEN_PATH, whenConfigured, fewRefusals, smallBody, serveAuthorizationServer)
  .on(["GET", "POST"], AUTHORIZE_PATH, whenConfigured, fewRefusals, smallBody, consent);
