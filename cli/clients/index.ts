export const CLIENT_NAMES = ["claude", "codex", "gemini", "cursor"] as const;
export type ClientName = (typeof CLIENT_NAMES)[number];

/**
 * When a hook runs. `idle` starts with `stop` and goes on in the background. `pause` is a turn
 * that ended with no `stop`, because it was interrupted or failed.
 */
export const MOMENTS = [
  "start",
  "prompt",
  "before-tool",
  "after-tool",
  "subagent-start",
  "subagent-stop",
  "compact",
  "stop",
  "idle",
  "pause",
  "end",
] as const;
export type Moment = (typeof MOMENTS)[number];

/** How one coding agent's client names its hooks, and how it wants to be answered. */
export interface Dialect {
  title: string;
  /** The agent's `program`. */
  program: string;
  /** The client's events for each moment that it has. A matcher follows a colon. */
  events: Partial<Record<Moment, readonly string[]>>;
  /** Matches the tools that change files. */
  editTools: string;
  shellTool: string;
  /** Gives the session's id to the commands that it runs. */
  sessionVariable: string;
  /** On its command line, this marks a run with no person. */
  headless?: RegExp;
  /** The answer that adds to what the model reads next. */
  inform(text: string, event: string): object;
  /** The answer that holds a tool call back, and tells the model why. */
  refuse(text: string): object;
  /** The answer that gives the model another turn. */
  resume(text: string): object;
  /** The answer that shows the person a line. */
  alert(text: string): object;
}

const common = {
  inform: (additionalContext: string, hookEventName: string) => ({
    hookSpecificOutput: { hookEventName, additionalContext },
  }),
  alert: (systemMessage: string) => ({ systemMessage }),
};

/** Codex took its hooks' names and answers from Claude Code. */
const claudeEvents = {
  start: ["SessionStart"],
  prompt: ["UserPromptSubmit"],
  "before-tool": ["PreToolUse"],
  "subagent-start": ["SubagentStart"],
  "subagent-stop": ["SubagentStop"],
  stop: ["Stop"],
  end: ["SessionEnd"],
};

const likeClaude = {
  ...common,
  shellTool: "Bash",
  refuse: (permissionDecisionReason: string) => ({
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision: "deny",
      permissionDecisionReason,
    },
  }),
};

export const DIALECTS: Record<ClientName, Dialect> = {
  claude: {
    ...likeClaude,
    title: "Claude Code",
    program: "claude-code",
    events: {
      ...claudeEvents,
      // Unlike PostToolUse, this also follows a tool that failed or was denied.
      "after-tool": ["PostToolBatch"],
      idle: ["Stop"],
      pause: ["StopFailure", "Notification:idle_prompt"],
    },
    editTools: "Edit|MultiEdit|Write|NotebookEdit",
    sessionVariable: "CLAUDE_CODE_SESSION_ID",
    headless: / (-p|--print)( |$)/,
    // A stop that is blocked would show as an error, and its reason would reach the model twice.
    resume: (text) => common.inform(text, "Stop"),
  },
  codex: {
    ...likeClaude,
    title: "Codex",
    program: "codex",
    events: { ...claudeEvents, "after-tool": ["PostToolUse"], pause: ["Interrupt"] },
    editTools: "apply_patch",
    sessionVariable: "CODEX_THREAD_ID",
    headless: / (exec|e)( |$)/,
    resume: (reason) => ({ decision: "block", reason }),
  },
  gemini: {
    ...common,
    title: "Gemini CLI",
    program: "gemini-cli",
    events: {
      start: ["SessionStart"],
      prompt: ["BeforeAgent"],
      "before-tool": ["BeforeTool"],
      "after-tool": ["AfterTool"],
      // With "auto", it runs before every request to the model, whether it compresses or not.
      compact: ["PreCompress:manual"],
      stop: ["AfterAgent"],
      end: ["SessionEnd"],
    },
    editTools: "write_file|replace",
    shellTool: "run_shell_command",
    sessionVariable: "GEMINI_SESSION_ID",
    headless: / (-p|--prompt)([ =]|$)/,
    refuse: (reason) => ({ decision: "deny", reason }),
    resume: (reason) => ({ decision: "deny", reason }),
  },
  cursor: {
    title: "Cursor",
    program: "cursor",
    // Its hook for a prompt can't add to what the model reads.
    events: {
      start: ["sessionStart"],
      "before-tool": ["preToolUse"],
      "after-tool": ["postToolUse"],
      stop: ["stop"],
      end: ["sessionEnd"],
    },
    editTools: "Write|Delete",
    shellTool: "Shell",
    sessionVariable: "CURSOR_CONVERSATION_ID",
    inform: (text) => ({ additional_context: text }),
    refuse: (text) => ({ permission: "deny", agent_message: text, user_message: text }),
    resume: (text) => ({ followup_message: text }),
    alert: () => ({}),
  },
};

/** The tool that Claude Code and Codex call on the bridge, to run a hook with no new process. */
export const HOOK_TOOL = "hook";
