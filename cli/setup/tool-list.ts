import { misuse, type Usage } from "../terminal/flags.ts";

/** What the bridge is started with to list every tool. */
export const ALL_TOOLS_ARGUMENT = "--tools=all";

export const TOOLS_FLAG = {
  tools: { type: "string", value: "LIST", help: "Which tools the model sees: everyday or all" },
} as const;

/** Undefined if the flag was not given. */
export function listsAllTools(usage: Usage, given: string | undefined): boolean | undefined {
  if (given === undefined) return undefined;
  if (given !== "all" && given !== "everyday")
    throw misuse(usage, "--tools must be everyday or all.");
  return given === "all";
}
