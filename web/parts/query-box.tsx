import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { href, route } from "../state/route.ts";
import { textOf } from "./controls.tsx";
import { Icon } from "./icon.tsx";

interface QueryBoxProps {
  view: string;
  /** The parameter of the view's address that holds the text. */
  name: string;
  label: string;
  /** The key that moves the focus here. */
  shortcut?: string;
}

/** A field whose text goes into a view's address, so that the answer has a link. */
export function QueryBox({ view, name, label, shortcut }: QueryBoxProps): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const asked = route.value.query.get(name) ?? "";
  useEffect(() => {
    if (input.current) input.current.value = asked;
  }, [asked]);
  useEffect(() => {
    function focusOnShortcut(event: KeyboardEvent): void {
      const isTyping =
        event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
      if (event.key !== shortcut || isTyping || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      input.current?.focus();
    }
    addEventListener("keydown", focusOnShortcut);
    return () => removeEventListener("keydown", focusOnShortcut);
  }, [shortcut]);
  return (
    <form
      class="search"
      onSubmit={(event) => {
        event.preventDefault();
        const text = textOf(new FormData(event.currentTarget), name);
        location.hash = href(view) + (text && `?${new URLSearchParams({ [name]: text })}`);
      }}
    >
      <Icon name="search" />
      <input ref={input} type="search" name={name} aria-label={label} placeholder={label} />
      {shortcut && <kbd>{shortcut}</kbd>}
    </form>
  );
}
