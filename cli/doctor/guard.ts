import { execFile } from "node:child_process";
import { join, resolve } from "node:path";
import { findCheckout } from "../checkout/checkout.ts";
import { readScript, treesOf } from "../guard/install.ts";
import { HOOK_NAMES, hasGuard, PROBE } from "../guard/script.ts";
import { isBypassed, onlyWarns } from "../guard/verdict.ts";
import { faultOf, wordsOf } from "../setup/command.ts";
import { isActionable } from "../system/exit.ts";
import { git } from "../system/git.ts";
import { type Finding, ok, problem, warning } from "./finding.ts";

const MEND = "Run agent-mail guard install again.";
const PROBE_TIMEOUT_MS = 10_000;

/** Tries the guard in every worktree and submodule of this repository. It needs no server. */
export async function diagnoseGuard(): Promise<Finding[]> {
  try {
    const { path, gitDir, settings } = await findCheckout();
    if (gitDir === undefined) return [];
    const command = settings.get("command");
    if (command === undefined) {
      const found =
        "The guard is not installed, so git checks no commit that is made outside a coding agent's session.";
      return [warning(found, "Run agent-mail guard install.")];
    }
    const fault = faultOf(wordsOf(command));
    if (fault) return [problem(`The guard refuses every commit and push: ${fault}.`, MEND)];
    const silent = await silentHooks(path);
    if (silent.length > 0) {
      return [
        problem(
          `The guard is installed, but git does not run it from ${silent.join(" or ")}.`,
          MEND,
        ),
      ];
    }
    if (isBypassed(process.env)) {
      return [warning("AGENT_MAIL_BYPASS is set, so the guard checks nothing.", "Unset it.")];
    }
    if (onlyWarns(process.env)) {
      return [warning("AGENT_MAIL_GUARD_MODE is warn, so the guard refuses nothing.", "Unset it.")];
    }
    return [ok("The guard checks commits and pushes.")];
  } catch (error) {
    if (!isActionable(error)) throw error;
    return [problem(`The guard has a fault: ${error.message}`)];
  }
}

/** The hooks that git would run, and from which the guard does not answer. */
async function silentHooks(top: string): Promise<string[]> {
  const { worktrees, submodules } = await treesOf(top);
  const answers = new Map<string, boolean>();
  for (const tree of [...worktrees, ...submodules]) {
    const folder = resolve(tree, await git(tree, ["rev-parse", "--git-path", "hooks"]));
    for (const hook of HOOK_NAMES.map((name) => join(folder, name))) {
      if (!answers.has(hook)) answers.set(hook, await guardAnswers(hook, tree));
    }
  }
  return [...answers.keys()].filter((hook) => !answers.get(hook));
}

/** A hook is run only if it has the guard, which comes first and stops the rest of it. */
async function guardAnswers(hook: string, tree: string): Promise<boolean> {
  if (!hasGuard(readScript(hook)?.text ?? "")) return false;
  const env = { ...process.env, [PROBE.variable]: "1" };
  return new Promise((answer) => {
    const options = { cwd: tree, env, timeout: PROBE_TIMEOUT_MS };
    execFile(hook, options, (error, _, stderr) =>
      answer(error !== null && stderr.includes(PROBE.answer)),
    )
      .stdin?.on("error", () => {})
      .end();
  });
}
