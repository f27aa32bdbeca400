const NON_ASCII = /[^\0-\x7f]/;
const CASED = /\p{Changes_When_Casemapped}/gu;

/** The form in which names are compared: composed (NFC) and in lower case. */
export function fold(text: string): string {
  if (!NON_ASCII.test(text)) return text.toLowerCase();
  // Some letters compose with their accent only in lower case, hence the second pass.
  return text.normalize("NFC").replace(CASED, foldLetter).normalize("NFC");
}

// Going through upper case unites `σ` and `ς`. A letter stays one letter, so `?` still matches `ß`.
function foldLetter(letter: string): string {
  const upper = letter.toUpperCase();
  const lower = (upper.length === letter.length ? upper : letter).toLowerCase();
  return lower.length === letter.length ? lower : letter;
}
