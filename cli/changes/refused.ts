// A refused edit has changed nothing, so `agent-mail conflicts` could not find it again without this.
import { join } from "node:path";
import { userFolder } from "../system/environment.ts";
import { readIfPresent, writePrivately } from "../system/files.ts";
import type { Finding } from "./judge.ts";

const LIFE_MS = 3600_000;
const MOST_KEPT = 100;

export interface Refused extends Pick<Finding, "path" | "other" | "lines" | "certain"> {
  atMs: number;
}

function fileOf(checkout: string): string {
  return join(userFolder("state"), "refused", `${checkout}.json`);
}

/** What edits in this checkout were lately refused for, the latest first. */
export async function refusedIn(checkout: string): Promise<Refused[]> {
  const all: Refused[] = JSON.parse((await readIfPresent(fileOf(checkout))) ?? "[]");
  return all.filter(({ atMs }) => atMs > Date.now() - LIFE_MS);
}

export async function noteRefused(checkout: string, findings: Finding[]): Promise<void> {
  const atMs = Date.now();
  const now = findings.map(({ path, other, lines, certain }) => ({
    path,
    other,
    lines,
    certain,
    atMs,
  }));
  const all = [...now, ...(await refusedIn(checkout))].slice(0, MOST_KEPT);
  await writePrivately(fileOf(checkout), JSON.stringify(all));
}
