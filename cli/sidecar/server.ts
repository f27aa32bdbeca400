import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { forgetOld } from "../sessions/memory.ts";
import { codeOf, messageOf } from "../system/exit.ts";
import { logFailure, logged } from "../system/log.ts";
import { isRunning } from "../system/processes.ts";
import { Conversations, type Peer } from "./conversations.ts";
import type { Request } from "./link.ts";

const LOOK_MS = 500;
const LOOKS_UNUSED = 10;
/** Cloudflare keeps an idle connection for 400 seconds. */
const KEEP_ALIVE_MS = 300_000;

function answerOn(socket: Socket, conversations: Conversations): void {
  const left = new AbortController();
  const peer: Peer = { left: left.signal };
  socket.on("close", () => left.abort());
  createInterface({ input: socket })
    .on("error", () => socket.destroy())
    .on("line", async (line) => {
      const request: Request = JSON.parse(line);
      const reply = await conversations.answer(request, peer).catch((error) => {
        logFailure(`Answering a ${request.kind}`, error);
        return { error: messageOf(error) };
      });
      socket.write(`${JSON.stringify({ id: request.id, ...reply })}\n`);
    });
}

/** Resolves once the client has gone, or has had no use for the sidecar for a while. */
async function untilUnneeded(pid: number, isInUse: () => boolean): Promise<void> {
  for (
    let unused = 0;
    unused < LOOKS_UNUSED && isRunning(pid);
    unused = isInUse() ? 0 : unused + 1
  ) {
    await sleep(LOOK_MS);
  }
}

/**
 * Keeps one client's sessions for as long as the client runs. Each session holds a WebSocket to
 * the server, so a hook that has nothing to report costs no request. `target` is `PID:SOCKET`.
 */
export async function serve(target: string): Promise<undefined> {
  const [pid = "", path = ""] = target.split(":");
  const conversations = new Conversations(Number(pid));
  const server = createServer((socket) => answerOn(socket, conversations));
  try {
    await once(server.listen(path), "listening");
  } catch (error) {
    if (codeOf(error) === "EADDRINUSE") return undefined;
    throw error;
  }
  // Work in the background, such as a look at git, must not end every session if it fails.
  process.on("unhandledRejection", logged("Work in the sidecar"));
  process.on("uncaughtExceptionMonitor", logged("Running the sidecar"));
  const https = process.getBuiltinModule("node:https");
  // Node closes an idle connection after 5 seconds, and an edit would then wait for a handshake.
  https.globalAgent = new https.Agent({ keepAlive: true, timeout: KEEP_ALIVE_MS });
  conversations.revive();
  // This tells the hook that started it that it is ready.
  process.disconnect?.();
  setTimeout(forgetOld, 60_000).unref();
  // The client may still be running, and then the next sidecar takes its conversations up.
  process.on("SIGTERM", () => process.exit(0));
  await untilUnneeded(Number(pid), () => conversations.inUse);
  server.close();
  await conversations.endAll();
  process.exit(0);
}
