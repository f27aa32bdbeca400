import { ProtocolError, ProtocolErrorCode, Server } from "@modelcontextprotocol/server";
import { VERSION } from "../../contract/version.ts";
import { callTool, type McpRequest } from "./call.ts";
import { instructionsFor } from "./instructions.ts";
import { readResource, resourceTemplates } from "./resources/read.ts";
import { type Listing, listTools } from "./tools.ts";

/** A list that could change would invite clients to hold a stream open. */
const FIXED = { listChanged: false };

/** The SDK's low-level server, which is cheap enough to make for every request. */
export function createServer(request: McpRequest, listsAll: boolean): Server {
  const { connection, brief } = request;
  const listing: Listing = {
    all: listsAll,
    brief,
    pinned: connection.pin !== undefined || connection.caller.projectId !== null,
    session: connection.session !== undefined,
  };
  const server = new Server(
    { name: "agent-mail", version: VERSION },
    {
      capabilities: { tools: FIXED, resources: FIXED, prompts: FIXED },
      instructions: instructionsFor(listing),
    },
  );
  server.setRequestHandler("tools/list", () => ({ tools: listTools(listing) }));
  server.setRequestHandler("tools/call", ({ params }) =>
    callTool(request, listing, params.name, params.arguments ?? {}),
  );
  server.setRequestHandler("resources/list", () => ({ resources: [] }));
  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates }));
  server.setRequestHandler("resources/read", ({ params }) => readResource(connection, params.uri));
  server.setRequestHandler("prompts/list", () => ({ prompts: [] }));
  server.setRequestHandler("prompts/get", () => {
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, "This server has no prompts.");
  });
  return server;
}
