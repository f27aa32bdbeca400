import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { cursor } from "./cursor.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";

/** To add a client, write its file and list it here. No other file names one. */
export const DIALECTS = { claude, codex, gemini, opencode, copilot, cursor };
export type ClientName = keyof typeof DIALECTS;
export const CLIENT_NAMES = Object.keys(DIALECTS) as ClientName[];
