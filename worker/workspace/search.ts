import { rowsToRead } from "../../common/page.ts";
import type { ProjectRecord } from "../../contract/call.ts";
import type { InputOf, ResultOf } from "../../contract/operation.ts";
import { type searchWorkspace as contract, searchMessages } from "../../contract/search.ts";
import { projectsInReach } from "../../directory/projects.ts";
import type { Connection } from "../access/connection.ts";
import { askProject } from "../project/stub.ts";

type Hits = ResultOf<typeof searchMessages>;
type Result = ResultOf<typeof contract>;

/** Each project costs a call, and a request has only so many. */
const PROJECTS_PER_PAGE = 200;
/** The connections that a Worker may have open. */
const AT_ONCE = 6;

/** Each project drains its own log and answers for itself, so no hit is missed or leaked. */
export async function searchWorkspace(
  { env, caller }: Connection,
  { query, limit, cursor = "1" }: InputOf<typeof contract>,
): Promise<Result> {
  const [firstId, innerCursor] = cursor.split(":");
  const projects = await projectsInReach(env, caller, Number(firstId) - 1, PROJECTS_PER_PAGE + 1);
  const beyond = projects.splice(PROJECTS_PER_PAGE)[0];
  const result: Result["result"] = [];
  const room = (): number => rowsToRead(limit) - 1 - result.length;
  let warnings: string[] | undefined;
  const more = (next: string): Result => ({
    result,
    has_more: true,
    next: { cursor: next },
    warnings,
  });

  async function search(project: ProjectRecord): Promise<Hits> {
    const input = {
      query,
      limit: room(),
      cursor: project.id === Number(firstId) ? innerCursor : undefined,
    };
    const call = { operation: searchMessages.name, input, caller, project };
    return JSON.parse((await askProject(env, call)).json);
  }

  for (let from = 0; from < projects.length; from += AT_ONCE) {
    const group = projects.slice(from, from + AT_ONCE);
    if (room() === 0) return more(String(group[0]?.id));
    const answers = await Promise.all(
      group.map(async (project) => ({ project, hits: await search(project) })),
    );
    for (const { project, hits } of answers) {
      // It was asked for more than there is room for by now, so it starts the next page.
      if (hits.result.length > room()) return more(String(project.id));
      result.push(
        ...hits.result.map((hit) => ({ ...hit, project: project.slug, project_id: project.id })),
      );
      for (const text of hits.warnings ?? [])
        warnings = [...(warnings ?? []), `${project.slug}: ${text}`];
      if (hits.has_more) return more(`${project.id}:${hits.next?.cursor}`);
    }
  }
  return beyond ? more(String(beyond.id)) : { result, has_more: false, warnings };
}
