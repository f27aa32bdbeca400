import { chmod, glob, mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { CliError, messageOf } from "../system/exit.ts";
import { tryLock } from "../system/lock.ts";

export interface DataFolder {
  stateDir: string;
  rootTokenPath: string;
  agentKeyPath: string;
  overseerKeyPath: string;
  release(): void;
}

const WORKERD_EXIT_WAIT_MS = 2000;

/** Makes the folder if need be, and keeps other servers out of it until `release`. */
export async function openDataFolder(path: string): Promise<DataFolder> {
  const stateDir = join(path, "state");
  try {
    await mkdir(path, { recursive: true });
    // A folder that holds other things keeps its mode; what we put in it is private either way.
    if ((await readdir(path)).length === 0) await chmod(path, 0o700);
    await mkdir(stateDir, { recursive: true, mode: 0o700 });
  } catch (error) {
    const reason = messageOf(error);
    throw new CliError(`Cannot use ${path} as the data folder (${reason}). Check --data.`);
  }

  const lock = tryLock(join(stateDir, "server.lock"), 0);
  if (!lock) {
    throw new CliError(
      `The data folder ${path} is in use by another server. Stop it, or choose another folder with --data.`,
    );
  }
  if (await isOpenInWorkerd(stateDir)) {
    lock.close();
    throw new CliError(
      `The data folder ${path} is in use by a workerd process that outlived its server. End that process and start again.`,
    );
  }
  return {
    stateDir,
    rootTokenPath: join(path, "root-token"),
    agentKeyPath: join(path, "agent-key"),
    overseerKeyPath: join(path, "overseer-key"),
    release: () => lock.close(),
  };
}

/** workerd holds each object class's metadata.sqlite open for as long as it runs. */
async function isOpenInWorkerd(stateDir: string): Promise<boolean> {
  for await (const file of glob("do/*/metadata.sqlite", { cwd: stateDir })) {
    const lock = tryLock(join(stateDir, file), WORKERD_EXIT_WAIT_MS);
    if (!lock) return true;
    lock.close();
  }
  return false;
}
