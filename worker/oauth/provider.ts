import {
  OAuthAuthorizationServer,
  OAuthError,
  OAuthResourceServer,
} from "@cloudflare/workers-oauth-provider";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { log, noteRequest } from "../../common/log.ts";
import { MailError } from "../../contract/errors.ts";
import { MCP_PATHS } from "./address.ts";
import { IDLE_GRANT_SECONDS, type Issued, renewGrant } from "./grant.ts";

export const AUTHORIZE_PATH = "/authorize";
export const TOKEN_PATH = "/oauth/token";
export const REGISTER_PATH = "/oauth/register";

/** Anyone may register, so what the consent page shows of a client is kept short. */
const registration = z.object({
  client_name: z.string().max(200).nullish(),
  redirect_uris: z.array(z.string().max(1000)).max(10),
});

async function requireRenewed(env: Env, issued: Issued): Promise<void> {
  noteRequest("key_id", issued.grant.keyId);
  const isRenewed = await renewGrant(env, issued).catch(() => {
    // On invalid_grant the library deletes the grant, which an outage must not cause.
    const description = "The directory is not answering. Try again shortly.";
    throw new OAuthError("temporarily_unavailable", { description, statusCode: 503 });
  });
  if (isRenewed) return;
  throw new OAuthError("invalid_grant", { description: "This grant, or its key, is revoked." });
}

function createServer(origin: string, fetchesDocuments: boolean): OAuthAuthorizationServer<Env> {
  return new OAuthAuthorizationServer<Env>({
    issuer: origin,
    resources: [origin, ...MCP_PATHS.map((path) => origin + path)],
    defaultResource: `${origin}/mcp`,
    authorizeEndpoint: AUTHORIZE_PATH,
    tokenEndpoint: TOKEN_PATH,
    clientRegistrationEndpoint: REGISTER_PATH,
    clientIdMetadataDocumentEnabled: fetchesDocuments,
    refreshTokenTTL: IDLE_GRANT_SECONDS,
    refreshTokenIdleTTL: IDLE_GRANT_SECONDS,
    clientRegistrationCallback({ clientMetadata }) {
      const { error } = registration.safeParse(clientMetadata);
      if (!error) return undefined;
      const [problem] = error.issues;
      const description = `${problem?.path.join(".")}: ${problem?.message}`;
      return { code: "invalid_client_metadata", description, status: 400 };
    },
    tokenExchangeCallback: ({ env, props, grantId, clientId }) =>
      requireRenewed(env, { grant: props, grantId, clientId }),
    onError: ({ code, internal }) => noteRequest("code", `${code}:${internal.reason}`),
  });
}

// The library wants its address up front, and a Worker learns its addresses only from requests.
const servers = new LRUCache<string, OAuthAuthorizationServer<Env>>({ max: 100 });

export function authorizationServer(env: Env, origin: string): OAuthAuthorizationServer<Env> {
  const fetchesDocuments = env.AGENT_MAIL_CLIENT_DOCUMENTS !== "off";
  const name = `${origin} ${fetchesDocuments}`;
  const server = servers.get(name) ?? createServer(origin, fetchesDocuments);
  servers.set(name, server);
  return server;
}

/** Only its metadata is served: `connect` guards the resource itself, for keys and tokens alike. */
export function resourceServer(origin: string, suffix: string): OAuthResourceServer<Env> {
  return new OAuthResourceServer<Env>({
    resourceMetadata: {
      resource: origin + suffix,
      resource_name: "Agent Mail",
      authorization_servers: [origin],
    },
    validateToken: () => async () => null,
    handler: { fetch: () => new Response(null, { status: 404 }) },
  });
}

/** Translates what KV throws through the library. */
export function storeFailure(error: unknown): MailError {
  // The library looks up a caller's client id or code as it stands, however long it is.
  if (error instanceof Error && /^KV \w+ failed: 414 /.test(error.message)) {
    return new MailError("INVALID_ARGUMENT", "The client id, code or token is too long.");
  }
  log("error", { event: "oauth.failed", error: String(error) });
  return new MailError("UNAVAILABLE", "The OAuth store is not answering. Try again shortly.");
}
