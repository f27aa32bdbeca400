import { useComputed } from "@preact/signals";
import type { JSX } from "preact";
import { secondsSince } from "../state/clock.ts";

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;

/** Such as `3m 20s`: the largest unit that fits, and the `parts - 1` after it. */
export function span(seconds: number, parts = 1): string {
  let rest = Math.max(0, Math.floor(seconds));
  const first = UNITS.findIndex(([, size]) => size <= Math.max(rest, 1));
  return UNITS.slice(first, first + parts)
    .map(([unit, size]) => {
      const count = Math.floor(rest / size);
      rest %= size;
      return `${count}${unit}`;
    })
    .join(" ");
}

const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** The text is a signal, so that each tick changes it without drawing any component again. */
export function Ticking({
  ts,
  text,
}: {
  ts: string;
  text(secondsAgo: number): string;
}): JSX.Element {
  const shown = useComputed(() => text(secondsSince(ts)));
  return (
    <time dateTime={ts} title={FULL.format(Date.parse(ts))}>
      {shown}
    </time>
  );
}

export function Ago({ ts }: { ts: string }): JSX.Element {
  return <Ticking key={ts} ts={ts} text={(ago) => (ago < 5 ? "just now" : `${span(ago)} ago`)} />;
}

/** The small print that says how long ago a row's subject was. */
export function When({ ts, prefix }: { ts: string; prefix?: string }): JSX.Element {
  return (
    <span class="when">
      {prefix} <Ago ts={ts} />
    </span>
  );
}

export function Countdown({ ts }: { ts: string }): JSX.Element {
  return (
    <Ticking key={ts} ts={ts} text={(ago) => (ago < 0 ? `${span(-ago, 2)} left` : "ending")} />
  );
}

export function Since({ ts }: { ts: string }): JSX.Element {
  return <Ticking key={ts} ts={ts} text={(ago) => `· ${span(ago)} so far`} />;
}
