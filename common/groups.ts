/** The items in order, in groups that weigh at most `most`. A heavier item is a group of its own. */
export function* inGroups<Item>(
  items: Iterable<Item>,
  most: number,
  weigh: (item: Item) => number = () => 1,
): Generator<Item[], void> {
  let [group, total]: [Item[], number] = [[], 0];
  for (const item of items) {
    const weight = weigh(item);
    if (group.length > 0 && total + weight > most) {
      yield group;
      [group, total] = [[], 0];
    }
    group.push(item);
    total += weight;
  }
  if (group.length > 0) yield group;
}
