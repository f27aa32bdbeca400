import { resolve } from "node:path";
import { git } from "../git.ts";
import { unstagedPaths } from "../guard/changes.ts";
import { committers } from "../guard/committer.ts";
import { COMMAND_SETTING } from "../guard/script.ts";
import { type Action, judge } from "../guard/verdict.ts";
import { type HookEvent, textOf } from "./event.ts";

const QUOTED = /'[^']*'|"(?:[^"\\]|\\.)*"/gs;
const GIT_ACTION = /\bgit(?:\s+-[cC]\s+\S+|\s+--\S+)*\s+(commit|push)(?![\w-])/g;
const SETTING = /\b(AGENT_NAME|AGENT_MAIL_BYPASS|AGENT_MAIL_GUARD_MODE)=["']?([\w.-]+)/g;

/** A line that starts by committing just what is staged, and commits nothing after that. */
const STAGED_ONLY =
  /^\s*(\w+=\S*\s+)*git commit( +(-m +\S+|-F +\S+|--message[= ]\S+|-[qsv]|--amend|--no-edit))* *($|[&;|\n](?!.*\bcommit\b))/s;

const STAGE_FIRST =
  "Unstaged files counted too, since this line could stage them. To commit only yours, run git add, and then git commit -m as a command of its own.";

/**
 * Why the shell command must not run, if it commits or pushes what the guard would refuse. This
 * stands in for git's hooks under Gemini CLI, whose shell turns them off.
 */
export async function guardRefusal({ toolInput, cwd }: HookEvent): Promise<string | undefined> {
  const line = textOf(toolInput.command) ?? "";
  const words = line.replace(QUOTED, "text");
  const actions = new Set(Array.from(words.matchAll(GIT_ACTION), ([, action]) => action as Action));
  if (actions.size === 0) return undefined;
  const folder = resolve(cwd, textOf(toolInput.dir_path) ?? ".");
  if (!(await git(["config", "--local", COMMAND_SETTING], folder)).ok) return undefined;
  // From here on, this process is what git's hook would have been.
  for (const [, name = "", value] of line.matchAll(SETTING)) process.env[name] = value;

  for (const action of actions) {
    const mayStage = action === "commit" && !STAGED_ONLY.test(words);
    const paths = mayStage ? await unstagedPaths(folder) : [];
    const { exitCode, text } = await judge({ folder, action, paths, committers, env: process.env });
    if (exitCode !== 0) return mayStage ? `${text}\n${STAGE_FIRST}` : text;
  }
  return undefined;
}
