/**
 * When a hook runs. `idle` starts with `stop` and goes on in the background. `pause` is a turn
 * that ended with no `stop`, because it was interrupted or failed.
 */
export const MOMENTS = [
  "start",
  "prompt",
  "before-tool",
  "after-tool",
  "subagent-start",
  "subagent-stop",
  "compact",
  "stop",
  "idle",
  "pause",
  "end",
] as const;
export type Moment = (typeof MOMENTS)[number];
