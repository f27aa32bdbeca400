/** The command's exit codes. docs/command-line.md lists them for scripts. */
export const EXIT = {
  ok: 0,
  failed: 1,
  usage: 2,
  conflict: 3,
  notFound: 4,
  denied: 5,
  unavailable: 6,
  stillQueued: 7,
} as const;

/** An ending that the user can act on. Its message is printed without a stack. */
export class CliError extends Error {
  override readonly name = "CliError";
  readonly exitCode: number;

  constructor(message: string, exitCode: number = EXIT.failed) {
    super(message);
    this.exitCode = exitCode;
  }
}

/** Whether an error's message is enough for the user: it is ours, or a system call's. */
export function isActionable(error: unknown): error is Error {
  return error instanceof CliError || codeOf(error) !== undefined;
}

/** The `code` of a failed system call, such as ENOENT. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}

export function messageOf(error: unknown): string {
  // Parts of the command are loaded when they are first needed, and an upgrade deletes the old ones.
  if (codeOf(error) === "ERR_MODULE_NOT_FOUND" && /\/cli\/[^/]+\.js' imported/.test(`${error}`)) {
    return "agent-mail was upgraded or removed while this was running. Restart it.";
  }
  return error instanceof Error ? error.message : String(error);
}
