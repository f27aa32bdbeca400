import { signal } from "@preact/signals";
import { type InThread, threadOf } from "./changes.ts";
import { signInByLink } from "./login.ts";
import { enterVisit, type Visit } from "./visit.ts";

/** Views live in the fragment, so that no path of the page can clash with one of the API. */
interface Route {
  project: string | undefined;
  view: string;
  /** The thread, agent or queue that the view shows. */
  item: string | undefined;
  query: URLSearchParams;
  visit: Visit;
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function readRoute(): Route {
  const linked = /^#key=(.+)/.exec(location.hash)?.[1];
  if (linked) {
    history.replaceState(null, "", location.pathname);
    signInByLink(decoded(linked));
  }
  const [path = "", query] = location.hash.slice(1).split("?");
  const parts = path.split("/").filter(Boolean).map(decoded);
  const [project, view = "", item] = parts[0] === "p" ? parts.slice(1) : [undefined, ...parts];
  return { project, view, item, query: new URLSearchParams(query), visit: enterVisit() };
}

export const route = signal(readRoute());

addEventListener("hashchange", () => {
  route.value = readRoute();
});

export function projectHref(slug: string, ...parts: string[]): string {
  return `#/p/${[slug, ...parts].map(encodeURIComponent).join("/")}`;
}

/** The address of a view of the project on show. */
export function href(...parts: string[]): string {
  return projectHref(route.peek().project ?? "", ...parts);
}

export function messageHref(message: InThread): string {
  return `${href("mail", threadOf(message))}?message=${message.id}`;
}
