import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** Stands in front of a local server, adds to each round trip, and notes each request's line. */
export async function startDelay(target: string, roundTripMs: number) {
  const requests: string[] = [];
  const sent: string[] = [];
  const sockets = new Set<Socket>();

  function relay(from: Socket, to: Socket): void {
    const later = (act: () => void) => (roundTripMs ? setTimeout(act, roundTripMs / 2) : act());
    sockets.add(from.setNoDelay());
    from.on("data", (bytes) => later(() => to.write(bytes)));
    from.on("close", () => later(() => to.destroy())).on("error", () => {});
  }

  const proxy = createServer((client) => {
    const server = connect(Number(new URL(target).port), "127.0.0.1");
    client.on("data", (bytes) => {
      const text = bytes.toString("latin1");
      sent.push(text);
      requests.push(...(text.match(/^[A-Z]+ \/\S*(?= HTTP)/gm) ?? []));
    });
    relay(client, server);
    relay(server, client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    requests,
    sent,
    [Symbol.dispose](): void {
      proxy.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
