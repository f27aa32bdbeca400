import type { Arguments } from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import { isObject } from "../../contract/fields.ts";
import { runsUnattended } from "../../contract/operation.ts";
import { findTool, isListed, type Listing, toolOf, tools } from "./tools.ts";

/** What `call_tool` was asked for: a call of a tool that the list leaves out, or a text about tools. */
export function readCallTool(
  listing: Listing,
  { name, arguments: args, ...stray }: Arguments,
): { name: string; args: Arguments } | string {
  if (Object.keys(stray).length > 0 || !isObject(args ?? {})) {
    throw new MailError("INVALID_ARGUMENT", "Put the tool's arguments in arguments, as an object.");
  }
  if (!name) {
    return tools
      .filter((tool) => runsUnattended(tool) && !isListed(tool, listing))
      .map((tool) => `${tool.name}: ${tool.description}`)
      .join("\n");
  }
  const tool = findTool(String(name));
  if (!isObject(args)) {
    const { description, inputSchema } = toolOf(tool, { ...listing, all: true });
    return `${description}\nIts arguments: ${JSON.stringify(inputSchema)}`;
  }
  // A person approves and denies tools by name, and this must not be a way round that.
  if (isListed(tool, listing)) {
    throw new MailError("INVALID_ARGUMENT", `${tool.name} is in your list. Call it directly.`);
  }
  if (!runsUnattended(tool)) {
    const message = `${tool.name} is for a person to decide. Ask yours to run: agent-mail call ${tool.name}`;
    throw new MailError("FORBIDDEN", message);
  }
  return { name: tool.name, args };
}
