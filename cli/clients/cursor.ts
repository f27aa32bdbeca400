// Cursor has never been run with Agent Mail. This follows what it and its users have published.
import { existsSync } from "node:fs";
import { variable } from "../system/environment.ts";
import { textOf } from "../system/text.ts";
import type { Dialect } from "./dialect.ts";
import { deleting, writing } from "./edits.ts";
import { read } from "./like-claude.ts";
import { HOOK_SECONDS, inHome } from "./settings.ts";

const HOOKS = { grouped: false, required: { version: 1 } };

/** The bridge's folder. Cursor may pass its name for the workspace without filling it in. */
export function workspaceOf(given: string): string {
  return existsSync(given) ? given : (variable("WORKSPACE_FOLDER_PATHS")?.split(",")[0] ?? ".");
}

export const cursor: Dialect = {
  title: "Cursor",
  program: "cursor",

  settings: {
    command: "cursor-agent",
    variable: undefined,
    folder: inHome(".cursor"),
    layout: () => ({
      server: {
        file: "mcp.json",
        key: "mcpServers",
        entry: { type: "stdio" },
        // biome-ignore lint/suspicious/noTemplateCurlyInString: Cursor fills it in.
        folder: "${workspaceFolder}",
      },
      hooks: {
        ...HOOKS,
        file: "hooks.json",
        fields: () => ({ timeout: HOOK_SECONDS }),
        folder: '"$CURSOR_PROJECT_DIR"',
        // A hook that prints nothing is reported to block the call.
        wrap: (line) => `{ ${line}; } | grep . || echo '{}'`,
      },
    }),
    committed: () => ({
      server: { file: ".cursor/mcp.json", key: "mcpServers" },
      hooks: { ...HOOKS, file: ".cursor/hooks.json" },
    }),
    approval: "Turn agent-mail on in the MCP settings. Cursor is untested.",
  },

  events: {
    start: ["sessionStart"],
    prompt: ["beforeSubmitPrompt"],
    "before-tool": ["preToolUse"],
    "after-tool": ["postToolUse", "postToolUseFailure"],
    stop: ["stop"],
    end: ["sessionEnd"],
  },
  read(input) {
    const workspace = textOf([input.workspace_roots].flat()[0]);
    return {
      ...read(input),
      conversationId: textOf(input.conversation_id) ?? textOf(input.session_id),
      cwd: textOf(input.cwd) ?? workspace,
      startDir: workspace,
      interrupted: input.status === "aborted" || input.status === "error",
    };
  },
  unheard: ["prompt"],
  inform: (text) => ({ additional_context: text }),
  refuse: (text) => ({ permission: "deny", agent_message: text, user_message: text }),
  resume: (text) => ({ followup_message: text }),
  alert: () => ({}),

  editTools: {
    Write: (input) => writing(input.file_path ?? input.path, input.content ?? input.contents),
    Delete: (input) => deleting(input.file_path ?? input.path),
  },
  shell: { tool: "Shell", folderField: "working_directory" },
  // It does not say which server a tool is from.
  ownPrefix: /^MCP:/,
  bookkeeping: ["TodoWrite"],

  conversations: "several",
  hidesSubagents: true,
  meetsByFolder: true,
  idsOf: () => ({}),
  sessionVariable: "CURSOR_CONVERSATION_ID",
  shellVariable: "CURSOR_AGENT",

  isHeadless: () => false,
  waking: undefined,
};
