import { spawn } from "node:child_process";
import { once } from "node:events";
import { lstatSync, mkdirSync, rmSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { crc32 } from "node:zlib";
import type { SessionHeader } from "../../contract/call.ts";
import type { CallIds, Input } from "../clients/dialect.ts";
import type { HookEvent } from "../clients/event.ts";
import type { ClientName } from "../clients/index.ts";
import { CliError, codeOf } from "../system/exit.ts";
import { pidSpace } from "../system/processes.ts";

// Each client process has one sidecar, which keeps its sessions. Hooks and the bridge talk to it
// over a private socket, in lines of JSON.

export interface Requests {
  hook: {
    event: HookEvent;
    /** The hook is in the person's own settings, and not one that the repository has committed. */
    gated: boolean;
    /** A hook that comes by MCP leaves this out, as it was given by `hello`. */
    env?: NodeJS.ProcessEnv;
  };
  /** The bridge or the relay has started. It may have been given a key that hooks are not. */
  hello: { env: NodeJS.ProcessEnv; hasTools: boolean };
  /** The model is calling a tool. `client` is known only if it gave a `threadId`. */
  call: CallIds & { client?: ClientName; folder: string; tool: string; input: Input };
  /** That call may have changed the session's name. */
  renamed: { sessionId: string };
}

export interface Replies {
  /** What the hook prints, and for `idle`, the news to wake the session with. */
  hook: { output?: object | undefined; wake?: string | undefined };
  hello: object;
  call: { session: SessionHeader | undefined };
  renamed: object;
}

export type Kind = keyof Requests;
export type Request = { [Each in Kind]: { id: number; kind: Each } & Requests[Each] }[Kind];

/** How long a hook or a bridge waits before it replaces a sidecar that has died. */
export const REVIVE_MS = 1000;

/** Clients withhold most variables from some of their children, so the path depends on none. */
function socketPath(owner: number | string): string {
  const uid = process.getuid?.();
  const folder = `/tmp/agent-mail-${uid}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const facts = lstatSync(folder);
  if (!facts.isDirectory() || facts.uid !== uid || (facts.mode & 0o077) !== 0) {
    throw new CliError(`${folder} must be a folder that only you can open. Remove it.`);
  }
  const name = typeof owner === "number" ? owner : `in-${crc32(owner)}`;
  return `${folder}/${name}-${crc32(homedir() + pidSpace())}.sock`;
}

async function reach(path: string): Promise<Socket | undefined> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    // A sidecar that was killed leaves its socket behind.
    if (codeOf(error) === "ECONNREFUSED") rmSync(path, { force: true });
    else if (codeOf(error) !== "ENOENT") throw error;
    return undefined;
  }
}

/** Of two that are started together, one gets the socket and the other ends. */
async function start(path: string, clientPid: number): Promise<void> {
  const args = [process.argv[1] ?? "", "hook", "sidecar", `${clientPid}:${path}`];
  // With a process group of its own, it outlives a killed client for long enough to say so.
  const child = spawn(process.execPath, args, {
    cwd: "/",
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  await once(child, "disconnect");
  child.unref();
}

/** One connection to a sidecar. */
export class SidecarLink {
  readonly #socket: Socket;
  readonly #waiting = new Map<number, (reply: { error?: string }) => void>();
  #lastId = 0;
  readonly ended: Promise<unknown>;

  private constructor(socket: Socket) {
    this.#socket = socket;
    this.ended = new Promise((resolve) => socket.on("close", resolve));
    createInterface({ input: socket })
      .on("line", (line) => {
        const reply = JSON.parse(line);
        this.#waiting.get(reply.id)?.(reply);
      })
      .on("error", () => socket.destroy());
    socket.on("close", () => {
      for (const answer of this.#waiting.values()) answer({ error: "The sidecar has stopped." });
    });
  }

  /** The sidecar of a client's process or of a workspace folder, if one is running. */
  static async find(owner: number | string): Promise<SidecarLink | undefined> {
    const socket = await reach(socketPath(owner));
    return socket && new SidecarLink(socket);
  }

  /** Starts one if there is none. It runs for as long as `clientPid` does. */
  static async open(clientPid: number, owner: number | string = clientPid): Promise<SidecarLink> {
    const running = await SidecarLink.find(owner);
    if (running) return running;
    await start(socketPath(owner), clientPid);
    const started = await SidecarLink.find(owner);
    if (started) return started;
    throw new CliError("The sidecar did not start.");
  }

  get closed(): boolean {
    return this.#socket.destroyed;
  }

  ask<Asked extends Kind>(kind: Asked, request: Requests[Asked]): Promise<Replies[Asked]> {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, (reply) => {
        this.#waiting.delete(id);
        if (reply.error === undefined) resolve(reply as Replies[Asked]);
        else reject(new CliError(reply.error));
      });
      this.#socket.write(`${JSON.stringify({ id, kind, ...request })}\n`);
    });
  }

  close(): void {
    this.#socket.destroy();
  }
}
