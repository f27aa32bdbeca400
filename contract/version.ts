import manifest from "../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

/** The oldest Node that runs the command, such as "22.19". */
export const OLDEST_NODE: string = manifest.engines.node.replace(">=", "");

/** What to upgrade, if the command and the server differ by more than a patch version. */
export function versionMismatch(command: string, server: string): string | undefined {
  const minorOf = (version: string): string => version.split(".", 2).join(".");
  const order = minorOf(command).localeCompare(minorOf(server), "en", { numeric: true });
  if (order === 0) return undefined;
  return `The agent-mail command is version ${command}, and the server ${server}. Upgrade the ${order < 0 ? "command" : "server"}.`;
}
