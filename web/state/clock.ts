import { signal } from "@preact/signals";

/** A smaller change is only the network's delay, and would make countdowns stutter. */
const LEAST_CORRECTION_MS = 1500;

let aheadMs = 0;

/** The server's time, to the second. The server sets every deadline, and this device may be wrong. */
const nowMs = signal(Date.now());

function tick(): void {
  if (!document.hidden) nowMs.value = Date.now() + aheadMs;
}

setInterval(tick, 1000);

export function setClock(serverTs: string): void {
  const measuredMs = Date.parse(serverTs) - Date.now();
  if (Math.abs(measuredMs - aheadMs) > LEAST_CORRECTION_MS) aheadMs = measuredMs;
  tick();
}

export function secondsSince(ts: string): number {
  return (nowMs.value - Date.parse(ts)) / 1000;
}

/** This device's offset from UTC at that time, such as `+0900`. */
export function zoneOf(date: Date, separator = ""): string {
  const [, hours = "+00", minutes = "00"] = /([-+]\d\d)(\d\d)/.exec(date.toTimeString()) ?? [];
  return hours + separator + minutes;
}
