// What an earlier `init` wrote into a repository. It still works, and `uninstall --committed` removes it.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CLIENT_NAMES, DIALECTS } from "../clients/index.ts";
import { CliError, isActionable } from "../system/exit.ts";
import { SettingsFile } from "./settings-file.ts";
import { everyWish, removingSteps, type Step } from "./steps.ts";

const START = "<!-- agent-mail: start -->";
const END = "<!-- agent-mail: end -->";
/** The whole of a client's own file of instructions, if `init` made it. */
const INCLUDE = "@./AGENTS.md";

/** The text without our section. Undefined if that was all of it. */
function withoutSection(text: string | undefined): string | undefined {
  const [start, end] = [text?.indexOf(START) ?? -1, text?.indexOf(END) ?? -1];
  if (!text || (start < 0 && end < 0)) return text;
  // Removing up to a guessed end could take the person's own text with it.
  if (start < 0 || end < start || text.slice(start + 1, end).includes(START)) {
    throw new CliError(`it must have ${START} and then ${END}, or neither`);
  }
  // One of the blank lines around it was ours.
  const above = text.slice(0, start).replace(/(\r\n|\n|\r)\1$/, "$1");
  const below = text.slice(end + END.length).replace(above ? /^(\r\n|\n|\r)/ : /^[\r\n]+/, "");
  return above + below || undefined;
}

export function committedSteps(top: string): Step[] {
  const wishes = everyWish();
  const agents = join(top, "AGENTS.md");
  const section = (path: string): Step => ({
    path,
    what: "the instructions",
    revise(text) {
      const isLeftOver =
        text?.trim() === INCLUDE &&
        (!existsSync(agents) || withoutSection(readFileSync(agents, "utf8")) === undefined);
      return { text: isLeftOver ? undefined : withoutSection(text) };
    },
  });
  return [
    section(agents),
    ...CLIENT_NAMES.flatMap((client) => {
      const layout = DIALECTS[client].settings.committed?.(wishes);
      if (!layout) return [];
      const own = layout.instructions ? [section(join(top, layout.instructions))] : [];
      return [...removingSteps({ client, folder: top, layout, wishes }), ...own];
    }),
  ];
}

/** What to tell the person of a checkout that has such entries. */
export function committedNote(top: string): { found: string; mend: string } | undefined {
  const hasEntries = committedSteps(top).some(({ path, revise }) => {
    try {
      const { text } = new SettingsFile(path, top);
      return revise(text, undefined).text !== text;
    } catch (error) {
      // No client can read such a file either.
      if (isActionable(error)) return false;
      throw error;
    }
  });
  if (!hasEntries) return undefined;
  return {
    found:
      "This repository has entries that an earlier init committed. They still work, but they fail for a teammate who lacks the command, and make Copilot CLI skip the hooks in .claude/settings.json.",
    mend: "Once everyone has run agent-mail init, run agent-mail uninstall --committed, and commit that.",
  };
}
