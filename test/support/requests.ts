import { stringify } from "safe-stable-stringify";
import { operationsByName } from "../../contract/operations.ts";
import { hasBody, pathParameters } from "../../contract/routes.ts";

function asText(value) {
  return typeof value === "object" ? JSON.stringify(value) : String(value).toWellFormed();
}

/** The path, method and body of an operation's REST call. */
export function restRequest(name, args) {
  const operation = operationsByName.get(name);
  const rest = { ...args };
  let path = operation.route[1];
  for (const { parameter, field } of pathParameters(operation)) {
    path = path.replace(`{${parameter}}`, encodeURIComponent(asText(rest[field])));
    delete rest[field];
  }
  const method = operation.route[0];
  if (hasBody(operation)) return { path, method, body: JSON.stringify(rest) };
  const query = new URLSearchParams(
    Object.entries(rest).flatMap(([field, value]) =>
      [value ?? []].flat().map((one) => [field, asText(one)]),
    ),
  );
  return { path: query.size ? `${path}?${query}` : path, method };
}

export function rpc(method, params) {
  return JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
}

/** A client for one key, over any `fetch`. Refusals are thrown with their code. */
export function clientFor(fetcher, token, headers = {}) {
  function http(path, init = {}) {
    const authorization = token ? { authorization: `Bearer ${token}` } : {};
    return fetcher(path, { ...init, headers: { ...authorization, ...headers, ...init.headers } });
  }

  /** The whole MCP result, with its text blocks. */
  async function tool(name, args = {}, init = {}) {
    const body = rpc("tools/call", { name, arguments: args });
    const response = await http("/mcp", { method: "POST", body, ...init });
    const answer = await response.json();
    if (answer.error) throw refusal({ status: response.status, ...answer.error });
    return answer.result;
  }

  async function mcp(name, args, init) {
    const result = await tool(name, args, init);
    const { notice: _, ...structured } = result.structuredContent ?? {};
    if (!result.isError) return structured;
    const [, code, message] = /^([A-Z_]+): (.*)$/s.exec(result.content[0].text);
    throw refusal({ code, message });
  }

  async function rest(name, args = {}, init = {}) {
    const { path, ...request } = restRequest(name, args);
    const response = await http(path, { ...request, ...init });
    if (response.ok && operationsByName.get(name).bytes === "response") return response.bytes();
    const answer = await response.json();
    if (answer.error?.code) throw refusal({ status: response.status, ...answer.error });
    // Every result in the suite is held to the contract, with no field missing or undeclared.
    const declared = operationsByName.get(name).output.parse(answer);
    if (stringify(declared) !== stringify(answer)) {
      throw new Error(`${name} gave a field that its contract lacks: ${JSON.stringify(answer)}`);
    }
    return answer;
  }

  return { token, http, tool, mcp, rest };
}

function refusal(fields) {
  return Object.assign(new Error(fields.message), fields);
}
