import type { SessionHeader } from "../../contract/call.ts";
import { parseEvent, textOf } from "../clients/event.ts";
import { CLIENT_NAMES, DIALECTS, MOMENTS } from "../clients/index.ts";
import { SidecarLink } from "../sidecar/link.ts";
import { messageOf } from "../system/exit.ts";
import { clientPid } from "../system/processes.ts";
import { isObject } from "../system/text.ts";

type Params = Record<string, unknown>;

function metaOf({ _meta: meta }: Params): Params {
  return isObject(meta) ? meta : {};
}

/** The bridge's side of sessions: it asks the sidecar who is calling, and passes hooks on to it. */
export class BridgeSessions {
  readonly #folder: string;
  readonly #meetsByFolder: boolean;
  readonly #pid = clientPid();
  #link: Promise<SidecarLink> | undefined;
  #renaming: Promise<unknown> = Promise.resolve();
  #hasFailed = false;

  /** Cursor names the folder, and its hooks have a sidecar for that folder. */
  constructor(folder: string, isFolderGiven: boolean) {
    this.#folder = folder;
    this.#meetsByFolder = isFolderGiven;
    // Gemini CLI may give the key to the bridge alone, and the first hook will need it.
    if (!isFolderGiven) this.#connect().catch(() => {});
  }

  /** Undefined if the server is away. The call then fails by itself, or must name its agent. */
  async callerOf(params: Params): Promise<SessionHeader | undefined> {
    const meta = metaOf(params);
    const ids = { threadId: textOf(meta.threadId), toolId: textOf(meta["claudecode/toolUseId"]) };
    await this.#renaming;
    const link = await this.#connect();
    return (await link.ask("call", { folder: this.#folder, ...ids })).session;
  }

  renamed(sessionId: string): Promise<unknown> {
    this.#renaming = this.#connect()
      .then((link) => link.ask("renamed", { sessionId }))
      .catch(() => {});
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
      const { tool_input: input, agent_id = metaOf(params).threadId } = given;
      const tool_input = typeof input === "string" && input ? JSON.parse(input) : input;
      const event = parseEvent(client, moment, { ...given, tool_input, agent_id }, process.env);
      const reply = event && (await (await this.#connect()).ask("hook", { event }));
      this.#hasFailed = false;
      return JSON.stringify(reply?.output ?? {});
    } catch (error) {
      const said = this.#hasFailed;
      this.#hasFailed = true;
      const line = `Agent Mail's hook failed: ${messageOf(error)}`;
      return JSON.stringify(said ? {} : DIALECTS[client].alert(line));
    }
  }

  close(): void {
    this.#link?.then((link) => link.close()).catch(() => {});
  }

  /** Starts the sidecar again if it has stopped. */
  #connect(): Promise<SidecarLink> {
    const before = this.#link?.catch(() => undefined) ?? Promise.resolve(undefined);
    this.#link = before.then((link) => (link && !link.closed ? link : this.#open()));
    return this.#link;
  }

  async #open(): Promise<SidecarLink> {
    const link =
      (await SidecarLink.find(this.#pid)) ??
      (await SidecarLink.open(this.#pid, this.#meetsByFolder ? this.#folder : this.#pid));
    await link.ask("hello", { env: process.env });
    return link;
  }
}
