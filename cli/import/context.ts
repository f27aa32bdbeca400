import type { EventData, EventType } from "../../contract/events.ts";
import type { RestoreEntry } from "../../contract/restore.ts";
import { microsToTimestamp } from "../../contract/time.ts";
import type { Notes } from "./notes.ts";
import type { Agent } from "./roster.ts";
import type { Source } from "./source.ts";

export interface SourceProject {
  id: number;
  slug: string;
  humanKey: string;
  createdAtUs: number;
  /** The key that it gets here. */
  key: string;
  /** Its slug here. Until the project is found or made, this is the slug that it should get. */
  target: string;
}

/** What turning one project's rows into a log needs. */
export interface Context {
  source: Source;
  project: SourceProject;
  projects: ReadonlyMap<number, SourceProject>;
  roster: ReadonlyMap<number, Agent>;
  /** The source's archive folder, which holds its larger attachments. */
  archive: string | undefined;
  nowMs: number;
  notes: Notes;
}

export type Unnumbered = Omit<RestoreEntry, "seq">;

export function entry<Type extends EventType>(
  type: Type,
  atUs: number,
  data: EventData[Type],
  audience: number[] = [],
): Unnumbered {
  return { ts: microsToTimestamp(atUs), type, audience, confidential: false, data };
}

export function isLocal({ project }: Context, agent: Agent | undefined): agent is Agent {
  return agent?.projectId === project.id;
}

export function addressOf(context: Context, agent: Agent): string {
  if (agent.projectId === context.project.id) return agent.name;
  return `${agent.name}@${context.projects.get(agent.projectId)?.target ?? "deleted"}`;
}
