/** How long to wait after this many failures in a row. Each multiplies the wait by `factor`. */
export function backOffMs(
  failures: number,
  { firstMs = 2000, factor = 2, longestMs = 60_000 } = {},
): number {
  return Math.min(firstMs * factor ** (failures - 1), longestMs);
}
