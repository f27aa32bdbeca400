import { eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import type { ProjectRecord } from "../contract/call.ts";
import { databaseOf } from "./database.ts";
import { workspaces } from "./schema.ts";

const DEFAULT_WORKSPACE_BYTES = 2_000_000_000;
/** A full database is tried again once its size has changed by this much. */
const NOTABLE_BYTES = 1_000_000;

export interface Usage {
  workspaceBytes: number;
  databaseBytes: number;
}

export async function usageOf(env: Env, project: ProjectRecord): Promise<Usage> {
  const { results, meta } = await drizzle(databaseOf(env, project))
    .select({ bytes: workspaces.bytes })
    .from(workspaces)
    .where(eq(workspaces.name, project.workspace))
    .run();
  const [row] = results as { bytes: number }[];
  return { workspaceBytes: row?.bytes ?? 0, databaseBytes: meta.size_after };
}

/**
 * Whether the workspace is under its share, and the database may take more. Its limit depends on the
 * account's plan, which a Worker can't see, so `fullAtBytes` is its size when it last refused a write.
 */
export function hasRoom(env: Env, usage: Usage, fullAtBytes = Number.POSITIVE_INFINITY): boolean {
  const share = Number(env.AGENT_MAIL_HISTORY_BYTES ?? DEFAULT_WORKSPACE_BYTES);
  return (
    usage.workspaceBytes < share && Math.abs(usage.databaseBytes - fullAtBytes) > NOTABLE_BYTES
  );
}

/** The first is D1's wording, and the second SQLite's. */
export function isDatabaseFull(error: unknown): boolean {
  return /Exceeded maximum DB size|SQLITE_FULL/.test(String(error));
}
