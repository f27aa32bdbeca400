// Our entries in a client's list of MCP servers.
import { RELAY, SERVER, type ServerLayout, type Wishes } from "../clients/settings.ts";
import type { SettingsDocument } from "./document.ts";

/** Whether the person has a server of their own by this name, such as one with an address. */
export function isTheirs(servers: unknown, name = SERVER): boolean {
  const entry = Object(servers)[name];
  const launch = JSON.stringify([entry?.command, entry?.args]);
  return entry !== undefined && !/agent-mail.*"hook","(mcp|relay)"/.test(launch);
}

export function addServers(
  file: SettingsDocument,
  layout: ServerLayout,
  wishes: Wishes,
  hasRelay: boolean,
): void {
  const { key, entry, folder } = layout;
  const servers = {
    [SERVER]: [...wishes.bridgeArgs, ...(folder ? [folder] : [])],
    ...(hasRelay && { [RELAY]: ["hook", "relay"] }),
  };
  for (const [name, args] of Object.entries(servers)) {
    if (isTheirs(file.get([key]), name)) continue;
    const launch = { command: "/bin/sh", args: [wishes.gate, folder ?? ".", ...args] };
    if (file.get([key, name]) === undefined) file.set([key, name], { ...launch, ...entry });
    // Whatever else the person has set in the entry is theirs.
    else for (const [field, value] of Object.entries(launch)) file.set([key, name, field], value);
  }
}

export function removeServers(file: SettingsDocument, { key }: ServerLayout): void {
  for (const name of [RELAY, SERVER]) {
    if (file.get([key, name]) && !isTheirs(file.get([key]), name)) file.remove([key, name]);
  }
}
