import {
  isServing,
  localServers,
  type Saved,
  settingsPath,
  writeSaved,
} from "../connection/settings.ts";

function save([last, ...earlier]: Saved[]): Promise<void> {
  const saved = { ...last, earlier: earlier.length > 0 ? earlier : undefined };
  return writeSaved(settingsPath("local-server"), saved);
}

/** The other servers that still run. A file that can't be read must not keep this one from starting. */
function othersThan({ url, data }: Saved): Saved[] {
  try {
    return localServers().filter(
      (each) => each.url !== url && each.data !== data && isServing(each),
    );
  } catch {
    return [];
  }
}

/** Makes this the server that commands find, for as long as it runs. */
export function register(server: Saved): Promise<void> {
  return save([{ ...server, pid: process.pid }, ...othersThan(server)]);
}

/**
 * Hands commands back to a server that still runs. They would see for themselves that this one's
 * process is gone, but not from a sandbox. The last server stays on file, for when it starts again.
 */
export async function deregister(server: Saved): Promise<void> {
  const others = othersThan(server);
  if (others.length > 0) await save(others);
}
