import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { cursor } from "./cursor.ts";
import { gemini } from "./gemini.ts";

/** To add a client, write its file and list it here. No other file names one. */
export const DIALECTS = { claude, codex, gemini, cursor };
export type ClientName = keyof typeof DIALECTS;
export const CLIENT_NAMES = Object.keys(DIALECTS) as ClientName[];

/** The tool that Claude Code and Codex call on the bridge, to run a hook with no new process. */
export const HOOK_TOOL = "hook";
