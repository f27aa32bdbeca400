// What both sides of changes.ts agree on. It is apart so that the command need not load zod for it.

/** A change is forgotten this long after its file last changed. */
export const CHANGE_LIFE_SECONDS = 7 * 24 * 3600;

/** The source of a change that is in the working tree, and not on a branch left behind. */
export const WORKING_TREE = "";
/** Stands where a checkout's id would, for a change that is on the target. */
export const THE_TARGET = "";

/** A checkout keeps within these by itself, so that a huge change is never an error. */
export const CHANGE_LIMITS = {
  /** Past any of these three, a change counts as the whole file. */
  bytesPerFile: 1024 * 1024,
  hunks: 20_000,
  filesWithLines: 1000,
  /** A checkout with more reports those that it changed last. */
  files: 5000,
  rivalsPerFile: 100,
  filesCompared: 100,
  /** How many hashes a pushed change is known by. */
  marks: 20,
  /** How many of the target's latest commits a checkout tells of. */
  moves: 200,
  /** How many of a file's latest steps on the target are told of, and the passages that each may have. */
  steps: 20,
  hunksPerStep: 20,
} as const;

/** Tells one change of a checkout from its others. */
export function changeKey({ path, source }: { path: string; source: string }): string {
  return `${source}\0${path}`;
}

/** Whether another checkout may say that a change has landed. It can't know that of a live author's unpushed work. */
export function isOpenToOthers(change: {
  marks?: unknown;
  presence?: string | undefined;
}): boolean {
  return !!change.marks || change.presence === "offline";
}

/** A name that git could give a file. Any other could lead out of a checkout, or split a line of git's input. */
export function isGitPath(path: string): boolean {
  return !/[\0\n\r\uFFFD]|(^|\/)(\.{0,2}|\.git)(\/|$)/i.test(path);
}
