import { InMemoryTransport, type Server } from "@modelcontextprotocol/server";
import type { Caller } from "../contract/access.ts";
import { inputSchemaOf } from "../contract/json-schema.ts";
import { operations } from "../contract/operations.ts";
import { argumentRows, resultOutline } from "../contract/reference.ts";
import { callerOfToken, firstOffLimits } from "../directory/keys.ts";
import { parseQuery } from "../history/query.ts";
import type { Connection } from "./access/connection.ts";
import { app } from "./app.ts";
import { createServer } from "./mcp/server.ts";
import { serveMcp } from "./mcp/transport.ts";

/** After one round, a first MCP call takes about 3 ms more CPU, and after none about 10 ms more. */
const ROUNDS = 8;
const NEWEST_PROTOCOL = "2026-07-28";

/** A directory with nothing in it, so that each rehearsed call ends at "not found". */
const env = {
  DIRECTORY: { prepare: () => ({ bind: () => ({ raw: async () => [] }) }) },
} as unknown as Env;

/** No workspace has this name, so no request can meet what a rehearsal leaves in a cache. */
const caller: Caller = {
  keyId: "",
  workspace: "",
  role: "write",
  projectId: null,
  agent: null,
  verified: false,
};

const clientInfo = { name: "warm-up", version: "1" };
const mail = { project_key: "p", sender_name: "a", to: ["b"], subject: "s", body_md: "b" };
const url = "https://warm-up.invalid/mcp";

function mcpServer(brief: boolean): Server {
  const { signal } = new AbortController();
  const connection: Connection = { env, caller, pin: undefined, url, signal };
  return createServer({ connection, brief, retryKey: undefined, response: undefined }, true);
}

/** In both eras of the protocol. The older one's HTTP transport stops early here, for want of a random id. */
async function rehearse(method: string, params: Record<string, unknown>): Promise<void> {
  const message = { jsonrpc: "2.0", id: 1, method, params } as const;
  const [client, transport] = InMemoryTransport.createLinkedPair();
  client.onmessage = () => client.close();
  await mcpServer(true).connect(transport);
  await client.send(message);

  const headers = { "mcp-protocol-version": NEWEST_PROTOCOL, "mcp-method": method };
  const request = new Request(url, { method: "POST", headers });
  if (typeof params.name === "string") request.headers.set("mcp-name", params.name);
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": NEWEST_PROTOCOL,
    "io.modelcontextprotocol/clientInfo": clientInfo,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  await Promise.all([
    serveMcp(new Request(url, { method: "POST" }), message, mcpServer(true)),
    serveMcp(request, { ...message, params: { ...params, _meta } }, mcpServer(false)),
  ]);
}

/**
 * Runs the code that all requests share once, while the isolate starts. The free plan gives a
 * request 10 ms of CPU, which compiling that code would use up, and start-up has a second of its own.
 * Start-up may not make a `Response`, so a rehearsal fails at its last step, and none is waited for.
 */
export function warmUp(): void {
  app.router.match("GET", "/");
  for (const operation of operations) {
    inputSchemaOf(operation);
    argumentRows(operation);
    resultOutline(operation);
  }
  parseQuery("from:a plan", caller.workspace, 0);
  for (let round = 0; round < ROUNDS; round++) {
    void Promise.allSettled([
      callerOfToken(env, ""),
      firstOffLimits(env, caller, { workspace: "", id: null }, ["a"]),
      rehearse("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo }),
      rehearse("tools/list", {}),
      rehearse("tools/call", { name: "send_message", arguments: mail }),
    ]);
  }
}
