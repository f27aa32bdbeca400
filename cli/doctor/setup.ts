import { findCheckout } from "../checkout/checkout.ts";
import { isActionable } from "../exit.ts";
import { CLIENT_NAMES, type ClientName, DIALECTS } from "../hooks/clients.ts";
import { hookCommands, LAYOUTS, serverCommands } from "../setup/clients.ts";
import { faultOf } from "../setup/command.ts";
import { SettingsDocument } from "../setup/document.ts";
import { ProjectFile } from "../setup/project-file.ts";
import { type Finding, ok, problem, warning } from "./finding.ts";

/** Checks what `init` left in this checkout. It needs no server. */
export async function diagnoseSetup(): Promise<Finding[]> {
  return orProblem("This checkout", async () => {
    const { path, remote } = await findCheckout();
    if (remote === undefined) return [];
    const findings = await Promise.all(CLIENT_NAMES.map((client) => checkClient(path, client)));
    return findings.flat();
  });
}

async function orProblem(subject: string, check: () => Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await check();
  } catch (error) {
    if (!isActionable(error)) throw error;
    return [problem(`${subject} has a fault: ${error.message}`)];
  }
}

/** A file that init would leave alone, or that never mentions us, counts as empty. */
function settingsIn(top: string, name: string): SettingsDocument {
  let text = "";
  try {
    text = new ProjectFile(top, name).text ?? "";
  } catch (error) {
    if (!isActionable(error)) throw error;
  }
  return new SettingsDocument(name, text.includes("agent-mail") ? text : "");
}

async function checkClient(top: string, client: ClientName): Promise<Finding[]> {
  const { title } = DIALECTS[client];
  const { mcpFile, hooksFile } = LAYOUTS[client];
  const mend = `Run agent-mail init ${client}, with agent-mail on the PATH.`;
  const findings: Finding[] = [];
  const missing: string[] = [];
  for (const [name, part, commandsIn] of [
    [mcpFile, "MCP server", serverCommands],
    [hooksFile, "hooks", hookCommands],
  ] as const) {
    findings.push(
      ...(await orProblem(name, async () => {
        const commands = commandsIn(settingsIn(top, name), client);
        if (commands.length === 0) missing.push(part);
        const fault = commands.map(faultOf).find(Boolean);
        return fault
          ? [problem(`${title} can't start the ${part} in ${name}: ${fault}.`, mend)]
          : [];
      })),
    );
  }
  if (findings.length > 0 || missing.length === 2) return findings;
  // Hooks with no entry of ours are sound: the server may be reached by its address.
  if (!missing.includes("hooks")) return [ok(`${title} is set up.`)];
  return [warning(`${hooksFile} has no hooks, so ${title} hears of no new mail.`, mend)];
}
