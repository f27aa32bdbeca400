import { stemOf } from "../../history/terms.ts";
import type { Random } from "./random.ts";

const VOCABULARY_SIZE = 20_000;
const COMMONEST = "the to and a of in is it that for on with this we not be as are if test file";

/** Text whose word frequencies follow Zipf's law, which is what an index's cost depends on. */
export class Prose {
  /** Commonest first. */
  readonly vocabulary: readonly string[];

  constructor(random: Random) {
    // No two words share a stem, so a search finds exactly the messages that have its word.
    const words = new Map(COMMONEST.split(" ").map((word) => [stemOf(word), word]));
    while (words.size < VOCABULARY_SIZE) {
      const syllables = Array.from(
        { length: 2 + random.below(3) },
        () => random.pick("bcdfghklmnprstvw") + random.pick("aeiou"),
      );
      const word = syllables.join("");
      if (!words.has(stemOf(word))) words.set(stemOf(word), word);
    }
    this.vocabulary = [...words.values()];
  }

  words(random: Random, count: number): string {
    // A rank whose logarithm is uniform has a frequency inverse to itself.
    const word = () => this.vocabulary[Math.floor(VOCABULARY_SIZE ** random.fraction()) - 1];
    return Array.from({ length: count }, word).join(" ");
  }

  /** Sentences and paragraphs, about `characters` long. */
  text(random: Random, characters: number): string {
    const sentences: string[] = [];
    for (let length = 0; length < characters; ) {
      // Models write dashes, and text outside ASCII takes slower paths at every step.
      const pause = random.below(20) === 0 ? " — " : random.pick([", ", " ", " "]);
      const clauses = [0, 1].map(() => this.words(random, 3 + random.below(6))).join(pause);
      const end = random.pick([". ", ". ", ". ", "? ", ".\n\n"]);
      const sentence = clauses.charAt(0).toUpperCase() + clauses.slice(1) + end;
      sentences.push(sentence);
      length += sentence.length;
    }
    return sentences.join("").trimEnd();
  }
}
