import { nameKey, OVERSEER, POSTMASTER } from "../../contract/access.ts";
import { quoted } from "../../contract/errors.ts";
import { isPlainName } from "../../contract/fields.ts";
import { type Source, type SourceRow, textOf } from "./source.ts";

export interface Agent {
  id: number;
  projectId: number;
  name: string;
  row: SourceRow;
  /** Says what it was called, if that is no name here. */
  renamed?: string;
}

/** Every agent of the source by its id, under a name that is valid and its project's only one. */
export function rosterOf(source: Source): Map<number, Agent> {
  const taken = new Set<string>();
  const roster = new Map<number, Agent>();
  for (const row of source.rows("agents")) {
    const [id, projectId, given] = [Number(row.id), Number(row.project_id), textOf(row.name)];
    const isFree = (name: string): boolean =>
      isPlainName(name) &&
      ![OVERSEER, POSTMASTER].some((reserved) => reserved === nameKey(name)) &&
      !taken.has(`${projectId} ${nameKey(name)}`);
    const stem = given.replace(/[^A-Za-z0-9]/g, "").slice(0, 40) || "agent";
    let name = given;
    for (let suffix = id; !isFree(name); suffix += 1) name = `${stem}-${suffix}`;
    taken.add(`${projectId} ${nameKey(name)}`);
    const renamed = name === given ? {} : { renamed: `${quoted(given)} is ${name}` };
    roster.set(id, { id, projectId, name, row, ...renamed });
  }
  return roster;
}
