import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Row } from "../../client/index.ts";
import { OVERSEER } from "../../contract/access.ts";
import {
  Badge,
  counted,
  Heading,
  Importance,
  Loaded,
  LoadedView,
  More,
  NotFound,
} from "../parts/layout.tsx";
import { FullMessage } from "../parts/message.tsx";
import { Avatar } from "../parts/names.tsx";
import { replyDraftName } from "../parts/reply.tsx";
import { When } from "../parts/time.tsx";
import { useHasDraft } from "../state/drafts.ts";
import { useMessage } from "../state/lists.ts";
import { useLogin } from "../state/login.ts";
import { useList } from "../state/paging.ts";
import { allOf } from "../state/query.ts";
import { messageHref, route } from "../state/route.ts";
import { titleOf } from "../state/titles.ts";
import { useKept } from "../state/visit.ts";

/** Each open message is a request for its body and receipts, so older ones start folded. */
const OPEN_MESSAGES = 8;
const PAGE_MESSAGES = 100;

type Head = Row<"get_thread">;

/** The messages above grow as they load, so this follows until the reader takes over. */
function keepInView(element: HTMLElement): () => void {
  const observer = new ResizeObserver(() => element.scrollIntoView({ block: "nearest" }));
  observer.observe(document.body);
  const listening = new AbortController();
  const stop = (): void => {
    observer.disconnect();
    listening.abort();
  };
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(type, stop, { signal: listening.signal, passive: true });
  }
  return stop;
}

interface EntryProps {
  id: number;
  title: string;
  /** What to show until it is opened. Without it, the message starts open. */
  folded?: Head | undefined;
  linked: boolean;
  /** The overseer has yet to read it. */
  unread: boolean;
  /** Whether it is the thread's only message. */
  alone: boolean;
}

function Entry({ id, title, folded, linked, unread, alone }: EntryProps): JSX.Element {
  const [head] = useState(folded);
  const [isOpened, setOpened] = useKept(`opened ${id}`, false);
  const hasDraft = useHasDraft(head ? replyDraftName(head) : "");
  const article = useRef<HTMLElement>(null);
  const standsOut = linked && !alone;
  useEffect(() => {
    const isReturning = route.peek().visit.scrollY > 0;
    return standsOut && !isReturning && article.current ? keepInView(article.current) : undefined;
  }, [linked]);
  useEffect(() => {
    if (hasDraft) setOpened(true);
  }, [hasDraft]);
  if (head && !linked && !isOpened) {
    return (
      <button
        type="button"
        class={unread ? "card row folded unread" : "card row folded"}
        onClick={() => setOpened(true)}
      >
        <Avatar name={head.from} />
        <b>{head.from}</b>
        <span class="grow clip soft">{titleOf(head)}</span>
        <Importance of={head.importance} />
        {unread && <Badge tone="accent">unread</Badge>}
        <When ts={head.created_ts} />
      </button>
    );
  }
  return (
    <article ref={article} class={standsOut ? "card message linked" : "card message"}>
      {/* Where there is any doubt which message the reader means, they press its Reply. */}
      <FullMessage id={id} title={title} replying={linked || alone} />
    </article>
  );
}

/** The messages around the linked one, or with no link the newest. */
export function Thread({ thread, linkedId }: { thread: string; linkedId: number }): JSX.Element {
  const heads = { thread_id: thread, include_bodies: false, limit: PAGE_MESSAGES };
  const start = useList("get_thread", { ...heads, limit: 1 });
  const earlier = useList("get_thread", {
    ...heads,
    before_id: linkedId || Number.MAX_SAFE_INTEGER,
  });
  const later = useList("get_thread", { ...heads, after_id: linkedId - 1 }, { skip: !linkedId });
  const own = { agent_name: OVERSEER, thread_id: thread, unread_only: true, limit: 1000 };
  const unread = useList("fetch_inbox", own, { skip: !useLogin().isOverseer }).value ?? [];
  const pressing = unread.findLast(({ importance }) => importance === "urgent") ?? unread.at(-1);
  return (
    <div class="narrow">
      <Loaded query={allOf(start, earlier, linkedId ? later : { ...later, value: [] })}>
        {([[first], before, after]) => {
          if (!first) return <NotFound>This thread has no messages.</NotFound>;
          const shown = [...before.toReversed(), ...after];
          const count = counted(shown.length, "message");
          return (
            <>
              <Heading
                title={titleOf(first)}
                note={
                  <>
                    Thread {thread} · {earlier.more || later.more ? `more than ${count}` : count}
                    {pressing && shown.length > 1 && (
                      <>
                        {" · "}
                        <a href={messageHref(pressing)}>{unread.length} unread for you</a>{" "}
                        <Importance of={pressing.importance} />
                      </>
                    )}
                  </>
                }
              />
              <More onClick={earlier.more}>Show earlier messages</More>
              {shown.map((head, at) => (
                <Entry
                  key={head.id}
                  id={head.id}
                  title={first.subject}
                  linked={head.id === linkedId}
                  unread={unread.some(({ id }) => id === head.id)}
                  alone={shown.length === 1}
                  folded={at < shown.length - OPEN_MESSAGES ? head : undefined}
                />
              ))}
              <More onClick={later.more}>Show later messages</More>
            </>
          );
        }}
      </Loaded>
    </div>
  );
}

/** Sends a link that has only a message's id on to its thread. */
export function ToThread({ id }: { id: number }): JSX.Element {
  const message = useMessage(id);
  useEffect(() => message.value && location.replace(messageHref(message.value)), [message.value]);
  return <LoadedView query={message}>{() => null}</LoadedView>;
}
