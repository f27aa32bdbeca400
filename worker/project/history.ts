import type { Answer, ProjectRecord } from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import { searchMessages } from "../../contract/search.ts";
import type { Connection } from "../access/connection.ts";
import type { Common } from "./prepare.ts";
import { resolveProject } from "./resolve.ts";
import { askProject } from "./stub.ts";

/** Has the project write what it has logged to the history, and says whether it got through it all. */
export async function catchUp(
  { env, caller }: Connection,
  project: ProjectRecord,
): Promise<boolean> {
  // Any search does that first.
  const input = { query: "thread:0", limit: 1 };
  try {
    await askProject(env, { operation: searchMessages.name, input, caller, project });
    return true;
  } catch (error) {
    return error instanceof MailError && error.code === "NOT_FOUND";
  }
}

/** A workspace search reads the history alone, so an erasure reaches it before it is answered. */
export async function eraseFromHistory(
  connection: Connection,
  { project_key }: Common,
  run: () => Promise<Answer>,
): Promise<Answer> {
  const { project } = await resolveProject(connection, { key: project_key });
  const answer = await run();
  const result: { status?: string; warnings?: string[] } = JSON.parse(answer.json);
  if (result.status === "dry_run" || (await catchUp(connection, project))) return answer;
  const warnings = [
    ...(result.warnings ?? []),
    "The search index is behind, so a workspace search may show the text until it has caught up.",
  ];
  return { ...answer, json: JSON.stringify({ ...result, warnings }) };
}
