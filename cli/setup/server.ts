// Our entry in a client's list of MCP servers.
import { SERVER, type ServerLayout, type Wishes } from "../clients/settings.ts";
import type { SettingsDocument } from "./document.ts";

/** Whose the agent-mail entry in a list of servers is. A person's own may have an address. */
export function ownerOfEntry(servers: unknown) {
  const entry = Object(servers)[SERVER];
  if (entry === undefined) return "nobody";
  const launch = JSON.stringify([entry?.command, entry?.args]);
  return /agent-mail.*"hook","mcp"/.test(launch) ? "us" : "the person";
}

export function addServer(file: SettingsDocument, layout: ServerLayout, wishes: Wishes): void {
  const { key, entry, folder } = layout;
  const args = [wishes.gate, folder ?? ".", ...wishes.bridgeArgs, ...(folder ? [folder] : [])];
  const launch = { command: "/bin/sh", args };
  if (file.get([key, SERVER]) === undefined) file.set([key, SERVER], { ...launch, ...entry });
  // Whatever else the person has set in the entry is theirs.
  else for (const [name, value] of Object.entries(launch)) file.set([key, SERVER, name], value);
}
