import type { Dispatcher, Pool } from "undici";
import type { Arguments } from "../../contract/call.ts";
import type { Operation, ResultOf } from "../../contract/operation.ts";
import { restRequest, rpc } from "../support/requests.ts";
import type { Exchange } from "./measure.ts";

export const transports = ["REST", "MCP 2025", "MCP 2026"] as const;
export type Transport = (typeof transports)[number];

const MCP_VERSIONS = { "MCP 2025": "2025-11-25", "MCP 2026": "2026-07-28" };

const REQUEST_META = {
  "io.modelcontextprotocol/protocolVersion": MCP_VERSIONS["MCP 2026"],
  "io.modelcontextprotocol/clientInfo": { name: "bench", version: "1" },
  "io.modelcontextprotocol/clientCapabilities": {},
};

/** The server answered with one of its error codes. */
export class Refusal extends Error {
  readonly code: string;

  constructor(operation: string, text: string) {
    super(`${operation} was refused: ${text}`);
    this.code = text.slice(0, text.indexOf(":"));
  }
}

/** Calls operations with one token over one transport, on connections that are kept alive. */
export class Client {
  readonly #pool: Pool;
  readonly #token: string;
  readonly #transport: Transport;

  constructor(pool: Pool, token: string, transport: Transport) {
    this.#pool = pool;
    this.#token = token;
    this.#transport = transport;
  }

  /** For set-up. It throws a `Refusal`. */
  async call<Op extends Operation>(operation: Op, input: Arguments): Promise<ResultOf<Op>> {
    return this.#decode(operation, await this.#send(this.#encode(operation, input)));
  }

  /** For measuring. It is encoded now and decoded at its check, so the client's work isn't timed. */
  exchange<Op extends Operation>(
    operation: Op,
    input: Arguments,
    check: (result: ResultOf<Op>) => void,
  ): Exchange {
    const request = this.#encode(operation, input);
    return async () => {
      const answer = await this.#send(request);
      return () => check(this.#decode(operation, answer));
    };
  }

  async #send(request: Dispatcher.RequestOptions): Promise<ArrayBuffer> {
    return (await this.#pool.request(request)).body.arrayBuffer();
  }

  #encode({ name }: Operation, input: Arguments): Dispatcher.RequestOptions {
    const headers: Record<string, string> = {
      authorization: `Bearer ${this.#token}`,
      "content-type": "application/json",
    };
    if (this.#transport === "REST") {
      const { path, method, body } = restRequest(name, input);
      return { path, method, headers, body: body && Buffer.from(body) };
    }
    const params: Arguments = { name, arguments: input };
    headers.accept = "application/json, text/event-stream";
    headers["mcp-protocol-version"] = MCP_VERSIONS[this.#transport];
    if (this.#transport === "MCP 2026") {
      headers["mcp-method"] = "tools/call";
      headers["mcp-name"] = name;
      params._meta = REQUEST_META;
    }
    return { path: "/mcp", method: "POST", headers, body: Buffer.from(rpc("tools/call", params)) };
  }

  #decode<Op extends Operation>({ name }: Op, bytes: ArrayBuffer): ResultOf<Op> {
    // A long wait is kept alive with spaces.
    const text = Buffer.from(bytes).toString().trimStart();
    if (!text.startsWith("{")) throw new Error(`${name} did not answer with JSON: ${text}`);
    const answer = JSON.parse(text);
    if (answer.error) throw new Refusal(name, `${answer.error.code}: ${answer.error.message}`);
    if (this.#transport === "REST") return answer;
    if (answer.result.isError) throw new Refusal(name, answer.result.content[0].text);
    return answer.result.structuredContent;
  }
}
