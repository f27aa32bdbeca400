import { existsSync, realpathSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { shellWord } from "../../common/shell-word.ts";

/** A program and its first arguments. */
export type Command = readonly [program: string, ...args: string[]];

/** Runs this copy of agent-mail, whatever the PATH. */
export function ownCommand(): Command {
  return [process.execPath, realpathSync(process.argv[1] ?? "")];
}

/** Whether any program of this user finds a command by name. npm lends folders for one run only. */
export function isOnPath(name = "agent-mail"): boolean {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !folder.includes(join("node_modules", ".bin")))
    .some((folder) => existsSync(join(folder, name)));
}

/** Undoes `shellCommand`. It expands nothing, so a word with a variable in it stays as written. */
export function wordsOf(line: string): string[] {
  return (line.match(/(?:'[^']*'|\\.|[^\s'\\])+/g) ?? []).map((word) =>
    word.replace(/'([^']*)'|\\(.)/g, "$1$2"),
  );
}

/** Why a command can't start. It only looks, as a repository's files may name any program. */
export function faultOf(words: readonly string[]): string | undefined {
  if (words[0] === "agent-mail") return isOnPath() ? undefined : "agent-mail is not on the PATH";
  const missing = words.slice(0, 2).find((word) => isAbsolute(word) && !existsSync(word));
  return missing && `${missing} is missing`;
}

/** The command as a POSIX shell must be given it. */
export function shellCommand(command: readonly string[]): string {
  return command.map((word) => (/^[\w./@-]+$/.test(word) ? word : shellWord(word))).join(" ");
}
