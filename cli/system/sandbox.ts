import { variable } from "./environment.ts";

/** A client's sandbox for shell commands. Hooks and MCP tools run outside it. */
interface Sandbox {
  /** The client sets this for the commands that it confines. */
  variable: string;
  client: string;
  /** The setting that lets the command reach the server and its state folder. */
  setting: string;
}

const SANDBOXES: Sandbox[] = [
  {
    variable: "SANDBOX_RUNTIME",
    client: "Claude Code",
    setting: 'add "agent-mail *" to sandbox.excludedCommands in its settings',
  },
  {
    variable: "CODEX_SANDBOX_NETWORK_DISABLED",
    client: "Codex",
    setting: "approve this command to run outside the sandbox",
  },
];

/** What to do about the sandbox that this command runs in. Undefined outside one. */
export function sandboxAdvice(): string | undefined {
  const sandbox = SANDBOXES.find((each) => variable(each.variable));
  return (
    sandbox &&
    `This command runs in ${sandbox.client}'s sandbox, which blocks that. Agent Mail's MCP tools are not blocked, so use those if one does the job. Otherwise the user must ${sandbox.setting}.`
  );
}
