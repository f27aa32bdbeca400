import type { JSX } from "preact";
import { href } from "../state/route.ts";
import { textOf } from "./controls.tsx";

const NAMES = { from: "From", to: "To", thread: "Thread", topic: "Topic", type: "Type" };
const DATES = { after: "After", before: "Before" };

/** Adds filters to the query's own text, so that the search box shows how to type them. */
export function SearchFilters({ query }: { query: string }): JSX.Element {
  function narrow(event: SubmitEvent & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const added = Object.keys({ ...NAMES, ...DATES }).flatMap((name) => {
      const value = textOf(form, name).replace(/["\s]/g, "");
      return value ? `${name}:${value}` : [];
    });
    event.currentTarget.reset();
    location.hash = `${href("search")}?${new URLSearchParams({ q: [query, ...added].join(" ").trim() })}`;
  }
  return (
    <details class="filters">
      <summary>Filter by sender, thread or date</summary>
      <form onSubmit={narrow}>
        {Object.entries(NAMES).map(([name, label]) => (
          <label key={name}>
            {label}
            <input name={name} type="text" />
          </label>
        ))}
        {Object.entries(DATES).map(([name, label]) => (
          <label key={name}>
            {label}
            <input name={name} type="date" />
          </label>
        ))}
        <button type="submit">Filter</button>
      </form>
    </details>
  );
}
