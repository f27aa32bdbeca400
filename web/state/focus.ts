/**
 * A button may vanish once it has done its work, as with a row that is gone or a form that is sent.
 * The focus then goes to the nearest element that held it, so a keyboard goes on from there.
 */
export function keepFocusNearby(): void {
  let path: EventTarget[] = [];
  addEventListener("focusin", (event) => {
    path = event.composedPath();
  });
  new MutationObserver(() => {
    const nearest = path.find((part) => part instanceof HTMLElement && part.isConnected);
    if (nearest === path[0] || document.activeElement !== document.body) return;
    if (!(nearest instanceof HTMLElement) || nearest === document.body) return;
    if (nearest.tabIndex < 0) nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
