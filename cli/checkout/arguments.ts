import { isAbsolute } from "node:path";
import { destinationOf } from "./disk.ts";
import type { ProjectFiles } from "./files.ts";
import { resolvePatterns } from "./patterns.ts";

type Arguments = Record<string, unknown>;

/** The argument of each tool that holds paths. */
const PATH_ARGUMENTS: ReadonlyMap<string, string> = new Map([
  ["file_reservation_paths", "paths"],
  ["check_file_reservations", "paths"],
  ["renew_file_reservations", "paths"],
  ["release_file_reservations", "paths"],
  ["transfer_file_reservations", "paths"],
  ["macro_file_reservation_cycle", "paths"],
  ["macro_start_session", "file_reservation_paths"],
]);

/** The paths in an argument, which a model may give as one string, or as a list in JSON text. */
function listIn(value: unknown): string[] | undefined {
  if (typeof value === "string") {
    if (!/^\s*\[\s*["'\]]/.test(value)) return /^[^{]*,|\n|^$/.test(value) ? undefined : [value];
    try {
      return listIn(JSON.parse(value));
    } catch {
      // The server says what is wrong with it.
      return undefined;
    }
  }
  const isList = Array.isArray(value) && value.every((item) => typeof item === "string");
  return isList ? value : undefined;
}

/**
 * A tool call's arguments, with every path spelled as git names it. `folder` is where the caller
 * began. Throws an `AgentMailError` for a path that would protect nothing.
 */
export async function resolveArguments(
  files: ProjectFiles,
  tool: string,
  args: Arguments,
  folder: string,
): Promise<Arguments> {
  const resolved = { ...args };
  // A sub-folder, a link or a new worktree must not be taken for a checkout or project of its own.
  for (const field of ["project_key", "human_key"]) {
    const key = args[field];
    if (typeof key !== "string" || !isAbsolute(key) || key.includes("\0")) continue;
    if (await files.place(destinationOf(key))) resolved[field] = files.checkout.path;
  }
  const field = PATH_ARGUMENTS.get(tool);
  const paths = field && listIn(args[field]);
  if (!field || !paths) return resolved;
  resolved[field] = /^(true|1)$/i.test(String(args.literal))
    ? await resolveFiles(files, paths)
    : await resolvePatterns(files, paths, { folder });
  return resolved;
}

async function resolveFiles(files: ProjectFiles, paths: string[]): Promise<string[]> {
  const names: string[] = [];
  for (const path of paths) {
    const file = path.includes("\0") ? undefined : await files.locate(path);
    names.push(...(file?.name ? file.names : [path]));
  }
  return names;
}
