import { listTools } from "../../worker/mcp/tools.ts";
import type { ClientName } from "../clients/index.ts";
import { SERVER } from "./clients.ts";
import type { SettingsDocument } from "./document.ts";

/** Gemini CLI approves single tools only through a file of policies. */
export const GEMINI_POLICY_FILE = ".gemini/agent-mail.toml";

/** Once any path is named, Gemini CLI stops reading the person's own policies unless they are too. */
const GEMINI_OWN_POLICIES = "~/.gemini/policies";

/** The listed tools that a client may run without asking. Admin and erasing tools are not here. */
function unattendedTools(allTools: boolean): string[] {
  return listTools({ all: allTools, brief: true, pinned: true, session: true })
    .filter(({ annotations }) => !annotations?.destructiveHint)
    .map(({ name }) => name);
}

/** Codex needs nothing here, as it goes by each tool's annotations. */
export function addApprovals(file: SettingsDocument, client: ClientName, allTools: boolean): void {
  if (client === "gemini") file.include(["policyPaths"], [GEMINI_OWN_POLICIES, GEMINI_POLICY_FILE]);
  if (client !== "claude") return;
  const rules = unattendedTools(allTools).map((name) => `mcp__${SERVER}__${name}`);
  file.include(["permissions", "allow"], rules);
}

export function geminiPolicy(allTools: boolean): string {
  const names = unattendedTools(allTools).map((name) => `  "${name}",\n`);
  return `# agent-mail init writes this file. It lets Agent Mail's everyday tools run without asking.
[[rule]]
mcpName = "${SERVER}"
decision = "allow"
# The lowest, so that any rule of your own wins.
priority = 1
toolName = [
${names.join("")}]
`;
}
