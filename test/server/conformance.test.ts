import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, request, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { sharedServer } from "../support/shared-server.ts";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");

const server = await sharedServer();
let proxy: Server;

/** The suite can't send a key. Every other header, Host included, passes as it came. */
function addKey(): Server {
  const { hostname, port } = new URL(server.url);
  return createServer((incoming, outgoing) => {
    const { method, url: path } = incoming;
    const headers = { ...incoming.headers, authorization: `Bearer ${server.agentKey}` };
    const forwarded = request({ hostname, port, method, path, headers, agent: false }, (answer) => {
      outgoing.writeHead(Number(answer.statusCode), answer.headers).flushHeaders();
      answer.pipe(outgoing);
    });
    forwarded.on("error", () => outgoing.destroy());
    outgoing.on("close", () => forwarded.destroy());
    incoming.pipe(forwarded);
  });
}

beforeAll(async () => {
  proxy = addKey().listen(0, "127.0.0.1");
  await once(proxy, "listening");
});

afterAll(() => {
  proxy.close().closeAllConnections();
});

// The suite also fails if a check on the list passes, so the lists can't go stale.
it.each(["2025-11-25", "2026-07-28"])(
  "passes the MCP conformance suite of %s",
  async (revision) => {
    const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
    const expected = join(ROOT, `test/support/conformance-${revision}.yml`);
    const flags = ["--url", url, "--requirements", revision, "--expected-failures", expected];
    const { error, output } = await new Promise<{ error: unknown; output: string }>((resolve) => {
      execFile(process.execPath, [SUITE, "server", ...flags], (error, stdout, stderr) =>
        resolve({ error, output: stdout + stderr }),
      );
    });

    expect(error === null, output).toBe(true);
  },
);
