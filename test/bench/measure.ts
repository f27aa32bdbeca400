import { setTimeout as sleep } from "node:timers/promises";

/** One timed piece of work. It gives back the check of its answer, which runs off the clock. */
export type Exchange = () => Promise<() => void>;

export interface Side {
  /** Makes a fresh exchange, off the clock. */
  next(): Exchange;
  /** Finishes the background work that a round caused. Its time is part of that round. */
  settle?(): Promise<void>;
  /** Puts back what a round of `count` exchanges used up, off the clock. */
  restore?(count: number): Promise<void>;
  /** How many things one exchange does, such as the messages in a batch. */
  units?: number;
}

export interface Pace {
  rounds: number;
  /** How long a round's calls last. */
  roundMs: number;
}

export interface Load {
  clients: number;
  /** The most exchanges in one round. */
  most?: number;
}

export interface Figures {
  /** Units a second in the median round, background work included. */
  rate: number;
  p50Ms: number;
  p99Ms: number;
}

export interface Comparison {
  subject: Figures;
  baseline: Figures;
  /** The subject's rate over the baseline's, for each pair of neighbouring rounds. */
  ratios: number[];
}

const WARM_UP_ROUNDS = 3;
const MOST_IN_A_ROUND = 5000;
/** Settling has a fixed cost that a server in use spreads over seconds, so such rounds are longer. */
const SETTLED_ROUND_FACTOR = 2;

export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? Number.NaN;
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

/** Several exchanges, one after the other, timed as one. */
export function inOrder(...exchanges: Exchange[]): Exchange {
  return async () => {
    const checks: (() => void)[] = [];
    for (const exchange of exchanges) checks.push(await exchange());
    return () => {
      for (const check of checks) check();
    };
  };
}

export interface Round {
  rate: number;
  /** The time that the calls took, without settling. */
  callsMs: number;
  latenciesMs: number[];
}

/** Runs `count` exchanges, each client starting its next as soon as it has an answer. */
export async function runRound(side: Side, clients: number, count: number): Promise<Round> {
  const waiting = Array.from({ length: count }, () => side.next()).values();
  const checks: (() => void)[] = [];
  const latenciesMs: number[] = [];
  async function client(): Promise<void> {
    for (const exchange of waiting) {
      const sentMs = performance.now();
      checks.push(await exchange());
      latenciesMs.push(performance.now() - sentMs);
    }
  }

  const startMs = performance.now();
  await Promise.all(Array.from({ length: clients }, client));
  const callsMs = performance.now() - startMs;
  await side.settle?.();
  const seconds = (performance.now() - startMs) / 1000;
  for (const check of checks) check();
  await side.restore?.(count);
  return { rate: (count * (side.units ?? 1)) / seconds, callsMs, latenciesMs };
}

/** Warms a side up, and finds how many of its exchanges fill a round. */
async function warmUp(side: Side, load: Load, { roundMs }: Pace): Promise<number> {
  const { clients, most = MOST_IN_A_ROUND } = load;
  const wantedMs = side.settle ? SETTLED_ROUND_FACTOR * roundMs : roundMs;
  let count = clients;
  for (let round = 0; round < WARM_UP_ROUNDS; round++) {
    const { callsMs } = await runRound(side, clients, count);
    const fitting = Math.ceil((count * wantedMs) / callsMs);
    count = Math.min(most, Math.max(2 * clients, fitting));
  }
  return count;
}

function figuresOf(rounds: readonly Round[]): Figures {
  const latenciesMs = rounds.flatMap((round) => round.latenciesMs);
  return {
    rate: median(rounds.map(({ rate }) => rate)),
    p50Ms: median(latenciesMs),
    p99Ms: percentile(latenciesMs, 0.99),
  };
}

/** The sides take turns, and take turns at going first, so that a machine's drift hits both. */
export async function compare(
  subject: Side,
  baseline: Side,
  load: Load,
  pace: Pace,
): Promise<Comparison> {
  const ours = { side: subject, count: await warmUp(subject, load, pace), rounds: [] as Round[] };
  const theirs = {
    side: baseline,
    count: await warmUp(baseline, load, pace),
    rounds: [] as Round[],
  };
  for (let round = 0; round < pace.rounds; round++) {
    for (const { side, count, rounds } of round % 2 ? [theirs, ours] : [ours, theirs]) {
      rounds.push(await runRound(side, load.clients, count));
    }
  }
  return {
    subject: figuresOf(ours.rounds),
    baseline: figuresOf(theirs.rounds),
    ratios: ours.rounds.map(({ rate }, round) => rate / (theirs.rounds[round]?.rate ?? Number.NaN)),
  };
}

const PROBE_EVERY_MS = 5;

/** The longest that `probe` takes at any time during `work`. */
export async function longestDuring(
  work: Promise<void>,
  probe: () => Promise<unknown>,
): Promise<number> {
  let longestMs = 0;
  const done = work.then(() => true);
  do {
    const startMs = performance.now();
    await probe();
    longestMs = Math.max(longestMs, performance.now() - startMs);
  } while (!(await Promise.race([done, sleep(PROBE_EVERY_MS, false)])));
  return longestMs;
}
