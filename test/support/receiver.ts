import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Receiver {
  url: string;
  requests: { path: string; headers: IncomingHttpHeaders; body: string }[];
  /** Replace it to fail, hang or redirect. */
  answer(response: ServerResponse): unknown;
  stop(): void;
}

/** A webhook receiver on a free loopback port. */
export async function startReceiver(): Promise<Receiver> {
  const server = createServer(async (request, response) => {
    const { url: path = "", headers } = request;
    const body = await text(request).catch(() => undefined);
    // The sender was killed halfway through the request.
    if (body === undefined) return;
    receiver.requests.push({ path, headers, body });
    receiver.answer(response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const receiver: Receiver = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/s3cret-path`,
    requests: [],
    answer: (response) => response.end(),
    stop: () => server.close().closeAllConnections(),
  };
  return receiver;
}
