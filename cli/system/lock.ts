const SQLITE_BUSY = 5;

export interface Lock {
  close(): void;
}

/** Locks a file through SQLite. The operating system drops the lock however its holder dies. */
export function tryLock(path: string, waitMs = 0): Lock | undefined {
  return runUnlessLocked(path, waitMs, "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
}

/** Only reads, so that two who look at once do not take each other for the holder. */
export function isLocked(path: string): boolean {
  const database = runUnlessLocked(path, 0, "PRAGMA schema_version");
  database?.close();
  return database === undefined;
}

function runUnlessLocked(path: string, waitMs: number, sql: string): Lock | undefined {
  // Loading node:sqlite warns that it is experimental.
  process.removeAllListeners("warning").on("warning", ({ name, message }) => {
    if (name !== "ExperimentalWarning") console.error(`${name}: ${message}`);
  });
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite");
  const database = new DatabaseSync(path, { timeout: waitMs });
  try {
    database.exec(sql);
    return database;
  } catch (error) {
    database.close();
    if (error instanceof Error && "errcode" in error && error.errcode === SQLITE_BUSY) return;
    throw error;
  }
}
