const ISSUED_KEY = /am_[\w-]{43}(?![\w-])/g;

/** Whether the text is a key that a server made, as against a root token or a key's id. */
export function isIssuedKey(text: string): boolean {
  return text.match(ISSUED_KEY)?.[0] === text;
}

/** An error may quote an argument, and a key in the wrong place must not reach a log that way. */
export function withoutKeys(text: string): string {
  return text.replace(ISSUED_KEY, "am_…");
}
