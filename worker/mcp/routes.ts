import {
  INVALID_REQUEST,
  originValidationResponse,
  PARSE_ERROR,
} from "@modelcontextprotocol/server";
import { type Context, Hono } from "hono";
import { errorCodes, MailError } from "../../contract/errors.ts";
import { connect, type HonoEnv } from "../access/connection.ts";
import { readJson } from "../arguments/json.ts";
import { respondEarlyIfNeeded } from "../waits/early-response.ts";
import { createServer } from "./server.ts";
import { serveMcp } from "./transport.ts";

const SERVER_ERROR = -32000;
const UNBORROWABLE_HOST = /^(localhost|[\d.]+|\[.*\])$/;

function rpcError(status: number, code: number, message: string, headers?: HeadersInit): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code, message } }, { status, headers });
}

async function serve(c: Context<HonoEnv>): Promise<Response> {
  const connection = await connect(c);
  if (c.req.method !== "POST") {
    return rpcError(405, SERVER_ERROR, "This server is stateless: POST JSON-RPC.", {
      allow: "POST",
    });
  }
  let body: unknown;
  try {
    body = await readJson(c.req.raw);
  } catch (error) {
    if (!(error instanceof MailError)) throw error;
    const code = error.code === "INVALID_ARGUMENT" ? PARSE_ERROR : SERVER_ERROR;
    return rpcError(errorCodes[error.code].status, code, `${error.code}: ${error.message}`);
  }
  if (body === undefined) return rpcError(400, PARSE_ERROR, "The request body is empty.");
  // One request must not carry a hundred calls past the rate limit.
  if (Array.isArray(body)) return rpcError(400, INVALID_REQUEST, "Send one message per request.");
  const { tools, answers = "json" } = c.req.query();
  if (answers !== "brief" && answers !== "json") {
    return rpcError(400, INVALID_REQUEST, "In the address, answers must be brief or json.");
  }
  const request = {
    connection,
    brief: answers === "brief",
    retryKey: c.req.header("idempotency-key"),
  };
  return respondEarlyIfNeeded({ env: c.env, heartbeats: true }, (response) =>
    serveMcp(c.req.raw, body, createServer({ ...request, response }, tools === "all")),
  );
}

function allowedHosts({ req, env }: Context<HonoEnv>, origin: string): string[] {
  const listed = env.AGENT_MAIL_ORIGINS?.split(",").map((host) => host.trim().toLowerCase()) ?? [];
  const { hostname } = new URL(req.url);
  // Anyone can point a name of their own at this server, but not with a certificate to match.
  const isOurs = origin.startsWith("https:") || UNBORROWABLE_HOST.test(hostname);
  return isOurs ? [hostname, ...listed] : listed;
}

async function serveBrowser(c: Context<HonoEnv>, origin: string): Promise<Response> {
  const foreign = originValidationResponse(c.req.raw, allowedHosts(c, origin));
  if (foreign) return foreign;
  // Set on the context, so that a refusal carries them too and the page can start OAuth from it.
  c.header("access-control-allow-origin", origin);
  c.header("access-control-expose-headers", "WWW-Authenticate, Retry-After, X-Request-Id");
  c.header("vary", "Origin");
  if (c.req.method === "OPTIONS") {
    c.header("access-control-allow-headers", c.req.header("access-control-request-headers"));
    return c.body(null, 204);
  }
  const response = await serve(c);
  return c.newResponse(response.body, response);
}

function handle(c: Context<HonoEnv>): Promise<Response> {
  const origin = c.req.header("origin");
  return origin === undefined ? serve(c) : serveBrowser(c, origin);
}

export const mcpRoutes = new Hono<HonoEnv>().all("/mcp", handle).all("/api", handle);
