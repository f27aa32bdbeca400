/** Something that a session is told again and again, until it acknowledges the id. */
export interface Notice {
  id: string;
  text: string;
  /** It is worth a turn of its own. */
  wakes: boolean;
}
