import { type Lines, some, term } from "./brief.ts";

// The parts of the contract's shapes that these views read.
interface Author {
  agent: string | null;
  branch: string | null;
  state: "uncommitted" | "committed" | "merged";
}

interface Note extends Author {
  path: string;
  lines: string;
  commit?: string | undefined;
}

export interface Notes {
  changes?: Note[] | undefined;
  more_changes?: true | undefined;
}

/** Such as `Ada (uncommitted, on fix-login)`. */
export function authorOf({ agent, branch, state }: Author): string {
  const where = branch === null ? "" : `${state === "merged" ? " into" : ", on"} ${term(branch)}`;
  return `${agent ?? "someone"} (${state}${where})`;
}

const RANGES_SHOWN = 5;

/** Such as "3-7, 20". `start` counts from 0. An insertion is shown at the line that it follows. */
export function describeLines(hunks: readonly { start: number; removed: number }[]): string {
  const ranges = hunks.map(({ start, removed }) =>
    removed > 1 ? `${start + 1}-${start + removed}` : `${Math.max(start + removed, 1)}`,
  );
  return some([...new Set(ranges)], RANGES_SHOWN);
}

export function extentOf(lines: string): string {
  if (lines === "") return "the whole file";
  return /^\d+$/.test(lines) ? `line ${lines}` : `lines ${lines}`;
}

export function noteLines({ changes = [], more_changes }: Notes): Lines {
  return [
    changes.length > 0 && "Changed in other checkouts. Pull what is merged, and avoid the rest:",
    changes.map((note) => {
      const commit = note.commit ? `, in ${note.commit.slice(0, 10)}` : "";
      const extent = note.state === "merged" ? "" : `, ${extentOf(note.lines)}`;
      return `${term(note.path)}${extent}: ${authorOf(note)}${commit}`;
    }),
    more_changes && "Other checkouts may have more changes there. Check fewer paths to see them.",
  ];
}
