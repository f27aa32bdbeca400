import { AgentMailError } from "../../client/error.ts";
import { errorCodes } from "../../contract/errors.ts";
import { sandboxAdvice } from "../clients/sandbox.ts";
import { CliError, codeOf, EXIT } from "../system/exit.ts";
import { withoutKeys } from "../system/issued-key.ts";
import { warn } from "./print.ts";

const BY_STATUS: Record<number, number> = {
  400: EXIT.usage,
  401: EXIT.denied,
  403: EXIT.denied,
  404: EXIT.notFound,
  409: EXIT.conflict,
  413: EXIT.usage,
  429: EXIT.unavailable,
  503: EXIT.unavailable,
};

function exitCodeOf({ code }: AgentMailError): number {
  if (code === "UNREACHABLE") return EXIT.unavailable;
  // A newer server may have codes that this version lacks.
  return BY_STATUS[errorCodes[code]?.status] ?? EXIT.failed;
}

function complain(text: string): void {
  warn(withoutKeys(text));
}

/** Says why a command ended, and gives its exit code. Only a fault of ours shows a stack. */
export function reportFailure(error: unknown, asJson: boolean): number {
  if (error instanceof AgentMailError) {
    const { code, retryable, details } = error;
    const advice = code === "UNREACHABLE" && sandboxAdvice();
    const message = advice ? `The server can't be reached. ${advice}` : error.message;
    complain(
      asJson
        ? JSON.stringify({ error: { code, message, retryable, details } })
        : `${code}: ${message}`,
    );
    return exitCodeOf(error);
  }
  if (error instanceof CliError) {
    if (error.exitCode === EXIT.ok) console.log(error.message);
    else complain(error.message);
    return error.exitCode;
  }
  if (error instanceof Error && "syscall" in error) {
    const isDenied = ["EROFS", "EPERM", "EACCES"].includes(String(codeOf(error)));
    complain([error.message, isDenied && sandboxAdvice()].filter(Boolean).join("\n"));
  } else console.error(error);
  return EXIT.failed;
}
