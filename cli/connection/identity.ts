import { isRefusal } from "../../client/error.ts";
import { currentSession } from "../sessions/memory.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { warn } from "../terminal/print.ts";
import { type Client, clientFor, expecting } from "./client.ts";
import { type Connection, type ConnectOptions, connect } from "./connect.ts";
import { loadSettings, localServers } from "./settings.ts";

export const JSON_FLAG = { json: { type: "boolean", help: "Print JSON, for scripts" } } as const;

export const PROJECT_FLAGS = {
  project: {
    type: "string",
    value: "PROJECT",
    help: "A slug, path or remote, in place of this checkout's",
  },
  ...JSON_FLAG,
} as const;

export const AGENT_FLAGS = {
  as: { type: "string", value: "NAME", help: "The agent to act as, in place of AGENT_NAME" },
  ...PROJECT_FLAGS,
} as const;

/** A connection that acts as one agent. */
export interface AgentConnection extends Connection {
  agent: string;
}

/** The agent that the flag, the settings or a bound key names, in that order. */
export async function agentOf(
  { mail, settings }: Pick<Connection, "mail" | "settings">,
  flag: string | undefined,
): Promise<string> {
  const agent = flag ?? settings.agent ?? (await mail.call("health_check", {})).agent;
  if (agent) return agent;
  throw new CliError(
    "Say which agent you are: pass --as NAME, set AGENT_NAME, or run agent-mail login --as NAME.",
    EXIT.usage,
  );
}

export async function connectAsAgent(
  flags: { as?: string | undefined; project?: string | undefined },
  options: ConnectOptions = {},
): Promise<AgentConnection> {
  const settings = { ...loadSettings(), sessionId: currentSession()?.id };
  const connection = await connect({ settings, ...options, project: flags.project });
  return { ...connection, agent: await agentOf(connection, flags.as) };
}

/** The call's result, or undefined if what it names does not exist. */
export function ifFound<Value>(call: Promise<Value>): Promise<Value | undefined> {
  return call.catch(expecting("NOT_FOUND"));
}

export async function isRegistered(mail: Client, agent_name: string): Promise<boolean> {
  return !!(await ifFound(mail.call("whois", { agent_name, include_recent_commits: false })));
}

/** The profile of an agent that the command registers. */
export const PROFILE = { program: "agent-mail", model: "none" };

/** Says whether it had to. An agent that exists is left alone, so that it keeps its profile. */
export async function registerIfNew({
  mail,
  agent,
  settings,
  project: key,
}: AgentConnection): Promise<boolean> {
  if (await isRegistered(mail, agent)) return false;
  // From a session, this call would also change the name that the session goes by.
  const plain = clientFor({ ...settings, sessionId: undefined }).inProject(key);
  const { project } = await plain.call("macro_start_session", { ...PROFILE, agent_name: agent });
  warn(`Registered ${agent} as a new agent in ${project.slug}.`);
  return true;
}

/** Runs `action`, and runs it again if it failed only because the agent had yet to register. */
export async function registering<Value>(
  connection: AgentConnection,
  action: () => Promise<Value>,
): Promise<Value> {
  try {
    return await action();
  } catch (error) {
    if (isRefusal(error, "NOT_FOUND") && (await registerIfNew(connection))) return action();
    throw error;
  }
}

/** A client that is tied to no project, once its key is known to be an admin's. */
export async function adminClient(settings = loadSettings()): Promise<Client> {
  const { url, source } = settings;
  const server = clientFor(settings, 4);
  const { role } = await server.call("health_check", {});
  if (role === "admin") return server;
  // The local server's saved key is the agents', so this says where its admin key is.
  const local = localServers().find((each) => each.url === url);
  const how = local?.data
    ? `Put this in front of the command: AGENT_MAIL_TOKEN="$(cat '${local.data}/overseer-key')"`
    : "Set AGENT_MAIL_TOKEN to one, or save one with agent-mail login.";
  throw new CliError(
    `This needs an admin key, and the key in ${source} has the ${role} role. ${how}`,
    EXIT.denied,
  );
}
