import type { Moment } from "../clients/dialect.ts";
import type { ClientName } from "../clients/index.ts";
import { PROXY_VARIABLES } from "../connection/http.ts";
import { isObject } from "../system/text.ts";
import type { Command } from "./command.ts";
import type { KeyPath, SettingsDocument } from "./document.ts";
import { ALL_TOOLS_ARGUMENT } from "./tool-list.ts";

export const SERVER = "agent-mail";
/** A hook gives up sooner by itself. This leaves the guard time to say that it could not check. */
const HOOK_SECONDS = 30;
/** How long an idle session can still be woken. */
const IDLE_SECONDS = 86_400;

/** Where one client keeps a project's settings, and how it spells them. */
interface Layout {
  mcpFile: string;
  hooksFile: string;
  /** Its own file of instructions, if it may not read AGENTS.md. */
  instructionsFile?: string;
  servers: string;
  /** What its MCP entry needs besides the command. */
  entry: Record<string, unknown>;
  entryArgs?: string[];
  /** What follows a hook's command. */
  suffix?: string;
  /** A hook's fields besides its command. */
  hook(moment: Moment): object;
  /** The moments whose hooks can run inside the bridge, with the fields that each is given. */
  toolHookFields?: Partial<Record<Moment, readonly string[]>>;
  /** Lists in its MCP file that must have these items, besides any that the person put there. */
  lists?: [path: KeyPath, items: readonly string[]][];
  /** What the person must still agree to in the client. */
  approval: string;
}

function commandHook(background: string): Layout["hook"] {
  return (moment) => {
    if (moment === "idle") return { type: "command", timeout: IDLE_SECONDS, [background]: true };
    // Clients allow a closing session less time, and Codex warns of a hook that asks for more.
    return { type: "command", ...(moment !== "end" && { timeout: HOOK_SECONDS }) };
  };
}

/** Codex passes a server only the variables that are named, and Gemini CLI may do so too. */
const VARIABLES = [
  "AGENT_MAIL_URL",
  "AGENT_MAIL_TOKEN",
  "AGENT_MAIL_PROJECT",
  "AGENT_MAIL_BYPASS",
  "AGENT_MAIL_GUARD_MODE",
  "AGENT_MAIL_QUEUES",
  "AGENT_NAME",
  "XDG_CONFIG_HOME",
  "XDG_STATE_HOME",
  "NODE_EXTRA_CA_CERTS",
  ...PROXY_VARIABLES,
];

const ANY_EVENT = ["hook_event_name", "session_id", "cwd"];
const TOOL_CALL = ["tool_name", "tool_input", "tool_use_id"];

export const LAYOUTS: Record<ClientName, Layout> = {
  claude: {
    mcpFile: ".mcp.json",
    hooksFile: ".claude/settings.json",
    instructionsFile: "CLAUDE.md",
    servers: "mcpServers",
    entry: { type: "stdio" },
    hook: commandHook("asyncRewake"),
    toolHookFields: {
      "before-tool": [...ANY_EVENT, "agent_id", ...TOOL_CALL],
      "after-tool": [...ANY_EVENT, "agent_id"],
    },
    approval: "trust the folder, and allow the agent-mail server",
  },
  codex: {
    mcpFile: ".codex/config.toml",
    hooksFile: ".codex/hooks.json",
    servers: "mcp_servers",
    entry: {},
    lists: [[["mcp_servers", SERVER, "env_vars"], VARIABLES]],
    // Codex fails a hook that names a field that is missing, as agent_id mostly is.
    toolHookFields: {
      "before-tool": [...ANY_EVENT, ...TOOL_CALL],
      "after-tool": [...ANY_EVENT, ...TOOL_CALL],
    },
    hook: commandHook("async"),
    approval: "trust the folder, and then the hooks with /hooks",
  },
  gemini: {
    mcpFile: ".gemini/settings.json",
    hooksFile: ".gemini/settings.json",
    instructionsFile: "GEMINI.md",
    servers: "mcpServers",
    // Gemini CLI withholds a variable that looks like a secret unless it is named.
    entry: { env: { AGENT_MAIL_TOKEN: "$AGENT_MAIL_TOKEN" } },
    lists: [[["security", "environmentVariableRedaction", "allowed"], VARIABLES]],
    // On a machine without agent-mail, it would take the shell's exit code as a refusal.
    suffix: "; exit 0",
    hook: () => ({ type: "command", timeout: HOOK_SECONDS * 1000 }),
    approval: "trust the folder",
  },
  cursor: {
    mcpFile: ".cursor/mcp.json",
    hooksFile: ".cursor/hooks.json",
    servers: "mcpServers",
    entry: { type: "stdio" },
    // biome-ignore lint/suspicious/noTemplateCurlyInString: Cursor fills it in, as it promises no working folder.
    entryArgs: ["${workspaceFolder}"],
    hook: () => ({ timeout: HOOK_SECONDS }),
    approval: "trust the workspace, and turn agent-mail on in the MCP settings",
  },
};

/** Whether the file reaches the server by an address of its own, and not through the bridge. */
export function hasOwnAddress(file: SettingsDocument, client: ClientName): boolean {
  const present = file.get([LAYOUTS[client].servers, SERVER]);
  return isObject(present) && ("url" in present || "httpUrl" in present);
}

/** Gives false, and changes nothing, if the file reaches the server by an address of its own. */
export function addServer(
  file: SettingsDocument,
  client: ClientName,
  command: Command,
  allTools: boolean,
): boolean {
  const { servers, entry, entryArgs = [], lists = [] } = LAYOUTS[client];
  const path = [servers, SERVER];
  const present = file.get(path);
  if (hasOwnAddress(file, client)) return false;
  const [program, ...args] = command;
  const launch = {
    command: program,
    args: [...args, "hook", "mcp", ...entryArgs, ...(allTools ? [ALL_TOOLS_ARGUMENT] : [])],
  };
  if (present === undefined) file.set(path, { ...launch, ...entry });
  // Whatever else the person has set in the entry is theirs.
  else for (const [key, value] of Object.entries(launch)) file.set([...path, key], value);
  for (const [list, items] of lists) file.include(list, items);
  return true;
}

/** What the file's agent-mail entry runs, unless it has none or goes by an address. */
export function serverCommands(file: SettingsDocument, client: ClientName): string[][] {
  const path = [LAYOUTS[client].servers, SERVER];
  const program = file.get([...path, "command"]);
  return typeof program === "string"
    ? [[program, ...file.list([...path, "args"]).map(String)]]
    : [];
}
