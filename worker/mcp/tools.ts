import type { Tool } from "@modelcontextprotocol/server";
import { didYouMean, nearNames } from "../../common/suggest.ts";
import { MailError, quoted } from "../../contract/errors.ts";
import { type FieldSchema, inputSchemaOf, projectField } from "../../contract/json-schema.ts";
import { type Operation, returnsPage } from "../../contract/operation.ts";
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

/** Only what a model needs: bounds and patterns cost tokens, and an error explains them. */
function slim(schema: FieldSchema): Partial<FieldSchema> {
  const { type, description, items, properties, required } = schema;
  return {
    type,
    ...(description && { description }),
    ...(schema.enum && { enum: schema.enum }),
    ...(schema.default ? { default: schema.default } : {}),
    ...(items && { items: slim(items) as FieldSchema }),
    ...(properties && {
      properties: Object.fromEntries(
        Object.entries(properties).map(([name, field]) => [name, slim(field) as FieldSchema]),
      ),
    }),
    ...(required?.length && { required }),
  };
}

function toolOf(operation: Operation, pinned: boolean): Tool {
  const { name, description, effect } = operation;
  const schema = inputSchemaOf(operation);
  const project = pinned ? undefined : projectField(operation);
  const required = [...(project ? [project] : []), ...(schema.required ?? [])];
  return {
    name,
    description,
    inputSchema: slim({ ...schema, required }) as Tool["inputSchema"],
    ...(isWrappedList(operation) && {
      outputSchema: WRAPPED_LIST as unknown as Tool["outputSchema"],
    }),
    annotations:
      effect === "read" ? { readOnlyHint: true } : { destructiveHint: effect === "destroy" },
  };
}

/** Whether the text of its result is the bare array of rows, as in mcp_agent_mail. */
export function isWrappedList(operation: Operation): boolean {
  return returnsPage(operation) && !operation.showsWholePage;
}

const lists = new Map<string, Tool[]>();

export function listTools({ all, pinned }: { all: boolean; pinned: boolean }): Tool[] {
  const variant = `${all} ${pinned}`;
  let list = lists.get(variant);
  if (!list) {
    list = tools
      .filter(({ listed }) => all || listed === "core")
      .map((operation) => toolOf(operation, pinned));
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
    : didYouMean(near) || " Add ?tools=all to list every tool.";
  throw new MailError("UNKNOWN_TOOL", `Unknown tool: ${quoted(name).slice(1, -1)}.${advice}`);
}
