const LOOK_EVERY_MS = 300;

function isOnScreen(element: Element): boolean {
  const { top } = element.getBoundingClientRect();
  const toolbarEnd = document.querySelector(".toolbar")?.getBoundingClientRect().bottom ?? 0;
  return top >= Math.max(0, toolbarEnd) && top < innerHeight;
}

/**
 * Calls `seen` once each of the parts has been on screen, and gives the function that stops looking.
 * It looks now and then, so what the reader only scrolls past does not count.
 */
export function whenSeen(parts: Iterable<Element>, seen: () => void): () => void {
  let unseen = [...parts];
  const timer = setInterval(() => {
    // While anything loads, what is on screen may yet be pushed off it.
    if (document.hidden || document.querySelector(".loading, dialog")) return;
    unseen = unseen.filter((part) => !isOnScreen(part));
    if (unseen.length > 0) return;
    clearInterval(timer);
    seen();
  }, LOOK_EVERY_MS);
  return () => clearInterval(timer);
}
