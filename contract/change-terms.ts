// What both sides of changes.ts agree on. It is apart so that the command need not load zod for it.

/** A change is forgotten this long after its file last changed. */
export const CHANGE_LIFE_SECONDS = 7 * 24 * 3600;

/** The source of a change that is in the working tree, and not on a branch left behind. */
export const WORKING_TREE = "";
/** The source of a change that has reached the target. No branch can have this name. */
export const MERGED = ":merged";

/** A checkout keeps within these by itself, so that a huge change is never an error. */
export const CHANGE_LIMITS = {
  /** Past any of these four, a change counts as the whole file. */
  bytesPerFile: 1024 * 1024,
  hunksPerFile: 200,
  hunks: 20_000,
  filesWithLines: 1000,
  /** A checkout with more reports those that it changed last. */
  files: 5000,
  /** How many earlier versions of a file a change is described against. */
  diffsPerFile: 4,
  /** How many of the target's versions from before those, for checkouts that have not fetched. */
  earlierPerFile: 4,
  rivalsPerFile: 100,
  filesCompared: 100,
} as const;

/** Tells one change of a checkout from its others. */
export function changeKey({ path, source }: { path: string; source: string }): string {
  return `${source}\0${path}`;
}
