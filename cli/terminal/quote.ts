import { safeLine } from "./print.ts";

/** Another agent's words, unable to end their quotes, their line or a client's tag around them. */
export function quote(words: string): string {
  return safeLine(JSON.stringify(words)).replaceAll("<", "\\u003c");
}
