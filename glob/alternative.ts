import { type IndexKeys, pathKeys } from "./index-keys.ts";
import { ANY_NAME, GLOBSTAR, isFileLike, isPlain, parseSegment, type Segment } from "./segment.ts";
import type { SplitPath } from "./spelling.ts";

/** One brace alternative, with "at any depth" and "and what is below" written out as `**`. */
export interface Alternative extends IndexKeys {
  segments: readonly Segment[];
  /** It has no wildcards and reads as a file, yet may be a folder such as `lodash.merge`. */
  mayBeFolder: boolean;
  /** A leading slash changes what it matches. */
  anchorMatters: boolean;
  /** A trailing slash changes what it matches. */
  slashMatters: boolean;
}

/** Compiles folded names, in which wildcards count. No names at all means everything. */
export function globAlternative({ names, anchored, directory }: SplitPath): Alternative {
  const segments = names.map(parseSegment);
  const last = segments.at(-1) ?? GLOBSTAR;
  const isFile = isFileLike(last);
  const mayBeFolder = isFile && !directory && segments.every(isPlain);
  // A lone `*` or `**` covers everything wherever it starts.
  const floats = segments.length === 1 && !isPlain(last) && last !== GLOBSTAR && last !== ANY_NAME;

  if (floats && !anchored) segments.unshift(GLOBSTAR);
  // `src/**` is what is inside `src`, which takes one more name at least.
  if (last === GLOBSTAR) segments.splice(-1, 1, ANY_NAME);
  if (directory || !isFile) segments.push(GLOBSTAR);

  const { head, tail } = pathKeys(segments);
  return { head, tail, segments, mayBeFolder, anchorMatters: floats, slashMatters: isFile };
}

/** Compiles the folded names of one concrete file. */
export function fileAlternative(segments: readonly string[]): Alternative {
  const { head, tail } = pathKeys(segments);
  return { head, tail, segments, mayBeFolder: false, anchorMatters: false, slashMatters: false };
}
