import { SUBJECT_CHARACTERS } from "../contract/mail.ts";

/** A subject as it is stored. No character is cut in two. */
export function cutSubject(subject: string): string {
  if (subject.length <= SUBJECT_CHARACTERS) return subject;
  return Array.from(subject.slice(0, 2 * SUBJECT_CHARACTERS))
    .slice(0, SUBJECT_CHARACTERS)
    .join("");
}
