/** Mail that is only a payload may have no subject, and then there would be nothing to click. */
export function titleOf({ id, subject }: { id: number; subject: string }): string {
  return subject.replace(/^re:/i, "").trim() ? subject : `Message ${id} (no subject)`;
}
