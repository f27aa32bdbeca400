import { once } from "node:events";
import { serveToolless } from "../system/toolless-server.ts";
import { BridgeSessions } from "./sessions.ts";

/**
 * Passes a tool call's hooks to the sidecar, so that they start no process. It is a server of its
 * own because a repository may have another by the bridge's name, which would then be sent them.
 */
export async function relay(): Promise<undefined> {
  const sessions = new BridgeSessions(process.cwd(), "relay");
  await once(
    serveToolless((params) => sessions.runHook(params)),
    "close",
  );
  sessions.close();
}
