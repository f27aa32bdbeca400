/** A browser that blocks site data throws on any use of storage. The page then forgets on reload. */
export function withStorage<Value>(use: () => Value): Value | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}
