import type { HonoRequest } from "hono";
import { MailError } from "../../contract/errors.ts";

export const RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource";

/** OAuth compares these exactly, so each spelling that a user may type is a resource. */
export const MCP_PATHS = ["/mcp", "/mcp/", "/api", "/api/"];

const HTTPS_ORIGIN = /^https:\/\/([\w.-]+|\[[\da-f:]+\])(:\d+)?$/;
const LOOPBACK_ORIGIN = /^http:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/;

/** Our own parameters, in the characters that a resource may hold. Any other could be a secret. */
const OWN_QUERY = /^([?&](tools|project|answers|caller)=([\w:/@!$()*+,;=.~-]|%[\da-fA-F]{2})*)+$/;

/** The request's address as the client knows it, which a proxy that ends TLS has changed. */
export function publicAddress(req: HonoRequest): string {
  const isBehindTls = req.header("x-forwarded-proto") === "https";
  return isBehindTls ? req.url.replace(/^http:/, "https:") : req.url;
}

export function publicUrl(req: HonoRequest): URL {
  return new URL(publicAddress(req));
}

export function allowsOAuth({ origin }: URL): boolean {
  return HTTPS_ORIGIN.test(origin) || LOOPBACK_ORIGIN.test(origin);
}

export function requireOAuthUrl(req: HonoRequest): URL {
  const url = publicUrl(req);
  if (allowsOAuth(url)) return url;
  throw new MailError(
    "NOT_FOUND",
    "OAuth needs HTTPS or a loopback address. At this one, send 'Authorization: Bearer <key>'.",
  );
}

/**
 * What follows the origin in the resource that an address belongs to. Connectors insist on the
 * address as it was typed. Everything but MCP belongs to the bare origin.
 */
export function resourceSuffix(path: string, query: string): string {
  if (!MCP_PATHS.includes(path)) return "";
  return OWN_QUERY.test(query) ? path + query : path;
}

/** The WWW-Authenticate header, from which a client finds its way through OAuth. */
export function challenge(req: HonoRequest): string {
  const url = publicUrl(req);
  if (!allowsOAuth(url)) return "Bearer";
  const metadata = url.origin + RESOURCE_METADATA_PATH + resourceSuffix(url.pathname, url.search);
  const error = req.header("authorization") === undefined ? "" : 'error="invalid_token", ';
  return `Bearer ${error}resource_metadata="${metadata}"`;
}
