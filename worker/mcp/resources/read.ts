import { unescape as unescaped } from "node:querystring";
import {
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
  ResourceNotFoundError,
  type ResourceTemplateType,
} from "@modelcontextprotocol/server";
import { toErrorBody } from "../../../common/failure.ts";
import { noteRequest } from "../../../common/log.ts";
import { errorCodes, MailError, quoted } from "../../../contract/errors.ts";
import type { Connection } from "../../access/connection.ts";
import { mailResources } from "./mail.ts";
import { projectResources } from "./projects.ts";
import type { Resource } from "./resource.ts";

const SCHEME = "resource://";
const JSON_TYPE = "application/json";

const resources: readonly Resource[] = [...projectResources, ...mailResources];

/** mcp_agent_mail's resources that have no counterpart, and what to use for each. */
const LEFT_OUT: readonly [RegExp, string][] = [
  [/^(config\/|tooling\/capabilities)/, "Call health_check to see what this key allows."],
  [/^tooling\/(directory|schemas)/, "Use tools/list with ?tools=all, or /openapi.json."],
  [/^tooling\/recent/, "Call list_events."],
  [/^tooling\/locks/, "Call list_file_reservations."],
  [/^tooling\//, "Call project_status, or read the server's request log."],
  [/^product\//, "Read resource://projects, and call search_workspace to search them all."],
];

export const resourceTemplates: ResourceTemplateType[] = resources.map(
  ({ name, subject, parameters, description }) => ({
    name,
    uriTemplate: [
      SCHEME + name,
      subject ? `/{${subject}}` : "",
      parameters.length > 0 ? `{?${parameters.join(",")}}` : "",
    ].join(""),
    description,
    mimeType: JSON_TYPE,
  }),
);

function findResource(address: string): { resource: Resource; subject: string } {
  const path = address.startsWith(SCHEME) ? address.slice(SCHEME.length) : "";
  const resource = resources.find(({ name, subject }) =>
    subject ? path.startsWith(`${name}/`) && path !== `${name}/` : path.replace(/\/$/, "") === name,
  );
  if (resource) return { resource, subject: unescaped(path.slice(resource.name.length + 1)) };
  const advice =
    LEFT_OUT.find(([paths]) => paths.test(path))?.[1] ?? "See resources/templates/list.";
  throw new MailError("NOT_FOUND", `Resource ${quoted(address)} not found. ${advice}`);
}

async function contentsAt(connection: Connection, uri: string): Promise<ReadResourceResult> {
  // Not `URL`, which would rewrite the dots and slashes of a project's path.
  const [address = ""] = uri.split("?", 1);
  const search = new URLSearchParams(uri.slice(address.length));
  const { resource, subject } = findResource(address);
  noteRequest("operation", SCHEME + resource.name);
  const { project: projectKey, ...query } = Object.fromEntries(
    [...search].filter(
      ([name, value]) => value !== "" && (name === "format" || resource.parameters.includes(name)),
    ),
  );
  const { body, page } = await resource.read({ connection, subject, projectKey, query });
  const block = { uri, mimeType: JSON_TYPE };
  if (!page?.has_more) return { contents: [{ ...block, text: JSON.stringify(body) }] };
  for (const [name, value] of Object.entries(page.next ?? {})) search.set(name, String(value));
  const more = { has_more: true, next_uri: `${address}?${search}` };
  // One block, as clients join several into text that is not JSON. A bare list has only `_meta`.
  const text = JSON.stringify(Array.isArray(body) ? body : { ...body, ...more });
  return { contents: [{ ...block, text, _meta: more }] };
}

export async function readResource(
  connection: Connection,
  uri: string,
): Promise<ReadResourceResult> {
  try {
    return await contentsAt(connection, uri);
  } catch (error) {
    const { code, message, retryable } = toErrorBody(error);
    noteRequest("code", code);
    const text = `${code}: ${message}`;
    if (code === "NOT_FOUND") throw new ResourceNotFoundError(uri, text);
    const { InternalError, InvalidParams } = ProtocolErrorCode;
    const isOurs = errorCodes[code].status >= 500;
    throw new ProtocolError(isOurs ? InternalError : InvalidParams, text, { code, retryable });
  }
}
