import type { ErrorBody } from "../../../contract/errors.ts";
import type { Slice } from "../../../git/pack.ts";

/** How long the packs behind a list of slices are kept, should they be merged meanwhile. */
export const READ_LEASE_MS = 30 * 60_000;

/** A stretch of the archive's entries. Erasure starts a new generation, which voids it. */
export interface Stretch {
  generation: number;
  fromByte: number;
  toByte: number;
}

/** What a client lacks. `common` is the newest commit that it has. */
export interface Plan extends Stretch {
  common: string | undefined;
  objects: number;
}

/** What the Worker asks of a project's archive. */
export type ArchiveRequest =
  | { kind: "head" }
  | { kind: "plan"; wants: string[]; haves: string[]; thin: boolean }
  | ({ kind: "slices" } & Stretch);

export interface ArchiveAnswers {
  head: string;
  plan: Plan;
  slices: Slice[];
}

export type ArchiveReply = { answer: ArchiveAnswers[keyof ArchiveAnswers] } | { error: ErrorBody };
