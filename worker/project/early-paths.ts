import { limits } from "../../contract/limits.ts";
import { parseProjectKey } from "../../directory/project-key.ts";
import { parsePatterns } from "../../glob/pattern.ts";
import { requirePlaced } from "../../glob/placing.ts";
import type { Connection } from "../access/connection.ts";
import { resolveProject, rootOf } from "./resolve.ts";

interface StartArguments {
  human_key?: string;
  git_remote?: string;
  file_reservation_paths?: string[];
}

/**
 * Starting a session makes its project before the object reads the paths, so a bad path is refused
 * here. If nothing would be made, the object decides: it knows the project's other checkouts.
 */
export async function refuseBadPathsEarly(
  connection: Connection,
  { human_key, git_remote, file_reservation_paths: paths = [] }: StartArguments,
): Promise<void> {
  const root = human_key === undefined ? undefined : rootOf(parseProjectKey(human_key));
  try {
    const roots = root ? [root] : [];
    parsePatterns(paths, { roots }, { steps: limits.overlap_steps.max });
    for (const path of paths) requirePlaced(path, roots);
  } catch (refusal) {
    for (const key of new Set([human_key, git_remote ?? human_key])) {
      await resolveProject(connection, { key }).catch(() => Promise.reject(refusal));
    }
  }
}
