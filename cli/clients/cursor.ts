// Cursor has never been run with Agent Mail. This follows what it and its users have published.
import { textOf } from "../system/text.ts";
import type { Dialect } from "./dialect.ts";
import { deleting, writing } from "./edits.ts";
import { read } from "./like-claude.ts";

export const cursor: Dialect = {
  title: "Cursor",
  program: "cursor",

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
