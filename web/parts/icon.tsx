import type { JSX } from "preact";

const PATHS = {
  overview: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  mail: "M3 6h18v13H3zM3 7l9 7 9-7",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l2 3h4l2-3h5",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  queue: "M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5",
  activity: "M3 12h4l3-8 4 16 3-8h4",
  key: "M11 13l9-9M17 7l3 3M12 16a4 4 0 1 1-8 0 4 4 0 0 1 8 0",
  plug: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  folder: "M3 5h6l2 3h10v11H3z",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.5 15.5L21 21",
  write: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  agent: "M16 8a4 4 0 1 1-8 0 4 4 0 0 1 8 0M4 21a8 7 0 0 1 16 0",
  clock: "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0M12 7v5l3 2",
  alert: "M12 4l10 16H2zM12 10v4M12 17v.1",
  pause: "M8 5v14M16 5v14",
  play: "M7 5l12 7-12 7z",
  check: "M5 13l4 4L19 7",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  branch:
    "M7 4v11M10 18a3 3 0 1 1-6 0 3 3 0 0 1 6 0M21 6a3 3 0 1 1-6 0 3 3 0 0 1 6 0M18 9a9 9 0 0 1-8 9",
  bell: "M5 17l2-3v-4a5 5 0 0 1 10 0v4l2 3zM10 20h4",
  theme: "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0M12 3v18M12 8l4-4M12 13l7-7M12 18l9-8",
  leave: "M10 4H4v16h6M15 8l4 4-4 4M19 12H9",
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Brand(): JSX.Element {
  return (
    <span class="brand">
      {/* Not the icon's file, which would show as broken while the server is away. */}
      <Icon name="mail" />
      Agent Mail
    </span>
  );
}
