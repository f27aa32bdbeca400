import type { IncomingMessage } from "node:http";
import { pipeline, type Readable } from "node:stream";
import { json } from "node:stream/consumers";
import type { Dispatcher } from "undici";
import type { Answer, Sending } from "../../client/index.ts";
import { VERSION } from "../../contract/version.ts";
import { PROXY_VARIABLES } from "../system/environment.ts";

export interface HttpAnswer extends Answer {
  body: Readable;
}

/** Longer than the longest wait that a server holds a call for. */
const SILENCE_MS = 75_000;

/** Cloudflare's checks for bots refuse a request that has none. */
const USER_AGENT = { "user-agent": `agent-mail/${VERSION}` };

export function isLoopback(url: string | URL): boolean {
  return /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])$/.test(new URL(url).hostname);
}

/** The proxy's variable that may apply to `url`. A proxy can't reach this machine's own server. */
export function proxyVariableFor(url: string | URL): string | undefined {
  const secure = /^(https|wss):/.test(String(url));
  const names = PROXY_VARIABLES.filter((name) => (secure ? /^http/i : /^http_/i).test(name));
  const name = names.find((each) => process.env[each]);
  return name && !isLoopback(url) ? name : undefined;
}

const proxies: { requests?: Dispatcher; sockets?: Dispatcher } = {};

/** Undici is slow to load, so a command loads it only for a socket, for MCP or for a proxy. */
async function undiciFor(url: string | URL) {
  const undici = await import("./undici.ts");
  if (!proxyVariableFor(url)) return { undici, route: {} };
  // Unless told, undici tunnels only to a secure address, and few proxies forward an upgrade.
  const kind = String(url).startsWith("ws") ? "sockets" : "requests";
  proxies[kind] ??= new undici.EnvHttpProxyAgent({ proxyTunnel: kind === "sockets" });
  return { undici, route: { dispatcher: proxies[kind] } };
}

/** A whole `fetch`, for libraries that need one. */
export async function webFetch(url: string | URL, init: RequestInit = {}): Promise<Response> {
  const { undici, route } = await undiciFor(url);
  const headers = { ...USER_AGENT, ...Object.fromEntries(new Headers(init.headers)) };
  const options = { ...init, ...route, headers } as Parameters<typeof undici.fetch>[1];
  return (await undici.fetch(url, options)) as unknown as Response;
}

/** Gives the socket while it is still connecting. */
export async function openSocket(
  url: string,
  options: { protocols?: string[]; headers?: Record<string, string> } = {},
): Promise<WebSocket> {
  const { undici, route } = await undiciFor(url);
  const headers = { ...USER_AGENT, ...options.headers };
  return new undici.WebSocket(url, { ...options, ...route, headers }) as unknown as WebSocket;
}

/** The client's transport. Node's own `fetch` takes longer to load than a whole command may. */
export async function httpFetch(url: string, given: Sending): Promise<HttpAnswer> {
  const sending = { ...given, headers: { ...USER_AGENT, ...given.headers } };
  const send = proxyVariableFor(url) ? sendByProxy : sendDirectly;
  const { statusCode: status = 0, headers, body } = await send(url, sending);
  return {
    status,
    ok: status >= 200 && status < 300,
    headers: { get: (name) => headers[name]?.toString() ?? null },
    json: () => json(body),
    body,
  };
}

type Received = Pick<IncomingMessage, "statusCode" | "headers"> & { body: Readable };

async function sendByProxy(url: string, sending: Sending): Promise<Received> {
  const { undici, route } = await undiciFor(url);
  const timeouts = { headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS };
  const options = { ...sending, ...route, ...timeouts } as Parameters<typeof undici.request>[1];
  return undici.request(url, options);
}

async function sendDirectly(url: string, sending: Sending): Promise<Received> {
  const { method, headers, body, signal } = sending;
  const { request } = process.getBuiltinModule(
    url.startsWith("https:") ? "node:https" : "node:http",
  );
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const options = { method, headers, signal: signal ?? undefined, timeout: SILENCE_MS };
    const outgoing = request(url, options, resolve).on("error", reject);
    outgoing.on("timeout", () => outgoing.destroy(new Error("the connection went silent")));
    if (body === null || typeof body === "string") outgoing.end(body);
    else if (Symbol.asyncIterator in body)
      pipeline(body, outgoing, (error) => error && reject(error));
    else outgoing.end(body);
  });
  return { statusCode: response.statusCode, headers: response.headers, body: response };
}
