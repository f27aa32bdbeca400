import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { baseAddress, isToken } from "../../client/address.ts";
import type { CallerKind } from "../../contract/access.ts";
import { DIALECTS } from "../clients/index.ts";
import { currentSession } from "../sessions/memory.ts";
import { userFolder, variable } from "../system/environment.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { isRunning } from "../system/processes.ts";
import { decodeText, isObject, parseObject } from "../system/text.ts";

/** What a settings file holds. */
export interface Saved {
  url?: string | undefined;
  token?: string | undefined;
  agent?: string | undefined;
  /** The local server's data folder. */
  data?: string | undefined;
  /** The local server's process. */
  pid?: number | undefined;
  /** The local servers that were running when this one started, newest first. */
  earlier?: Saved[] | undefined;
}

export interface Settings {
  url: string;
  token: string;
  agent: string | undefined;
  /** The variable or file that the key came from. */
  source: string;
  /** Narrows the key, if a model or a coding agent's session is behind the calls. */
  caller: CallerKind | undefined;
  /** The session that the calls are made for, so that what they reserve is its own. */
  sessionId?: string | undefined;
}

/** `login` writes settings.json, and `serve` writes local-server.json. */
export function settingsPath(name: "settings" | "local-server"): string {
  return join(userFolder("config"), `${name}.json`);
}

export function readSaved(path: string): Saved {
  if (!existsSync(path)) return {};
  return savedIn(parseObject(decodeText(readFileSync(path), path), path), path);
}

function savedIn(fields: Record<string, unknown>, path: string): Saved {
  const { pid, earlier } = fields;
  const field = (name: keyof Saved): string | undefined => {
    const value = fields[name] ?? "";
    if (typeof value === "string") return value.trim() || undefined;
    throw new CliError(`${name} in ${path} must be a string.`, EXIT.usage);
  };
  const url = field("url");
  return {
    url: url && serverUrl(url, `url in ${path}`),
    token: field("token"),
    agent: field("agent"),
    data: field("data"),
    pid: typeof pid === "number" && pid > 0 ? pid : undefined,
    earlier: Array.isArray(earlier)
      ? earlier.filter(isObject).map((each) => savedIn(each, path))
      : undefined,
  };
}

/** Whether a local server's process is there. */
export function isServing({ pid }: Saved): boolean {
  return pid !== undefined && isRunning(pid);
}

/** The servers started on this machine: those that still run, and then the rest, each newest first. */
export function localServers(): Saved[] {
  const { earlier = [], ...last } = readSaved(settingsPath("local-server"));
  const all = [last, ...earlier].filter(({ url }) => url);
  return all.sort((a, b) => Number(isServing(b)) - Number(isServing(a)));
}

/** Only this user can read the file. */
export async function writeSaved(path: string, saved: Saved): Promise<void> {
  const { writePrivately } = await import("../system/files.ts");
  await writePrivately(path, `${JSON.stringify(saved, null, 2)}\n`);
}

/** `source` names the text in an error. */
export function serverUrl(text: string, source: string): string {
  const url = baseAddress(text);
  if (url) return url;
  throw new CliError(`${source} must be an address like http://127.0.0.1:8765.`, EXIT.usage);
}

export { isToken };

/** The environment, over what `login` saved, over the newest server running on this machine. */
export function loadSettings(given = variable("AGENT_MAIL_URL")): Settings {
  const files = [
    { source: settingsPath("settings"), ...readSaved(settingsPath("settings")) },
    ...localServers().map((server) => ({ source: settingsPath("local-server"), ...server })),
  ];
  const url = given ? serverUrl(given, "AGENT_MAIL_URL") : files.find((file) => file.url)?.url;
  if (!url) {
    throw new CliError(
      "No server is set. Start one with agent-mail serve, or name one with agent-mail login URL.",
      EXIT.usage,
    );
  }
  // A saved key goes only to the server that it was saved for.
  const { token, source = "" } =
    [
      { token: variable("AGENT_MAIL_TOKEN"), source: "AGENT_MAIL_TOKEN" },
      ...files.filter((file) => file.url === url),
    ].find(({ token }) => token) ?? {};
  if (!token) {
    throw new CliError(
      `No key is set for ${url}. Set AGENT_MAIL_TOKEN, or run agent-mail login ${url}.`,
      EXIT.denied,
    );
  }
  if (!isToken(token)) {
    throw new CliError(`The key in ${source} must be ASCII characters with no spaces.`, EXIT.usage);
  }
  const agent = currentSession()?.agent ?? variable("AGENT_NAME") ?? files[0]?.agent;
  return { url, token, source, agent, caller: isInSession() ? "session" : undefined };
}

/** The settings for a model's connection, which has no admin rights whatever the key. */
export function modelSettings(): Settings {
  return { ...loadSettings(), caller: "model" };
}

/** Whether a coding agent started this command. */
function isInSession(): boolean {
  return Object.values(DIALECTS).some(({ sessionVariable, shellVariable = sessionVariable }) =>
    [sessionVariable, shellVariable].some((name) => variable(name)),
  );
}
