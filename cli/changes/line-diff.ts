import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { inGroups } from "../../common/groups.ts";
import type { Hunk } from "../../contract/changes.ts";
import { gitBytes } from "./git.ts";
import type { Version, Versions } from "./versions.ts";

/** The id of a blob in git's store, and a later version of the file. */
export type Pair = readonly [base: string, result: Version];

/** Bounds the text that is in memory at once. */
const PAIRS_PER_RUN = 100;

// These are the settings with which git merges. With no context, it would place some hunks elsewhere.
const DIFF = "diff --no-index --no-renames --text --histogram --no-indent-heuristic --unified=1";
const NO_SETTINGS = {
  GIT_DIR: devNull,
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_COUNT: undefined,
  GIT_CONFIG_PARAMETERS: undefined,
  GIT_EXTERNAL_DIFF: undefined,
};

/**
 * Reads the hunks of one file's patch. A hash covers a hunk with the line on either side, so that
 * the server can't find a short line by guessing.
 */
function hunksIn(patch: string): Hunk[] {
  const hunks: Hunk[] = [];
  for (const block of patch.split("\n@@ -").slice(1)) {
    const [header = "", ...lines] = block.split("\n");
    const [first = 0, length] = header.split(/[, ]/, 2).map(Number);
    // Git counts from 1, but names the line before an empty range.
    let line = length === 0 ? first : first - 1;
    for (let at = 0; at < lines.length; at++) {
      const from = at;
      const hunk = { start: line, removed: 0, added: 0 };
      for (; /^[-+\\]/.test(lines[at] ?? ""); at++) {
        if (lines[at]?.startsWith("-")) hunk.removed++;
        if (lines[at]?.startsWith("+")) hunk.added++;
      }
      line += hunk.removed + 1;
      if (hunk.removed + hunk.added === 0) continue;
      const text = lines.slice(Math.max(from - 1, 0), at + 1).join("\n");
      hunks.push({ ...hunk, hash: createHash("sha256").update(text).digest("hex").slice(0, 8) });
    }
  }
  return hunks;
}

/** Has one run of git compare all these pairs of texts, as two folders. */
async function diffTexts(pairs: (readonly [string, string])[]): Promise<Hunk[][] | undefined> {
  if (pairs.length === 0) return [];
  const folder = mkdtempSync(join(tmpdir(), "agent-mail-diff-"));
  try {
    for (const [side, name] of ["old", "new"].entries()) {
      mkdirSync(join(folder, name));
      for (const [at, pair] of pairs.entries()) {
        writeFileSync(join(folder, name, `${at}`), pair[side] ?? "", "latin1");
      }
    }
    const output = await gitBytes(folder, [...DIFF.split(" "), "old", "new"], { env: NO_SETTINGS });
    if (!output) return undefined;
    const hunks: Hunk[][] = pairs.map(() => []);
    // A line of a file always follows a sign or a space, so none can pass for a heading.
    for (const patch of `\n${output.toString("latin1")}`.split("\ndiff --git a/old/").slice(1)) {
      hunks[Number.parseInt(patch, 10)] = hunksIn(patch.replace(/\n$/, ""));
    }
    return hunks;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Finds the lines in which versions of a file differ, and remembers them. */
export class LineDiff {
  readonly #versions: Versions;
  readonly #known = new LRUCache<string, Hunk[]>({
    maxSize: 200_000,
    sizeCalculation: (hunks) => hunks.length + 2,
  });

  constructor(versions: Versions) {
    this.#versions = versions;
  }

  /** A pair gets nothing if either side is absent, binary or too large: the whole file differs. */
  async between(pairs: readonly Pair[]): Promise<(Hunk[] | undefined)[]> {
    const keyOf = ([base, { id }]: Pair): string => `${base} ${id}`;
    const found = new Map<string, Hunk[] | undefined>();
    const unknown: Pair[] = [];
    for (const pair of pairs) {
      const [base, { id }] = pair;
      if (found.has(keyOf(pair))) continue;
      const hunks = base === id ? [] : this.#known.get(keyOf(pair));
      found.set(keyOf(pair), hunks);
      if (!hunks && base && id) unknown.push(pair);
    }
    for (const some of inGroups(unknown, PAIRS_PER_RUN)) {
      const stored = await this.#versions.texts(
        some.flatMap(([base, { id, read }]) => (read ? [base] : [base, id])),
      );
      const readable = some.flatMap((pair) => {
        const [base, { id, read }] = pair;
        const old = stored.get(base);
        const text = old !== undefined && read ? read(old) : stored.get(id);
        return old === undefined || text === undefined
          ? []
          : [{ pair, texts: [old, text] as const }];
      });
      const hunks = await diffTexts(readable.map(({ texts }) => texts));
      for (const [index, { pair }] of readable.entries()) {
        found.set(keyOf(pair), hunks?.[index]);
        this.#known.set(keyOf(pair), hunks?.[index]);
      }
    }
    return pairs.map((pair) => found.get(keyOf(pair)));
  }
}
