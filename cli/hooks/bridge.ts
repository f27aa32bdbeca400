import { resolve } from "node:path";
import {
  isJSONRPCNotification,
  isJSONRPCRequest,
  type JSONRPCMessage,
  ProtocolErrorCode,
  type RequestId,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { AgentMailError } from "../../client/error.ts";
import { resolveArguments } from "../checkout/arguments.ts";
import type { ProjectFiles } from "../checkout/files.ts";
import { connect, headersFor } from "../connect.ts";
import { webFetch } from "../http.ts";
import { modelSettings } from "../settings.ts";
import { warn } from "../terminal.ts";
import { isObject } from "../text.ts";

interface Upstream {
  server: StreamableHTTPClientTransport;
  files: ProjectFiles;
}

async function openServer(cwd: string | undefined, local: StdioServerTransport): Promise<Upstream> {
  const { settings, project, files } = await connect({ cwd, settings: modelSettings() });
  const url = new URL(`${settings.url}/mcp`);
  url.searchParams.set("project", project);
  const requestInit = { headers: headersFor(settings) };
  const server = new StreamableHTTPClientTransport(url, { requestInit, fetch: webFetch });
  server.onmessage = (message) => local.send(message);
  await server.start();
  return { server, files };
}

function explain(error: unknown): string {
  const reason = error instanceof Error ? error.message : String(error);
  return `Agent Mail could not be asked: ${reason.replace(/\.$/, "")}. agent-mail doctor says how to mend it.`;
}

/**
 * Passes MCP between standard input and output and the server, pinned to the checkout's project.
 * Every client can start a command, so none needs the address or the key in its settings.
 */
export async function bridge(cwd: string | undefined): Promise<void> {
  const local = new StdioServerTransport();
  const pending = new Map<RequestId, AbortController>();
  let server: Promise<Upstream> | undefined;

  async function forward(message: JSONRPCMessage): Promise<void> {
    // The server keeps no session. It learns that a waiter has left when the request is dropped.
    if (isJSONRPCNotification(message) && message.method === "notifications/cancelled") {
      pending.get(message.params?.requestId as RequestId)?.abort();
    }
    if (!isJSONRPCRequest(message)) return;
    const { id } = message;
    const request = new AbortController();
    pending.set(id, request);
    try {
      server ??= openServer(cwd, local);
      const upstream = await server;
      const { method, params } = message;
      if (method === "tools/call" && isObject(params?.arguments)) {
        const [tool, folder] = [String(params.name), resolve(cwd ?? ".")];
        try {
          params.arguments = await resolveArguments(upstream.files, tool, params.arguments, folder);
        } catch (error) {
          if (!(error instanceof AgentMailError)) throw error;
          const content = [{ type: "text", text: `${error.code}: ${error.message}` }];
          const result = { content, isError: true, resultType: "complete" };
          return await local.send({ jsonrpc: "2.0", id, result });
        }
      }
      await upstream.server.send(message, { requestSignal: request.signal });
    } catch (cause) {
      if (request.signal.aborted) return;
      // The next call reads the settings again, so a new login needs no restart of the client.
      server = undefined;
      const error = { code: ProtocolErrorCode.InternalError, message: explain(cause) };
      await local.send({ jsonrpc: "2.0", id, error });
    } finally {
      pending.delete(id);
    }
  }

  local.onmessage = forward;
  local.onerror = (error) => warn(error.message);
  const closed = new Promise<void>((resolve) => {
    local.onclose = resolve;
  });
  await local.start();
  await closed;
  for (const request of pending.values()) request.abort();
}
