import type { JSX } from "preact";
import { zoneOf } from "../state/clock.ts";
import { href } from "../state/route.ts";
import { textOf } from "./controls.tsx";
import { Input } from "./fields.tsx";

const NAMES = { from: "From", to: "To", thread: "Thread", topic: "Topic", type: "Type" };
const DATES = { after: "After", before: "Before" };

/** The server takes a bare date for UTC's day, and a person means their own. */
function localDay(date: string): string {
  const zone = zoneOf(new Date(`${date}T00:00`));
  return zone === "+0000" ? date : `${date}T00:00${zone}`;
}

/** Two senders at once would match nothing, so a filter takes the place of those of its kind. */
function withFilter(query: string, name: string, value: string): string {
  const others = query.replace(new RegExp(`(^|\\s+)((AND|OR|NOT)\\s+)*${name}:[^\\s()]+`, "g"), "");
  return `${others} ${name}:${value}`.trim();
}

/** Adds filters to the query's own text, so that the search box shows how to type them. */
export function SearchFilters({ query }: { query: string }): JSX.Element {
  function narrow(event: SubmitEvent & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    let q = query;
    for (const name of Object.keys({ ...NAMES, ...DATES })) {
      const value = textOf(form, name).replace(/["\s]/g, "");
      if (value) q = withFilter(q, name, name in DATES ? localDay(value) : value);
    }
    event.currentTarget.reset();
    if (q) location.hash = `${href("search")}?${new URLSearchParams({ q })}`;
  }
  return (
    <details class="filters">
      <summary>Filter by sender, thread or date</summary>
      <form onSubmit={narrow}>
        {Object.entries(NAMES).map(([name, label]) => (
          <Input key={name} label={label} name={name} />
        ))}
        {Object.entries(DATES).map(([name, label]) => (
          <Input key={name} label={label} name={name} type="date" />
        ))}
        <button type="submit">Filter</button>
      </form>
    </details>
  );
}
