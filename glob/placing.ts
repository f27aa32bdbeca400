// The server has no disk. It refuses a path that it can't place, since a reservation under a wrong
// name is granted and protects nothing.
import { decorationOf, looksLikeSeveral } from "./decoration.ts";
import { fold } from "./fold.ts";
import { belowRoot, invalidPattern, isMachinePath } from "./spelling.ts";

/** Where coding agents and their users keep worktrees inside a checkout. */
export const WORKTREE_FOLDER = /(^|\/)(\.(claude|codex|cursor|gemini)\/|\.)worktrees\/[^/*?{]+/i;

/** After a leading slash, these are folders of a repository. Any other name may be a machine's. */
const SOURCE_FOLDERS =
  /^(src|lib|tests?|specs?|docs?|packages|apps|crates|cmd|pkg|internal|scripts|examples|public|\..+)$/i;

/** Refuses a pattern that would be stored under a name that git does not give its files. */
export function requirePlaced(input: string, roots: readonly string[]): void {
  const decoration = decorationOf(input);
  if (decoration) {
    const otherwise = /^(\/|[a-z]:|file:)/i.test(input)
      ? ""
      : " If that is the file's real name, put './' in front.";
    throw invalidPattern(input, `has ${decoration.called}. Give the path alone.${otherwise}`);
  }
  if (looksLikeSeveral(input)) {
    throw invalidPattern(input, "looks like several paths. Give each as an item of the list.");
  }
  const text = input.replaceAll("\\", "/");
  const rooted = belowRoot(text, roots);
  const inWorktree = new RegExp(`${WORKTREE_FOLDER.source}/.`, "i");
  if (inWorktree.test(rooted ?? text) && !text.includes("://")) {
    throw invalidPattern(
      input,
      "is in a worktree that the server does not know. Use a path relative to the top of that worktree.",
    );
  }
  if (rooted !== null || isMachinePath(text)) return;
  const folder = /^\/+([^/*?[{]+)\/+[^/]/.exec(text)?.[1];
  if (folder === undefined) return;
  const isRootsToo = roots.some((root) => fold(root).startsWith(`/${fold(folder)}/`));
  if (SOURCE_FOLDERS.test(folder) && !isRootsToo) return;
  throw invalidPattern(
    input,
    "is outside every known checkout of this project. Use a path relative to the repository root, with no slash in front.",
  );
}
