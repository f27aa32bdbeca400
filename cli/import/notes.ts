const EXAMPLES = 10;

export interface Note {
  /** What was changed or left out, as a sentence. */
  what: string;
  count: number;
  examples: string[];
}

/** What an import had to change or leave out. It keeps a count and a few examples of each kind. */
export class Notes {
  readonly #byKind = new Map<string, Note>();

  add(what: string, example?: string, count = 1): void {
    if (count === 0) return;
    const note = this.#byKind.get(what) ?? { what, count: 0, examples: [] };
    note.count += count;
    if (example && note.examples.length < EXAMPLES) note.examples.push(example);
    this.#byKind.set(what, note);
  }

  get all(): Note[] {
    return [...this.#byKind.values()];
  }
}
