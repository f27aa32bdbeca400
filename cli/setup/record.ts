import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { ClientName } from "../clients/index.ts";
import { userFolder } from "../system/environment.ts";
import { writePrivately } from "../system/files.ts";
import { decodeText, parseObject } from "../system/text.ts";
import type { Command } from "./command.ts";

/** One client's settings folder that was set up. A person with two accounts has two. */
export interface Installation {
  client: ClientName;
  /** The value of the client's variable for that folder. */
  chosen?: string | undefined;
  allTools: boolean;
}

/** What a file had before `init`, and that `uninstall` could take for ours. */
export interface Before {
  /** Its whole text, if it was there and had no settings. */
  blank?: string | undefined;
  /** The empty objects and lists that we added to, and the items of ours that it already had. */
  kept: string[];
}

/** What `init` has done for this user. It holds nothing of the person's own settings. */
export interface SetupRecord {
  /** What the gate runs. */
  command?: Command;
  installations: Installation[];
  files: Record<string, Before>;
  /** The folders that `init` made. */
  folders: string[];
}

export const recordPath = (): string => join(userFolder("config"), "setup.json");

export function readRecord(): SetupRecord {
  const path = recordPath();
  const saved = existsSync(path) ? parseObject(decodeText(readFileSync(path), path), path) : {};
  return { installations: [], files: {}, folders: [], ...saved };
}

export function saveRecord(record: SetupRecord): Promise<void> {
  return writePrivately(recordPath(), `${JSON.stringify(record, null, 2)}\n`);
}
