import type { JSX } from "preact";

export function Paths({ paths }: { paths: string[] }): JSX.Element {
  return (
    <>
      <code>{paths[0]}</code>
      {paths.length > 1 && ` and ${paths.length - 1} more`}
    </>
  );
}
