import { type Budget, spend } from "./budget.ts";
import {
  ANY_CHARACTER,
  type CharacterSet,
  only,
  parseClass,
  sharedCharacter,
} from "./character-set.ts";
import { ANY_NAME, isPlain, type Name, prefixOf, suffixOf, type WildName } from "./segment.ts";

/** Reading one of `characters` leads to the state at index `to`. */
interface Move {
  characters: CharacterSet;
  to: number;
}

/** A place in a name. Only a star's move stays in place; a star may also be skipped. */
interface State {
  isStar: boolean;
  moves: readonly Move[];
}

// How far the text read so far is from being a name: "", "." and ".." are 1, 2 and 3. Whatever
// completes a lower rank also completes a higher one, so only the highest needs to be kept.
const UNREACHED = 0;
const EMPTY = 1;
const VALID = 4;

const STEPS_PER_CHARACTER = 6;
const STEPS_PER_CLASS = 100;
const STEPS_PER_CLASS_MEMBER = 20;

/** Whether some file or folder name matches both. */
export function namesOverlap(a: Name, b: Name, budget: Budget): boolean {
  // Every name matches something: a class, at the least, matches its own spelling.
  if (a === ANY_NAME || b === ANY_NAME) return true;
  spend(budget, 2 + (Math.min(a.length, b.length) >> 2));
  if (isPlain(a)) return isPlain(b) ? a === b : matches(b, a, budget);
  if (isPlain(b)) return matches(a, b, budget);
  return endsAgree(a, b) && intersect(compile(a, budget), compile(b, budget), budget);
}

function matches(wild: WildName, name: string, budget: Budget): boolean {
  if (!name.startsWith(prefixOf(wild)) || !name.endsWith(suffixOf(wild))) return false;
  spend(budget, 2 * wild.runs.length + ((wild.length * name.length) >> 2));
  if (!wild.runs.every((run) => name.includes(run))) return false;
  return intersect(compile(wild, budget), compile(name, budget), budget);
}

function endsAgree(a: WildName, b: WildName): boolean {
  return (
    (prefixOf(a).startsWith(prefixOf(b)) || prefixOf(b).startsWith(prefixOf(a))) &&
    (suffixOf(a).endsWith(suffixOf(b)) || suffixOf(b).endsWith(suffixOf(a)))
  );
}

// Few comparisons get this far, and keeping the states would multiply a pattern's memory.
function compile(name: Name, budget: Budget): State[] {
  spend(budget, name.length * STEPS_PER_CHARACTER);
  const states: State[] = [];
  const add = (characters: CharacterSet): void => {
    states.push({ isStar: false, moves: [{ characters, to: states.length + 1 }] });
  };
  const addText = (text: string): void => {
    for (const character of text) add(only(character));
  };

  addText(prefixOf(name));
  if (!isPlain(name)) {
    for (const [index, wildcard] of name.wildcards.entries()) {
      const start = states.length;
      if (wildcard === "*") {
        states.push({ isStar: true, moves: [{ characters: ANY_CHARACTER, to: start }] });
      } else if (wildcard === "?") {
        add(ANY_CHARACTER);
      } else {
        spend(budget, STEPS_PER_CLASS + wildcard.length * STEPS_PER_CLASS_MEMBER);
        // `[id]` is either those four characters, or one member that jumps past them all.
        addText(wildcard);
        const asText: Move = { characters: only("["), to: start + 1 };
        const asClass: Move = { characters: parseClass(wildcard), to: states.length };
        states[start] = { isStar: false, moves: [asText, asClass] };
      }
      addText(name.runs[index + 1] ?? "");
    }
  }
  states.push({ isStar: false, moves: [] });
  return states;
}

/** Runs both automata in step. No move goes backwards, so one pass over the pairs is enough. */
function intersect(a: readonly State[], b: readonly State[], budget: Budget): boolean {
  const width = b.length;
  spend(budget, 20 + ((a.length * width) >> 1));
  const ranks = new Uint8Array(a.length * width);
  const reach = (i: number, j: number, rank: number): void => {
    if (rank > (ranks[i * width + j] ?? UNREACHED)) ranks[i * width + j] = rank;
  };

  reach(0, 0, EMPTY);
  for (const [i, x] of a.entries()) {
    let steps = 0;
    for (let j = 0; j < width; j++) {
      let rank = ranks[i * width + j];
      const y = b[j];
      if (!rank || !y) continue;
      // Two stars can read any text together, and so make a name of whatever came before.
      if (x.isStar && y.isStar) rank = VALID;
      if (x.isStar) reach(i + 1, j, rank);
      if (y.isStar) reach(i, j + 1, rank);
      for (const left of x.moves) {
        for (const right of y.moves) {
          steps += 2 + ((left.characters.length + right.characters.length) >> 2);
          const shared = sharedCharacter(left.characters, right.characters);
          if (shared === "none") continue;
          reach(left.to, right.to, shared === "dot" ? Math.min(rank + 1, VALID) : VALID);
        }
      }
    }
    spend(budget, steps);
  }
  return ranks.at(-1) === VALID;
}
