import { shellWord } from "../../common/shell-word.ts";
import type * as contract from "../../contract/guard.ts";
import type { InputOf, ResultOf } from "../../contract/operation.ts";
import type { Connection } from "../access/connection.ts";
import { resolveProject } from "../project/resolve.ts";

function folderWord(path: string): string {
  // A shell expands a tilde only outside quotes.
  if (path === "~" || path.startsWith("~/")) return `~/${shellWord(path.slice(2))}`;
  // With "./" in front, cd can't take a relative path for an option or look for it in CDPATH.
  return shellWord(/^([\\/]|[a-z]:)/i.test(path) ? path : `./${path}`);
}

function instruction(
  action: "install" | "uninstall",
  path: string,
): { command: string; message: string } {
  return {
    command: `cd ${folderWord(path)} && agent-mail guard ${action}`,
    message: `Nothing has changed yet, as the server can't reach your checkout. Run the command to ${action} the guard.`,
  };
}

export async function installGuard(
  connection: Connection,
  { project_key, code_repo_path }: InputOf<typeof contract.installGuard>,
): Promise<ResultOf<typeof contract.installGuard>> {
  // A guard for a project that this key can't reach would block every commit.
  await resolveProject(connection, { key: project_key });
  return { hook: "", ...instruction("install", code_repo_path) };
}

export async function uninstallGuard(
  _: Connection,
  { code_repo_path }: InputOf<typeof contract.uninstallGuard>,
): Promise<ResultOf<typeof contract.uninstallGuard>> {
  return { removed: false, ...instruction("uninstall", code_repo_path) };
}
