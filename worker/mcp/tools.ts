import type { Tool } from "@modelcontextprotocol/server";
import { didYouMean, nearNames } from "../../common/suggest.ts";
import { MailError, quoted } from "../../contract/errors.ts";
import { type FieldSchema, inputSchemaOf, projectField } from "../../contract/json-schema.ts";
import { type Operation, returnsPage, runsUnattended } from "../../contract/operation.ts";
import { operations, operationsByName } from "../../contract/operations.ts";

const tools = operations.filter(({ listed }) => listed !== "never");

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

function toolOf(operation: Operation, listing: Listing): Tool {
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

const lists = new Map<string, Tool[]>();

export function listTools(listing: Listing): Tool[] {
  const variant = JSON.stringify(listing);
  let list = lists.get(variant);
  if (!list) {
    list = tools
      .filter(({ listed }) => listing.all || listed === "core")
      .map((operation) => toolOf(operation, listing));
    lists.set(variant, list);
  }
  return list;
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
    : didYouMean(near) || " Add ?tools=all to the address to list every tool.";
  throw new MailError("UNKNOWN_TOOL", `Unknown tool: ${quoted(name).slice(1, -1)}.${advice}`);
}
