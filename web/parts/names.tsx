import { Fragment, type JSX } from "preact";
import { OVERSEER } from "../../contract/access.ts";
import { href } from "../state/route.ts";

/** Generated names start with a colour, and BlueLake in orange would confuse. */
const NAMED_HUES = {
  red: 25,
  orange: 55,
  gold: 90,
  green: 150,
  teal: 190,
  blue: 250,
  purple: 305,
  pink: 350,
};

export function hueOf(name: string): { "--hue": number } {
  const key = name.toLowerCase();
  const named = Object.entries(NAMED_HUES).find(([colour]) => key.startsWith(colour));
  // 137 degrees is the golden angle, which keeps worker-1 and worker-2 far apart.
  const hashed = [...key].reduce((hash, letter) => ((hash + letter.charCodeAt(0)) * 137) % 360, 7);
  return { "--hue": key === OVERSEER ? 290 : (named?.[1] ?? hashed) };
}

export function initialsOf(name: string): string {
  const words = name.replace(/^queue:/, "").match(/[A-Z]?[a-z]+|[A-Z]|\d+/g) ?? [];
  return words
    .slice(0, 2)
    .map((word) => word[0])
    .join("")
    .toUpperCase();
}

export function Avatar({ name }: { name: string }): JSX.Element {
  return (
    <span class="avatar" style={hueOf(name)} aria-hidden="true" data-initials={initialsOf(name)} />
  );
}

/** Queues, other projects' agents and the two reserved names have no agent's view to link to. */
export function Name({ name }: { name: string }): JSX.Element {
  if (/[:@]|^(overseer|postmaster)$/.test(name)) return <b class="name plain">{name}</b>;
  return (
    <a class="name" style={hueOf(name)} href={href("agents", name)}>
      {name}
    </a>
  );
}

const MOST_NAMES = 6;

/** `plain` is for use inside a link, which can't hold others. */
export function Names({
  names,
  plain,
}: {
  names: readonly string[];
  plain?: boolean;
}): JSX.Element {
  return (
    <>
      {names.slice(0, MOST_NAMES).map((name, at) => (
        <Fragment key={name}>
          {at > 0 && ", "}
          {plain ? name : <Name name={name} />}
        </Fragment>
      ))}
      {names.length > MOST_NAMES && ` and ${names.length - MOST_NAMES} more`}
    </>
  );
}
