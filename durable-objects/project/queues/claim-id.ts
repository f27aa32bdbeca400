import type { TaskRow } from "./schema.ts";

/** It counts the task's claims, so no two claims ever share one. */
export function claimIdOf({ id, claims }: TaskRow): string {
  return `t${id}-${claims}`;
}

/** The task's id and its count of claims, or nothing if the text is no claim's id. */
export function partsOfClaimId(claimId: string): [id?: number, claims?: number] {
  const [, id, claims] = /^t(\d{1,15})-(\d{1,15})$/.exec(claimId)?.map(Number) ?? [];
  return [id, claims];
}
