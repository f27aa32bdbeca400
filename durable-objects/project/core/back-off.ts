const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 60_000;

/** How long to wait after this many failures in a row. Each doubles the wait. */
export function backOffMs(failures: number, longestMs = LONGEST_RETRY_MS): number {
  return Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), longestMs);
}
