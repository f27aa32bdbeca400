import type { Tool } from "@modelcontextprotocol/server";
import { cached } from "../../common/cached.ts";
import { didYouMean, nearNames } from "../../common/suggest.ts";
import { CALL_TOOL } from "../../contract/call.ts";
import { MailError, quoted } from "../../contract/errors.ts";
import { type FieldSchema, inputSchemaOf, projectField } from "../../contract/json-schema.ts";
import { type Operation, returnsPage, runsUnattended } from "../../contract/operation.ts";
import { operations, operationsByName } from "../../contract/operations.ts";

export const tools = operations.filter(({ listed }) => listed !== "never");

/** A session pays for its list on every turn, so it gets only these of the everyday tools. */
const SESSION_TOOLS = `macro_start_session ensure_project register_agent list_agents
  send_message reply_message fetch_inbox wait_for_mail get_message get_thread acknowledge_message
  search_messages claim_task finish_task
  file_reservation_paths check_file_reservations release_file_reservations`.split(/\s+/);

const callTool: Tool = {
  name: CALL_TOOL,
  description:
    "Call a tool that is not listed, such as one that an answer names. Leave out arguments to see what it takes, or name to list them.",
  inputSchema: {
    type: "object",
    properties: { name: { type: "string" }, arguments: { type: "object" } },
  },
  annotations: { destructiveHint: false, openWorldHint: false },
};

/** mcp_agent_mail's tools that have no counterpart, and what to use for each. */
const LEFT_OUT: readonly [RegExp, string][] = [
  [/_window(_identities)?$/, "Call register_agent with a name, which resumes that agent."],
  [/^(summarize_recent|fetch_summary)$/, "Use summarize_thread, get_thread or search_messages."],
  [/^fetch_inbox_product$/, "Use list_projects, and fetch_inbox in each."],
  [/^summarize_thread_product$/, "Use search_workspace, and summarize_thread in each project."],
  [/_product$|^products_link$/, "Use search_workspace, and Name@project to mail another project."],
  [/_build_slot$/, "Reserve 'tool://build' with file_reservation_paths."],
];

/** FastMCP clients unwrap `result` when a tool's output schema has this flag. */
const WRAPPED_LIST = {
  type: "object",
  properties: { result: { type: "array", items: { type: "object" } } },
  required: ["result"],
  "x-fastmcp-wrap-result": true,
} as const;

/** The kind of connection that a list of tools is for. */
export interface Listing {
  all: boolean;
  brief: boolean;
  pinned: boolean;
  /** It belongs to a session, which has a name, a program and a model. */
  session: boolean;
}

const PART: FieldSchema = { type: "integer", description: "Of a long text" };

/** Only what a model needs. A bound that it might meet is in the description. */
function slim(schema: FieldSchema): FieldSchema {
  const { type, description, items, properties, required } = schema;
  return {
    type,
    ...(description && { description }),
    ...(schema.enum && { enum: schema.enum }),
    ...(schema.default ? { default: schema.default } : {}),
    ...(items && { items: slim(items) }),
    ...(properties && {
      properties: Object.fromEntries(
        Object.entries(properties).map(([name, field]) => [name, slim(field)]),
      ),
    }),
    ...(required?.length && { required }),
  };
}

/** A call still takes these, but the connection supplies them or has no use for them, or few calls need them. */
function unlistedArguments(operation: Operation, listing: Listing): unknown[] {
  const { all, brief, pinned, session } = listing;
  return [
    ...(all ? [] : (operation.rare ?? [])),
    (brief || operation.effect === "read") && "idempotency_key",
    // Deleting a project takes its name even so.
    pinned && !inputSchemaOf(operation).required?.includes("project_key") && "project_key",
    pinned && "git_remote",
    // The call that starts a session may rename it.
    session && !all && !operation.creates?.includes("agent") && operation.actor,
    ...(session ? ["human_key", "program", "model"] : ["serve"]),
  ];
}

function inputSchemaFor(operation: Operation, listing: Listing): FieldSchema {
  const schema = inputSchemaOf(operation);
  const unlisted = unlistedArguments(operation, listing);
  const defaults = (listing.brief && operation.briefDefaults) || {};
  const fields = Object.entries(schema.properties ?? {})
    .filter(([name]) => !unlisted.includes(name))
    .map(([name, field]): [string, FieldSchema] => [
      name,
      { ...field, default: defaults[name] ?? field.default },
    ]);
  if (listing.brief && operation.readInParts) fields.push(["part", PART]);
  const needed = [listing.pinned ? undefined : projectField(operation), ...(schema.required ?? [])];
  const required = fields
    .map(([name]) => name)
    .filter((name) => needed.includes(name) && !(listing.session && name === operation.actor));
  return slim({ ...schema, properties: Object.fromEntries(fields), required });
}

/** Codex runs a tool unasked if it only reads, or if it neither destroys nor reaches outside. */
function annotationsOf(operation: Operation): Tool["annotations"] {
  if (operation.effect === "read") return { readOnlyHint: true, openWorldHint: false };
  return { destructiveHint: !runsUnattended(operation), openWorldHint: false };
}

export function toolOf(operation: Operation, listing: Listing): Tool {
  return {
    name: operation.name,
    description: operation.description,
    inputSchema: inputSchemaFor(operation, listing) as unknown as Tool["inputSchema"],
    ...(!listing.brief &&
      isWrappedList(operation) && {
        outputSchema: WRAPPED_LIST as unknown as Tool["outputSchema"],
      }),
    annotations: annotationsOf(operation),
  };
}

/** Whether the text of its result is the bare array of rows, as in mcp_agent_mail. */
export function isWrappedList(operation: Operation): boolean {
  return returnsPage(operation) && !operation.showsWholePage;
}

export function isListed({ name, listed }: Operation, { all, session }: Listing): boolean {
  return all || (session ? SESSION_TOOLS.includes(name) : listed === "core");
}

const lists = new Map<string, Tool[]>();

export function listTools(listing: Listing): Tool[] {
  return cached(lists, JSON.stringify(listing), () => {
    const list = tools
      .filter((operation) => isListed(operation, listing))
      .map((operation) => toolOf(operation, listing));
    return listing.all ? list : [...list, callTool];
  });
}

export function findTool(name: string): Operation {
  const operation = operationsByName.get(name);
  if (operation && operation.listed !== "never") return operation;
  const instead = LEFT_OUT.find(([names]) => names.test(name))?.[1];
  const near = nearNames(
    name,
    tools.map((tool) => tool.name),
  );
  const advice = instead
    ? ` ${instead}`
    : didYouMean(near) || ` ${CALL_TOOL} with no name lists more tools.`;
  throw new MailError("UNKNOWN_TOOL", `Unknown tool: ${quoted(name).slice(1, -1)}.${advice}`);
}
