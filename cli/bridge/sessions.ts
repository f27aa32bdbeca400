import { setTimeout as sleep } from "node:timers/promises";
import type { SessionHeader } from "../../contract/call.ts";
import { parseEvent } from "../clients/event.ts";
import { CLIENT_NAMES, DIALECTS } from "../clients/index.ts";
import { MOMENTS } from "../clients/moments.ts";
import { REVIVE_MS, type Replies, type Requests, SidecarLink } from "../sidecar/link.ts";
import { messageOf } from "../system/exit.ts";
import { logFailure, logged } from "../system/log.ts";
import { clientPid } from "../system/processes.ts";
import { isObject } from "../system/text.ts";

type Link = Pick<SidecarLink, "ask" | "closed" | "close">;
type Params = Record<string, unknown>;
/** Cursor names its bridge's folder, and its hooks have a sidecar for that folder. */
type Role = "bridge" | "bridge of a folder" | "relay";

function metaOf({ _meta: meta }: Params): Params {
  return isObject(meta) ? meta : {};
}

/** The ids that the client put on a call. A thread's id also shows which client it is. */
function idsOf(params: Params) {
  const readings = CLIENT_NAMES.map((client) => ({
    client,
    ...DIALECTS[client].idsOf(metaOf(params)),
  }));
  return (
    readings.find(({ threadId }) => threadId) ?? {
      toolId: readings.find(({ toolId }) => toolId)?.toolId,
      threadId: undefined,
    }
  );
}

/** The link of a bridge or a relay to the sidecar. It asks who is calling, and passes hooks on. */
export class BridgeSessions {
  readonly #folder: string;
  readonly #role: Role;
  readonly #pid = clientPid();
  #link: Promise<Link> | undefined;
  #renaming: Promise<unknown> = Promise.resolve();
  #hasFailed = false;
  #closed = false;

  constructor(folder: string, role: Role) {
    this.#folder = folder;
    this.#role = role;
    // Gemini CLI may give the key to the bridge alone, and the first hook will need it.
    if (role === "bridge") this.#connect().catch(logged("Reaching the sidecar"));
  }

  /** Undefined if the server is away. The call then fails by itself, or must name its agent. */
  async callerOf(params: Params): Promise<SessionHeader | undefined> {
    const input = isObject(params.arguments) ? params.arguments : {};
    const call = { folder: this.#folder, tool: String(params.name), input, ...idsOf(params) };
    await this.#renaming;
    return (await (await this.#connect()).ask("call", call)).session;
  }

  renamed(sessionId: string): Promise<unknown> {
    this.#renaming = this.#connect()
      .then((link) => link.ask("renamed", { sessionId }))
      .catch(logged("Following a new name"));
    return this.#renaming;
  }

  /** Gives what a hook would print. A hook that fails says so once, and blocks nothing. */
  async runHook(params: Params): Promise<string> {
    const given = isObject(params.arguments) ? params.arguments : {};
    const client = CLIENT_NAMES.find((name) => name === given.client);
    const moment = MOMENTS.find((name) => name === given.moment);
    if (!client || !moment) return "";
    try {
      // Claude Code fills in an object as JSON text. Codex names a sub-agent only by its thread.
      const { tool_input: input, agent_id = idsOf(params).threadId } = given;
      const tool_input = typeof input === "string" && input ? JSON.parse(input) : input;
      const event = parseEvent(client, moment, { ...given, tool_input, agent_id }, process.env);
      const reply = event && (await this.#askHook({ event, gated: !!given.gated }));
      this.#hasFailed = false;
      return JSON.stringify(reply?.output ?? {});
    } catch (error) {
      logFailure("Running a hook", error);
      const said = this.#hasFailed;
      this.#hasFailed = true;
      const line = `Agent Mail's hook failed: ${messageOf(error)}`;
      return JSON.stringify(said ? {} : DIALECTS[client].alert(line));
    }
  }

  close(): void {
    this.#closed = true;
    this.#link?.then((link) => link.close()).catch(logged("Leaving the sidecar"));
  }

  /** If the sidecar dies over a hook, the next one is asked, so that no edit goes unchecked. */
  async #askHook(request: Requests["hook"]): Promise<Replies["hook"]> {
    const link = await this.#connect();
    return link.ask("hook", request).catch(async (error: unknown) => {
      if (!link.closed) throw error;
      return (await this.#connect()).ask("hook", request);
    });
  }

  /** Starts the sidecar again if it has stopped. */
  #connect(): Promise<Link> {
    const before = this.#link?.catch(() => undefined) ?? Promise.resolve(undefined);
    this.#link = before.then((link) => (link && !link.closed ? link : this.#open()));
    return this.#link;
  }

  async #open(): Promise<Link> {
    const hasTools = this.#role !== "relay";
    const link = await this.#reach().catch(async (error) => {
      if (!hasTools) throw error;
      logFailure("Starting the sidecar", error);
      return (await import("./own-sidecar.ts")).ownSidecar(this.#pid);
    });
    await link.ask("hello", { env: process.env, hasTools });
    return link;
  }

  async #reach(): Promise<SidecarLink> {
    const owner = this.#role === "bridge of a folder" ? this.#folder : this.#pid;
    const link = (await SidecarLink.find(this.#pid)) ?? (await SidecarLink.open(this.#pid, owner));
    // An idle session runs no hook, so nothing else would notice that its sidecar has died.
    link.ended
      .then(() => sleep(REVIVE_MS, undefined, { ref: false }))
      .then(() => (this.#closed ? undefined : this.#connect()))
      .catch(logged("Replacing the sidecar"));
    return link;
  }
}
