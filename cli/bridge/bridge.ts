import { resolve } from "node:path";
import {
  isJSONRPCNotification,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  ProtocolErrorCode,
  type RequestId,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { AgentMailError } from "../../client/error.ts";
import { resolveArguments } from "../checkout/arguments.ts";
import type { ProjectFiles } from "../checkout/files.ts";
import { workspaceOf } from "../clients/cursor.ts";
import { HOOK_TOOL } from "../clients/settings.ts";
import { headersFor, sessionHeader } from "../connection/client.ts";
import { connect } from "../connection/connect.ts";
import { modelSettings } from "../connection/settings.ts";
import { messageOf } from "../system/exit.ts";
import { logFailure, logged } from "../system/log.ts";
import { isObject } from "../system/text.ts";
import { warn } from "../terminal/print.ts";
import { AlteredCalls } from "./altered-calls.ts";
import { innerCall, retryingFetch } from "./retries.ts";
import { BridgeSessions } from "./sessions.ts";

/** A client waits for its servers as it starts, so one that hangs is soon given up on. */
const START_TIMEOUT_MS = 4000;
/** How long the server has to answer a tool call, besides any time that the call asks to wait. */
const CALL_TIMEOUT_MS = 10_000;
const LONGEST_WAIT_SECONDS = 50;

function timeoutOf({ method, params }: JSONRPCRequest): number {
  if (method !== "tools/call") return START_TIMEOUT_MS;
  const { name, arguments: args } = innerCall(params);
  const seconds =
    Number(Object(args).wait_seconds ?? (name === "wait_for_mail" ? Infinity : 0)) || 0;
  return CALL_TIMEOUT_MS + Math.ceil(Math.min(Math.max(seconds, 0), LONGEST_WAIT_SECONDS)) * 1000;
}

interface Upstream {
  server: StreamableHTTPClientTransport;
  files: ProjectFiles;
}

function explain(error: unknown): string {
  const reason = messageOf(error);
  return `Agent Mail could not be asked: ${reason.replace(/\.$/, "")}. agent-mail doctor says how to mend it.`;
}

function toolResult(text: string, isError: boolean): Record<string, unknown> {
  return { content: [{ type: "text", text }], isError, resultType: "complete" };
}

/**
 * Passes MCP between standard input and output and the server, pinned to the checkout's project
 * and to the calling session. Every client can start a command, so none needs the address or the
 * key in its settings.
 */
class Bridge {
  readonly local = new StdioServerTransport();
  readonly altered = new AlteredCalls();
  readonly #folder: string;
  readonly #allTools: boolean;
  readonly #fetch = retryingFetch();
  readonly #sessions: BridgeSessions;
  readonly #pending = new Map<RequestId, AbortController>();
  #upstream: Promise<Upstream> | undefined;
  #mayCreate = true;

  constructor(folder: string | undefined, allTools: boolean) {
    this.#allTools = allTools;
    this.#folder = resolve(workspaceOf(folder ?? "."));
    this.#sessions = new BridgeSessions(this.#folder, folder ? "bridge of a folder" : "bridge");
  }

  async receive(message: JSONRPCMessage): Promise<void> {
    // The server learns that a waiter has left when the request is dropped.
    if (isJSONRPCNotification(message) && message.method === "notifications/cancelled") {
      this.#pending.get(message.params?.requestId as RequestId)?.abort();
    }
    if (!isJSONRPCRequest(message)) return;
    const { id, method, params } = message;
    const problem = this.altered.take(id);
    // The hooks that an earlier `init` committed come here, and not to the relay.
    if (method === "tools/call" && params?.name === HOOK_TOOL) {
      return this.#reply(id, toolResult(await this.#sessions.runHook(params), false));
    }
    if (problem && method === "tools/call") {
      return this.#reply(id, toolResult(`INVALID_ARGUMENT: ${problem}`, true));
    }
    const request = new AbortController();
    this.#pending.set(id, request);
    const timeout = AbortSignal.timeout(timeoutOf(message));
    const signal = AbortSignal.any([request.signal, timeout]);
    try {
      await (method === "tools/call"
        ? this.#callTool(message, signal)
        : this.#forward(message, signal));
    } catch (cause) {
      if (request.signal.aborted) return;
      // The next call reads the settings again, so a new login needs no restart of the client.
      this.#upstream = undefined;
      await this.#fail(message, timeout.aborted ? "The server gave no answer." : cause);
    } finally {
      this.#pending.delete(id);
    }
  }

  close(): void {
    for (const request of this.#pending.values()) request.abort();
    this.#sessions.close();
  }

  async #fail(message: JSONRPCRequest, cause: unknown): Promise<void> {
    const { id, method } = message;
    logFailure(`Passing on ${method}`, cause);
    try {
      const offline = method === "tools/call" ? undefined : await import("./offline.ts");
      const result = offline?.answerOffline(message, this.#allTools);
      if (result) return this.#reply(id, result);
      throw cause;
    } catch (reason) {
      const error = { code: ProtocolErrorCode.InternalError, message: explain(reason) };
      await this.local.send({ jsonrpc: "2.0", id, error });
    }
  }

  async #callTool(message: JSONRPCRequest, signal: AbortSignal): Promise<void> {
    const { id, params = {} } = message;
    // The caller's session has found or made the project, if there is to be one.
    this.#mayCreate = false;
    const session = await this.#sessions.callerOf(params);
    const { files } = await this.#connect();
    const call = innerCall(params);
    const tool = String(call.name);
    try {
      if (isObject(call.arguments)) {
        call.arguments = await resolveArguments(files, tool, call.arguments, this.#folder);
      }
    } catch (error) {
      if (!(error instanceof AgentMailError)) throw error;
      return this.#reply(id, toolResult(`${error.code}: ${error.message}`, true));
    }
    await this.#forward(message, signal, session);
    if (session && tool === "macro_start_session") await this.#sessions.renamed(session.id);
  }

  async #forward(message: JSONRPCRequest, signal: AbortSignal, session = {}): Promise<void> {
    const { server } = await this.#connect();
    await server.send(message, { requestSignal: signal, headers: sessionHeader(session) });
  }

  #connect(): Promise<Upstream> {
    this.#upstream ??= this.#open();
    return this.#upstream;
  }

  async #open(): Promise<Upstream> {
    const { settings, project, files } = await connect({
      cwd: this.#folder,
      settings: modelSettings(),
      // Coming back must not make again a project that was deleted meanwhile.
      create: this.#mayCreate,
      retries: 0,
      signal: AbortSignal.timeout(START_TIMEOUT_MS),
    });
    this.#mayCreate = false;
    const url = new URL(`${settings.url}/mcp`);
    url.searchParams.set("project", project);
    url.searchParams.set("answers", "brief");
    if (this.#allTools) url.searchParams.set("tools", "all");
    const requestInit = { headers: headersFor(settings) };
    const server = new StreamableHTTPClientTransport(url, { requestInit, fetch: this.#fetch });
    server.onmessage = (message) => this.local.send(message);
    await server.start();
    return { server, files };
  }

  #reply(id: RequestId, result: Record<string, unknown>): Promise<void> {
    return this.local.send({ jsonrpc: "2.0", id, result });
  }
}

export async function bridge(folder: string | undefined, allTools: boolean): Promise<undefined> {
  // One call's failure must not cost the session its tools.
  process.on("unhandledRejection", logged("Work in the bridge"));
  const running = new Bridge(folder, allTools);
  const { local } = running;
  local.onmessage = (message) => running.receive(message);
  local.onerror = (error) => warn(error.message);
  const closed = new Promise<void>((done) => {
    local.onclose = done;
  });
  process.stdin.on("data", running.altered.read);
  await local.start();
  await closed;
  process.stdin.off("data", running.altered.read).pause();
  running.close();
}
