import { routes } from "../../client/routes.ts";
import { type HookEvent, textOf } from "../clients/event.ts";
import { DIALECTS } from "../clients/index.ts";
import { invocationsOf } from "../shell/invocations.ts";

// What kind of tool call a hook is about.

/** Each client puts its own prefix before the tools of an MCP server. */
const OWN_TOOL = /^mcp_+agent[-_]mail_+(\w+)$/;
/** Tools that a model calls around its mail, and that are no work in themselves. */
const BOOKKEEPING = /^(ToolSearch|TodoWrite|Task(Create|Update|List|Get)|update_plan|write_todos)$/;
const MAIL_PROGRAMS = new Set(["agent-mail", "sleep", "echo", "cd", ""]);

export function isEdit({ client, tool }: HookEvent): boolean {
  return DIALECTS[client].editTools.split("|").includes(tool);
}

export function shellLineOf({ client, tool, toolInput }: HookEvent): string | undefined {
  return tool === DIALECTS[client].shellTool ? (textOf(toolInput.command) ?? "") : undefined;
}

/** Whether a tool call is more than mail, and so shows that the session is not in a mail loop. */
export function isWork(event: HookEvent): boolean {
  const own = OWN_TOOL.exec(event.tool)?.[1];
  if (own) return own === "finish_task";
  const line = shellLineOf(event);
  if (line === undefined) return event.tool !== "" && !BOOKKEEPING.test(event.tool);
  return invocationsOf(line, event.cwd).some(
    ({ program, outputs }) => !MAIL_PROGRAMS.has(program) || outputs.length > 0,
  );
}

/** The agent that a call of one of our tools wrote as. A bridge tells the server this by itself. */
export function actorOf({ tool, toolInput }: HookEvent): string | undefined {
  const name = OWN_TOOL.exec(tool)?.[1] ?? "";
  const route = Object.hasOwn(routes, name) ? routes[name as keyof typeof routes] : undefined;
  return route?.writes && route.actor ? textOf(toolInput[route.actor]) : undefined;
}
