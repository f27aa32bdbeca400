import { print, warn } from "./print.ts";

/** Prints a result as one line of JSON, or as `describe` puts it. Warnings go to standard error. */
export function show(asJson: boolean | undefined, result: object, describe: () => string): void {
  if (asJson) {
    print(JSON.stringify(result));
    return;
  }
  print(describe());
  if ("warnings" in result && Array.isArray(result.warnings)) result.warnings.forEach(warn);
}

/** How far a time is from now, such as "5m ago" or "in 2h". */
export function when(timestamp: string): string {
  const aheadMs = Date.parse(timestamp) - Date.now();
  const seconds = Math.round(Math.abs(aheadMs) / 1000);
  const units = [
    ["d", 86_400],
    ["h", 3600],
    ["m", 60],
  ] as const;
  const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  const span = `${Math.round(seconds / size)}${unit}`;
  return aheadMs > 0 ? `in ${span}` : `${span} ago`;
}
