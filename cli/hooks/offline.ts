import type { JSONRPCRequest } from "@modelcontextprotocol/client";
import { VERSION } from "../../contract/version.ts";
import { instructionsFor } from "../../worker/mcp/instructions.ts";
import { type Listing, listTools } from "../../worker/mcp/tools.ts";

const LISTING: Listing = { all: false, brief: false, pinned: true, session: true };

/**
 * Answers a client that starts while the server is away. If that failed, the client would drop the
 * bridge for the whole session, and its tools and hooks with it.
 */
export function answerOffline({
  method,
  params,
}: JSONRPCRequest): Record<string, unknown> | undefined {
  if (method === "ping") return {};
  if (method === "tools/list") return { tools: listTools(LISTING) };
  if (method !== "initialize") return undefined;
  return {
    protocolVersion: params?.protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "agent-mail", version: VERSION },
    instructions: instructionsFor(LISTING),
  };
}
