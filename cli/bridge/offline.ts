import type { JSONRPCRequest } from "@modelcontextprotocol/client";
import { VERSION } from "../../contract/version.ts";
import { instructionsFor } from "../../worker/mcp/instructions.ts";
import { type Listing, listTools } from "../../worker/mcp/tools.ts";

/**
 * Answers a client that starts while the server is away. If that failed, the client would drop the
 * bridge for the whole session, and its tools and hooks with it.
 */
export function answerOffline(
  { method, params }: JSONRPCRequest,
  allTools: boolean,
): Record<string, unknown> | undefined {
  const listing: Listing = { all: allTools, brief: true, pinned: true, session: true };
  if (method === "ping") return {};
  if (method === "tools/list") return { tools: listTools(listing) };
  if (method !== "initialize") return undefined;
  return {
    protocolVersion: params?.protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "agent-mail", version: VERSION },
    instructions: instructionsFor(listing),
  };
}
