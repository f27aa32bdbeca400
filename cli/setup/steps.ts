import { join } from "node:path";
import { destinationOf } from "../checkout/disk.ts";
import type { ClientName } from "../hooks/clients.ts";
import { addHooks, addServer, LAYOUTS } from "./clients.ts";
import type { Command } from "./command.ts";
import { SettingsDocument } from "./document.ts";
import { INCLUDE, includesAgentsFile, withSection } from "./instructions.ts";

export interface Revision {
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

function settings(client: ClientName, name: string, command: Command): Step {
  const { mcpFile, hooksFile } = LAYOUTS[client];
  return {
    name,
    revise(text = "") {
      const file = new SettingsDocument(name, text);
      if (name === hooksFile) addHooks(file, client, command);
      const kept = name === mcpFile && !addServer(file, client, command);
      const remark = kept
        ? "Its agent-mail entry has an address of its own, and stays. Delete it to have it replaced."
        : undefined;
      return { text: file.text, changes: file.changes, remark };
    },
  };
}

export function stepsFor(top: string, clients: readonly ClientName[], command: Command): Step[] {
  return [
    { name: "AGENTS.md", revise: instructionsIn },
    ...clients.flatMap((client) => {
      const { mcpFile, hooksFile, instructionsFile } = LAYOUTS[client];
      return [
        ...[...new Set([mcpFile, hooksFile])].map((name) => settings(client, name, command)),
        ...(instructionsFile ? [ownInstructions(top, instructionsFile)] : []),
      ];
    }),
  ];
}
