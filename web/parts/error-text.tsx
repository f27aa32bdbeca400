import type { JSX } from "preact";

/** An agent's error. A stack trace keeps its lines, in a box that scrolls, under its first one. */
export function ErrorText({ text }: { text: string }): JSX.Element {
  const [first, ...rest] = text.trim().split(/\r?\n/);
  return (
    <div>
      <p class="error">{first}</p>
      {rest.length > 0 && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard must reach.
        <pre class="source trace" tabIndex={0}>
          {rest.join("\n")}
        </pre>
      )}
    </div>
  );
}
