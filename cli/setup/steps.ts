import { join } from "node:path";
import { destinationOf } from "../checkout/disk.ts";
import type { ClientName } from "../clients/index.ts";
import { isActionable } from "../system/exit.ts";
import { addApprovals, GEMINI_POLICY_FILE, geminiPolicy } from "./approvals.ts";
import { addServer, hasOwnAddress, LAYOUTS, serverCommands } from "./clients.ts";
import type { Command } from "./command.ts";
import { lineEndingOf, SettingsDocument } from "./document.ts";
import { addHooks } from "./hooks.ts";
import { INCLUDE, includesAgentsFile, withSection } from "./instructions.ts";
import { ProjectFile } from "./project-file.ts";
import { ALL_TOOLS_ARGUMENT } from "./tool-list.ts";

interface Revision {
  text: string;
  /** What a dry run shows. */
  changes: string[];
  remark?: string | undefined;
}

/** One file to set up. `revise` is given its text, or nothing if it does not exist. */
export interface Step {
  name: string;
  revise(text: string | undefined): Revision;
}

function instructionsIn(text = ""): Revision {
  return { text: withSection(text), changes: ["the Agent Mail section"] };
}

/** A new file includes AGENTS.md, since a client that has a file of its own reads only that. */
function ownInstructions(top: string, name: string): Step {
  return {
    name,
    revise(text) {
      const isLink = destinationOf(join(top, name)) === destinationOf(join(top, "AGENTS.md"));
      if (isLink || includesAgentsFile(text ?? "")) return { text: text ?? "", changes: [] };
      return text === undefined
        ? { text: INCLUDE, changes: [INCLUDE.trim()] }
        : instructionsIn(text);
    },
  };
}

/** The file's settings. One that can't be read, or that never mentions us, counts as empty. */
export function settingsIn(top: string, name: string): SettingsDocument {
  let text = "";
  try {
    text = new ProjectFile(top, name).text ?? "";
  } catch (error) {
    if (!isActionable(error)) throw error;
  }
  return new SettingsDocument(name, text.includes("agent-mail") ? text : "");
}

/** Whether an earlier `init` gave the client every tool. */
function hadAllTools(top: string, client: ClientName): boolean {
  try {
    const commands = serverCommands(settingsIn(top, LAYOUTS[client].mcpFile), client);
    return commands.flat().includes(ALL_TOOLS_ARGUMENT);
  } catch (error) {
    if (!isActionable(error)) throw error;
    return false;
  }
}

/** Whether the client will start the bridge, which its hooks can then run in. */
export function isBridged(top: string, client: ClientName): boolean {
  try {
    const { mcpFile } = LAYOUTS[client];
    return !hasOwnAddress(
      new SettingsDocument(mcpFile, new ProjectFile(top, mcpFile).text ?? ""),
      client,
    );
  } catch (error) {
    if (!isActionable(error)) throw error;
    return false;
  }
}

function settings(
  top: string,
  client: ClientName,
  name: string,
  command: Command,
  allTools: boolean,
): Step {
  const { mcpFile, hooksFile } = LAYOUTS[client];
  return {
    name,
    revise(text = "") {
      const file = new SettingsDocument(name, text);
      if (name === hooksFile) addHooks(file, client, command, isBridged(top, client));
      if (name === hooksFile) addApprovals(file, client, allTools);
      const kept = name === mcpFile && !addServer(file, client, command, allTools);
      const remark = kept
        ? "Its agent-mail entry has an address of its own, and stays. Delete it to have it replaced."
        : undefined;
      return { text: file.text, changes: file.changes, remark };
    },
  };
}

function geminiApprovals(allTools: boolean): Step {
  const changes = ["the tools that run without asking"];
  return {
    name: GEMINI_POLICY_FILE,
    revise: (text = "") => ({
      text: geminiPolicy(allTools).replaceAll("\n", lineEndingOf(text)),
      changes,
    }),
  };
}

/** With `allTools` undefined, each client keeps the list of tools that it has. */
export function stepsFor(
  top: string,
  clients: readonly ClientName[],
  command: Command,
  allTools: boolean | undefined,
): Step[] {
  return [
    { name: "AGENTS.md", revise: instructionsIn },
    ...clients.flatMap((client) => {
      const { mcpFile, hooksFile, instructionsFile } = LAYOUTS[client];
      const all = allTools ?? hadAllTools(top, client);
      return [
        ...[...new Set([mcpFile, hooksFile])].map((name) =>
          settings(top, client, name, command, all),
        ),
        ...(client === "gemini" ? [geminiApprovals(all)] : []),
        ...(instructionsFile ? [ownInstructions(top, instructionsFile)] : []),
      ];
    }),
  ];
}
