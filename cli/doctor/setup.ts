import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findCheckout } from "../checkout/checkout.ts";
import { CLIENT_NAMES, type ClientName, DIALECTS } from "../clients/index.ts";
import { LAYOUTS, serverCommands } from "../setup/clients.ts";
import { faultOf } from "../setup/command.ts";
import { hookCommands, lacksHooks } from "../setup/hooks.ts";
import { hasOldSection } from "../setup/instructions.ts";
import { isBridged, settingsIn } from "../setup/steps.ts";
import { isActionable } from "../system/exit.ts";
import { type Finding, ok, problem, warning } from "./finding.ts";

/** Checks what `init` left in this checkout. It needs no server. */
export async function diagnoseSetup(): Promise<Finding[]> {
  return orProblem("This checkout", async () => {
    const { path, remote } = await findCheckout();
    if (remote === undefined) return [];
    const findings = await Promise.all([
      orProblem("AGENTS.md", async () => checkInstructions(path)),
      ...CLIENT_NAMES.map((client) => checkClient(path, client)),
    ]);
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

function checkInstructions(top: string): Finding[] {
  if (!existsSync(join(top, "AGENTS.md"))) return [];
  if (!hasOldSection(readFileSync(join(top, "AGENTS.md"), "utf8"))) return [];
  return [warning("The Agent Mail section of AGENTS.md is out of date.", "Run agent-mail init.")];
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
  if (missing.includes("hooks")) {
    return [
      warning(
        `${hooksFile} has no hooks, so ${title} is neither protected nor told of mail.`,
        mend,
      ),
    ];
  }
  if (lacksHooks(settingsIn(top, hooksFile), client, isBridged(top, client))) {
    const lack = "so its sessions are not briefed, and their git commands are not checked";
    return [warning(`The hooks in ${hooksFile} are out of date, ${lack}.`, mend)];
  }
  return [ok(`${title} is set up.`)];
}
