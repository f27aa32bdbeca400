import { signal } from "@preact/signals";

const TOAST_MS = 5000;

export const toast = signal("");
let timer: number | undefined;

/** Shows a line at the foot of the page for a moment, and has a screen reader say it. */
export function announce(text: string): void {
  toast.value = text;
  clearTimeout(timer);
  timer = window.setTimeout(() => {
    toast.value = "";
  }, TOAST_MS);
}
