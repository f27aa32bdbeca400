import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface Exchange {
  path: string;
  sent: Buffer;
  /** The server has done the work by now, and this is what it said. */
  answer: { status: number; headers: IncomingMessage["headers"]; body: Buffer };
}

/** Spoils an answer, in place of passing it on. */
export type Fault = (response: ServerResponse, exchange: Exchange) => void;

export const dropped: Fault = (response) => response.destroy();

export const cutOff: Fault = (response, { answer }) => {
  response.writeHead(answer.status, answer.headers);
  response.write(answer.body.subarray(0, answer.body.length / 2), () => response.destroy());
};

export function replaced(status: number, type: string, body: string): Fault {
  return (response) => response.writeHead(status, { "content-type": type }).end(body);
}

export function delayed(ms: number): Fault {
  return (response, { answer }) =>
    void setTimeout(() => response.writeHead(answer.status, answer.headers).end(answer.body), ms);
}

/**
 * Stands between a client and a test's own server until the test ends. A request that `turnsAway`
 * picks gets a 503, and never reaches the server. WebSockets pass untouched.
 */
export async function startProxy(
  target: string,
  faultFor: (exchange: Exchange) => Fault | undefined,
  turnsAway: (path: string) => boolean = () => false,
  onEnd: (stop: () => void) => void = onTestFinished,
): Promise<{ url: string; exchanges: Exchange[] }> {
  const exchanges: Exchange[] = [];
  const proxy = createServer(async (incoming, response) => {
    const { url: path = "/", method, headers } = incoming;
    const sent = await buffer(incoming);
    if (turnsAway(path)) return void response.writeHead(503).end();
    const outgoing = request(target + path, { method, headers, agent: false }).end(sent);
    const [reply] = (await once(outgoing, "response")) as [IncomingMessage];
    const answer = {
      status: reply.statusCode ?? 0,
      headers: reply.headers,
      body: await buffer(reply),
    };
    const exchange = { path, sent, answer };
    exchanges.push(exchange);
    const fault = faultFor(exchange);
    if (fault) fault(response, exchange);
    else response.writeHead(answer.status, answer.headers).end(answer.body);
  }).listen(0, "127.0.0.1");
  const upgraded: Duplex[] = [];
  proxy.on("upgrade", ({ url, headers }, socket) => {
    const { hostname, port } = new URL(target);
    const server = connect(Number(port), hostname);
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    server.write(`GET ${url} HTTP/1.1\r\n${lines.join("")}\r\n`);
    upgraded.push(socket);
    pipeline(socket, server, socket, () => server.destroy());
  });
  await once(proxy, "listening");
  onEnd(() => {
    for (const socket of upgraded) socket.destroy();
    proxy.close().closeAllConnections();
  });
  return { url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`, exchanges };
}
