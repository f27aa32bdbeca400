const ADJECTIVES = `Amber Azure Black Blue Bold Brave Bright Bronze Calm Clear Copper Coral Crimson
  Dusty Eager Emerald Frosty Gentle Golden Gray Green Hazel Indigo Ivory Jade Keen Lilac Lucky
  Misty Noble Olive Orange Pearl Pink Purple Quiet Rapid Red Ruby Rustic Silver Steady Sunny Swift
  Teal Violet White Wild`.split(/\s+/);

const NOUNS = `Anchor Badger Beacon Bear Bridge Brook Canyon Castle Cedar Cliff Comet Crane Creek
  Dune Eagle Falcon Fern Finch Forest Fox Glacier Grove Harbor Heron Hill Island Lake Lantern Lynx
  Maple Meadow Mesa Otter Owl Peak Pine Pond Raven Reef Ridge River Stone Tiger Tower Valley Willow
  Wolf Wren`.split(/\s+/);

/** After this many misses the project is crowded, and a number makes more room. */
const PLAIN_TRIES = 30;

const GENERATED = new RegExp(`^(${ADJECTIVES.join("|")})(${NOUNS.join("|")})\\d*$`);

/** Whether `freshName` could have given it. */
export function isGenerated(name: string): boolean {
  return GENERATED.test(name);
}

function anyOf(words: readonly string[]): string {
  return words[Math.floor(Math.random() * words.length)] ?? "";
}

export function freshName(isTaken: (name: string) => boolean): string {
  for (let tries = 0; ; tries += 1) {
    const number = tries < PLAIN_TRIES ? "" : Math.ceil(Math.random() * tries * tries);
    const name = `${anyOf(ADJECTIVES)}${anyOf(NOUNS)}${number}`;
    if (!isTaken(name)) return name;
  }
}
