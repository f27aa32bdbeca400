import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";

const FOLDERS = {
  config: ["XDG_CONFIG_HOME", ".config"],
  data: ["XDG_DATA_HOME", ".local/share"],
  state: ["XDG_STATE_HOME", ".local/state"],
} as const;

/** The variables that say how to reach other machines. */
export const PROXY_VARIABLES = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].flatMap((name) => [
  name,
  name.toLowerCase(),
]);

/** One of this user's folders for Agent Mail. It may not exist yet. */
export function userFolder(kind: keyof typeof FOLDERS): string {
  const [variable, usual] = FOLDERS[kind];
  const chosen = process.env[variable];
  return join(chosen && isAbsolute(chosen) ? chosen : join(homedir(), usual), "agent-mail");
}

/** An empty variable counts as not set. */
export function variable(name: string, env = process.env): string | undefined {
  return env[name]?.trim() || undefined;
}
