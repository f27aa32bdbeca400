import { safeLine } from "./print.ts";

const QUIET_MS = 500;
const TERMINAL_STEP_MS = 100;
const LOG_STEP_MS = 5000;

/** Reports how much of `total` is done. */
export type Advance = (done: number, total: number) => void;

/**
 * Shows a long transfer's progress on standard error: in place on a terminal, and as a line now
 * and then in a log. A short one shows nothing.
 */
export async function withProgress<Value>(
  label: string,
  transfer: (advance: Advance) => Promise<Value>,
): Promise<Value> {
  const { stderr } = process;
  const startMs = Date.now();
  let share: number | undefined;
  let drawn = false;
  const timer = setInterval(
    () => {
      const elapsedMs = Date.now() - startMs;
      if (elapsedMs < QUIET_MS) return;
      const amount =
        share === undefined ? `${Math.round(elapsedMs / 1000)}s` : `${Math.floor(share * 100)}%`;
      const line = `${amount.padStart(4)} ${safeLine(label)}`;
      drawn = stderr.isTTY;
      stderr.write(drawn ? `\r${line.slice(0, (stderr.columns || 80) - 1)}\x1b[K` : `${line}\n`);
    },
    stderr.isTTY ? TERMINAL_STEP_MS : LOG_STEP_MS,
  );
  try {
    return await transfer((done, total) => {
      share = total > 0 ? done / total : 1;
    });
  } finally {
    clearInterval(timer);
    if (drawn) stderr.write("\r\x1b[K");
  }
}
