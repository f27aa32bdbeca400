import { operationsByName } from "../../contract/operations.ts";
import { rpc } from "./requests.ts";

export const BRIEF = "/mcp?answers=brief";

/** The `result` of one JSON-RPC request. */
export async function ask(connection, path, method, params, headers) {
  const response = await connection.http(path, {
    method: "POST",
    body: rpc(method, params),
    headers,
  });
  return (await response.json()).result;
}

/** One agent's calls on a brief connection that is pinned to its project. Each gives its text. */
export function briefly(project, agent_name, connection = project.shared) {
  const path = `${BRIEF}&project=${project.slug}`;
  return async (name, args = {}, headers = {}) => {
    const actor = operationsByName.get(name)?.actor;
    const given = { ...(actor && { [actor]: agent_name }), ...args };
    const result = await ask(connection, path, "tools/call", { name, arguments: given }, headers);
    if (result.structuredContent || result.content.length !== 1) {
      throw new Error(`${name} gave more than one text: ${JSON.stringify(result)}`);
    }
    return result.content[0].text;
  };
}

/** The arguments that an answer says to add for its next page, if it has one. */
export function cursorIn(text) {
  const [, name, value] = /^There is more: repeat the call with (\w+)=(\S+)\.$/m.exec(text) ?? [];
  return name && { [name]: value };
}

/** The ids of the messages that an answer shows. */
export function idsIn(text) {
  return Array.from(text.matchAll(/^#(\d+) from /gm), ([, id]) => Number(id));
}
