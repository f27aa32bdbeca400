import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId } from "preact/hooks";
import { useAction } from "../state/action.ts";
import { viewTitle } from "../state/alerts.ts";
import type { Failure } from "../state/failure.ts";
import type { List } from "../state/paging.ts";
import type { Query } from "../state/query.ts";
import { Icon, type IconName } from "./icon.tsx";

export interface Parent {
  children?: ComponentChildren;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** A view's title, which also names the tab. Its children are the view's actions. */
export function Heading({
  title,
  note,
  children,
}: Parent & { title: string; note?: ComponentChildren }): JSX.Element {
  useEffect(() => {
    viewTitle.value = title;
  }, [title]);
  return (
    <div class="heading">
      <div class="grow">
        <h1>{title}</h1>
        {note && <p class="soft">{note}</p>}
      </div>
      {children}
    </div>
  );
}

interface CardProps {
  /** A view's only card needs none. */
  title?: string;
  aside?: ComponentChildren;
}

export function Card({ title, aside, children }: CardProps & Parent): JSX.Element {
  const id = useId();
  if (!title) return <div class="card">{children}</div>;
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export type Tone = "neutral" | "accent" | "good" | "warn" | "bad";

export function Badge({ tone = "neutral", children }: Parent & { tone?: Tone }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Importance({ of }: { of: string }): JSX.Element | null {
  if (of !== "high" && of !== "urgent") return null;
  return <Badge tone={of === "high" ? "warn" : "bad"}>{of}</Badge>;
}

export function Empty({
  icon,
  title,
  children,
}: Parent & { icon: IconName; title: string }): JSX.Element {
  return (
    <div class="empty">
      <Icon name={icon} />
      <b>{title}</b>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Problem({
  failure,
  retry,
}: {
  failure: Failure | undefined;
  retry?(): void;
}): JSX.Element | null {
  if (!failure) return null;
  return (
    <div class="notice bad" role="alert">
      <Icon name="alert" />
      <span class="grow">{failure.message}</span>
      {retry && (
        <button type="button" class="small" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

interface LoadedProps<Value> {
  query: Query<Value>;
  children(value: Value): ComponentChildren;
}

/** A failure that will pass leaves the last value on show, since the page tries again by itself. */
export function Loaded<Value>({ query, children }: LoadedProps<Value>): JSX.Element {
  const { value, failure, refresh } = query;
  if (failure && (value === undefined || !failure.retryable))
    return <Problem failure={failure} retry={refresh} />;
  if (value !== undefined) return <>{children(value)}</>;
  return (
    <div class="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export function NotFound({ children }: Parent): JSX.Element {
  return (
    <div class="narrow">
      <Heading title="Not found" />
      <div class="card">
        <Empty icon="search" title="There is nothing here for this key">
          {children} <a href="#/">Go to the start</a>
        </Empty>
      </div>
    </div>
  );
}

/** For the query that a whole view depends on, whose subject a link may have named wrongly. */
export function LoadedView<Value>(props: LoadedProps<Value>): JSX.Element {
  if (props.query.failure?.code !== "NOT_FOUND") return <Loaded {...props} />;
  // The server's own words tell an agent which tool to call, and that is no help to a reader.
  return <NotFound>The link may be wrong, or what it named is gone.</NotFound>;
}

export function More({
  onClick,
  children,
}: Parent & { onClick: (() => unknown) | undefined }): JSX.Element | null {
  const { busy, failure, run } = useAction();
  if (!onClick) return null;
  return (
    <>
      <Problem failure={failure} />
      <button type="button" class="more" aria-disabled={busy} onClick={() => run(onClick)}>
        {children ?? "Show more"}
      </button>
    </>
  );
}

interface ListProps<Item> {
  list: List<Item>;
  /** Shown in place of no items. */
  empty?: JSX.Element | string;
}

/** A list's items, with its warnings and its way to more. */
export function Paged<Item>({
  list,
  empty,
  more,
  children,
}: ListProps<Item> & { more?: string; children(items: Item[]): JSX.Element }): JSX.Element {
  const none = typeof empty === "string" ? <p class="row soft">{empty}</p> : empty;
  return (
    <Loaded query={list}>
      {(items) => (
        <>
          {list.warnings.map((warning) => (
            <p key={warning} class="notice warn" role="alert">
              <Icon name="alert" />
              {warning}
            </p>
          ))}
          {items.length === 0 ? none : children(items)}
          <More onClick={list.more}>{more}</More>
        </>
      )}
    </Loaded>
  );
}

interface RowsProps<Item> extends ListProps<Item> {
  /** Gives an `li`. */
  children(item: Item): JSX.Element;
}

export function Rows<Item>({ children, ...props }: RowsProps<Item>): JSX.Element {
  return <Paged {...props}>{(items) => <ul class="rows">{items.map(children)}</ul>}</Paged>;
}

/** Without `empty`, it takes no room until it has a row or a failure to show. */
export function ListCard<Item>(props: CardProps & RowsProps<Item>): JSX.Element | null {
  const { list, empty } = props;
  if (!empty && !list.failure && !list.value?.length) return null;
  return (
    <Card {...props}>
      <Rows {...props} />
    </Card>
  );
}
