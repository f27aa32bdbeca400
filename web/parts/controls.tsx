import { signal } from "@preact/signals";
import type { ButtonHTMLAttributes, ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { randomKey } from "../../client/retry.ts";
import { useAction } from "../state/action.ts";
import type { Draft } from "../state/drafts.ts";
import { href, route } from "../state/route.ts";
import { announce, toast } from "../state/toast.ts";
import { Icon } from "./icon.tsx";
import { Card, type Parent, Problem } from "./layout.tsx";

/** A dialog is drawn here, so that a live update to the row that opened it can't close it. */
const dialog = signal<JSX.Element | undefined>(undefined);

export function openDialog(element: JSX.Element | undefined): void {
  dialog.value = element;
}

/** Small, unless it is given another `class`. */
export function DialogButton({
  opens,
  ...button
}: ButtonHTMLAttributes & { opens: JSX.Element }): JSX.Element {
  return <button type="button" class="small" {...button} onClick={() => openDialog(opens)} />;
}

export function Overlays(): JSX.Element {
  // A dialog belongs to the view that opened it, so Back closes it.
  useLayoutEffect(() => () => openDialog(undefined), [route.value.visit]);
  return (
    <>
      {dialog.value}
      <div class="toast" role="status">
        {toast.value}
      </div>
    </>
  );
}

export function textOf(form: FormData, name: string): string {
  return String(form.get(name) ?? "").trim();
}

/** The browser takes a required field that holds only spaces for filled. */
function filledIn(form: HTMLFormElement): FormData {
  for (const field of form.querySelectorAll<HTMLInputElement>("[required]")) {
    if (field.value.trim() !== "") continue;
    field.focus();
    throw new Error(`${field.labels?.[0]?.firstChild?.textContent?.trim()} can't be only spaces.`);
  }
  return new FormData(form);
}

interface FormProps extends Parent {
  /** The label of the button that submits. */
  verb: string;
  danger?: boolean;
  /** Shown beside that button. */
  aside?: ComponentChildren;
  /** The key is the same for each try, so pressing again after a lost answer makes nothing twice. */
  submit(form: FormData, idempotencyKey: string): Promise<unknown>;
}

/** A refusal leaves what was typed in place. Ctrl-Enter submits from a text area. */
export function Form({ verb, danger, aside, submit, children }: FormProps): JSX.Element {
  const action = useAction();
  const [idempotencyKey] = useState(randomKey);
  return (
    <form
      class="form"
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        action.run(() => submit(filledIn(form), idempotencyKey));
      }}
      onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
        if (key === "Enter" && (ctrlKey || metaKey)) currentTarget.requestSubmit();
      }}
    >
      {children}
      <Problem failure={action.failure} />
      <footer>
        {aside}
        <button type="submit" class={danger ? "danger" : "primary"} aria-disabled={action.busy}>
          {verb}
        </button>
      </footer>
    </form>
  );
}

/** What a dialog's `submit` gives if there is more to do in it. */
export const STAY_OPEN = Symbol();

export function FormDialog({
  title,
  submit,
  aside,
  back = "Cancel",
  ...form
}: FormProps & { title: string; back?: string }): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => element.current?.showModal(), []);
  const close = (): void => element.current?.close();
  return (
    <dialog ref={element} aria-labelledby={id} onClose={() => openDialog(undefined)}>
      <h2 id={id}>{title}</h2>
      <Form
        {...form}
        submit={(...sent) => submit(...sent).then((result) => result === STAY_OPEN || close())}
        aside={
          <>
            {aside}
            <button type="button" onClick={close}>
              {back}
            </button>
          </>
        }
      />
    </dialog>
  );
}

/** A button whose work gives the words to announce, or fails and has its failure announced. */
export function ActionButton({
  work,
  label,
  children,
}: Parent & { work(): Promise<string>; label?: string }): JSX.Element {
  const { busy, failure, run } = useAction();
  useLayoutEffect(() => failure && announce(failure.message), [failure]);
  return (
    <button
      type="button"
      class="small"
      aria-label={label}
      aria-disabled={busy}
      onClick={({ detail }) => detail < 2 && run(() => work().then(announce))}
    >
      {children}
    </button>
  );
}

export function Copyable({ text, what }: { text: string; what: string }): JSX.Element {
  const code = useRef<HTMLElement>(null);
  async function copy(): Promise<string> {
    if (code.current) getSelection()?.selectAllChildren(code.current);
    // A page served over plain HTTP to another machine has no clipboard.
    if (!isSecureContext) return "Selected. Copy it with your keyboard.";
    await navigator.clipboard.writeText(text);
    return "Copied.";
  }
  return (
    <div class="copyable">
      <code ref={code}>{text}</code>
      <ActionButton work={copy} label={`Copy ${what}`}>
        <Icon name="copy" />
        Copy
      </ActionButton>
    </div>
  );
}

/** The card for a key or a secret that the server will not give again. */
export function ShownOnce({ title, children }: Parent & { title: string }): JSX.Element {
  return (
    <Card title={title} aside={<span class="soft">It is shown only once</span>}>
      <div class="padded">{children}</div>
    </Card>
  );
}

/** Only this button, and no further press of Send, delivers a second version of a message. */
export function AlreadyDelivered({
  allowAnother,
}: Pick<Draft<unknown>, "allowAnother">): JSX.Element | null {
  if (!allowAnother) return null;
  return (
    <div class="notice warn" role="alert">
      <span class="grow">This was already delivered, as it stood before your last changes.</span>
      <button
        type="button"
        class="small"
        onClick={({ currentTarget: { form } }) => {
          allowAnother();
          form?.requestSubmit();
        }}
      >
        Send this version too
      </button>
    </div>
  );
}

/** Links to a view's other forms. The first is the view itself. */
export function Tabs({
  view,
  label,
  titles,
  current = "",
}: {
  view: string;
  label: string;
  titles: Record<string, string>;
  current: string | undefined;
}): JSX.Element {
  return (
    <nav class="tabs" aria-label={label}>
      {Object.entries(titles).map(([item, title]) => (
        <a key={item} href={href(view, item)} aria-current={item === current}>
          {title}
        </a>
      ))}
    </nav>
  );
}
