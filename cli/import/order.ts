/**
 * Times must rise with ids. This keeps the longest run of times that already do, so that one wrong
 * date moves only its own message. It gives the index and new time of each one that is too late.
 * No time up to `earliestUs` can be right.
 */
export function timesToLower(
  timesUs: readonly number[],
  earliestUs = 0,
): [index: number, atUs: number][] {
  const timeAt = (index: number | undefined): number => timesUs[index ?? -1] ?? Infinity;
  /** `ends[n]` is where the rising run of `n + 1` times with the earliest end stops. */
  const ends: number[] = [];
  const previous = timesUs.map((atUs, index) => {
    if (atUs <= earliestUs) return undefined;
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (timeAt(ends[middle]) <= atUs) low = middle + 1;
      else high = middle;
    }
    ends[low] = index;
    return ends[low - 1];
  });

  const lowered: [number, number][] = [];
  let kept = ends.at(-1);
  let nextKept: number | undefined;
  for (let index = timesUs.length - 1; index >= 0; index -= 1) {
    if (index === kept) [nextKept, kept] = [index, previous[index]];
    else if (nextKept !== undefined && timeAt(index) > timeAt(nextKept)) {
      lowered.push([index, timeAt(nextKept) - (nextKept - index)]);
    }
  }
  return lowered;
}
