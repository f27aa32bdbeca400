import { existsSync } from "node:fs";
import { text as readAll } from "node:stream/consumers";
import { committers } from "../guard/committer.ts";
import { PROBE } from "../guard/script.ts";
import { judge } from "../guard/verdict.ts";
import { currentSession } from "../sessions/memory.ts";
import { variable } from "../system/environment.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";
import { warn } from "../terminal/print.ts";

const USAGE = {
  usage: "guard install | uninstall | check [--push]",
  about: `Makes git refuse commits and pushes that change files another agent holds exclusively.

install adds the guard to this repository's hooks, and uninstall takes it out.
check is what the hooks run. It looks at the staged files.
AGENT_MAIL_BYPASS=1 skips the check, and AGENT_MAIL_GUARD_MODE=warn only reports.`,
  flags: {
    push: { type: "boolean", help: "Check the refs on standard input, as git gives pre-push them" },
    mend: { type: "boolean", help: "First put the guard back in hooks that have lost it" },
  },
  positionals: [1, 1],
} as const;

async function check(push: boolean, mend: boolean): Promise<number> {
  if (variable(PROBE.variable)) throw new CliError(PROBE.answer, EXIT.conflict);
  if (mend) await (await import("../guard/install.ts")).addHooks(".");
  if (existsSync(".gitmodules")) {
    await (await import("../guard/install.ts")).guardNewSubmodules(process.cwd());
  }
  const { exitCode, text } = await judge({
    folder: process.cwd(),
    committers,
    sessionId: currentSession()?.id,
    env: process.env,
    byGit: true,
    ...(push ? { action: "push", updates: await readAll(process.stdin) } : { action: "commit" }),
  });
  if (text) warn(text);
  return exitCode;
}

export async function run(args: string[]): Promise<number | undefined> {
  const { values, positionals } = parseFlags(args, USAGE);
  const [step] = positionals;
  if (step === "check") return check(values.push ?? false, values.mend ?? false);
  if (step !== "install" && step !== "uninstall") {
    throw misuse(USAGE, `guard takes install, uninstall or check, not '${step}'.`);
  }
  if (values.push) throw misuse(USAGE, "--push goes only with check. Both hooks are installed.");
  if (values.mend) throw misuse(USAGE, "--mend goes only with check.");
  await (await import("../guard/install.ts"))[step]();
  return undefined;
}
