/** The value that a map has for a key. If it has none, one is made and kept. */
export function cached<Key, Value>(
  map: {
    get(key: Key): Value | undefined;
    set(key: Key, value: Value): unknown;
    has(key: Key): boolean;
  },
  key: Key,
  make: () => NoInfer<Value>,
): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}
