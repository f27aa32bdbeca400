import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Row } from "../../client/index.ts";
import { counted, Heading, Loaded, LoadedView, More, NotFound } from "../parts/layout.tsx";
import { FullMessage } from "../parts/message.tsx";
import { Avatar } from "../parts/names.tsx";
import { replyDraftName } from "../parts/reply.tsx";
import { Ago } from "../parts/time.tsx";
import { useHasDraft } from "../state/drafts.ts";
import { useList } from "../state/paging.ts";
import { useCall } from "../state/query.ts";
import { messageHref, route } from "../state/route.ts";
import { titleOf } from "../state/titles.ts";
import { useKept } from "../state/visit.ts";

/** Each open message is a request for its body and receipts, so older ones start folded. */
const OPEN_MESSAGES = 8;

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
  /** Whether it is the thread's only message. */
  alone?: boolean;
}

function Entry({ id, title, folded, linked, alone = false }: EntryProps): JSX.Element {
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
      <button type="button" class="card row folded" onClick={() => setOpened(true)}>
        <Avatar name={head.from} />
        <b>{head.from}</b>
        <span class="grow clip soft">{titleOf(head)}</span>
        <span class="when">
          <Ago ts={head.created_ts} />
        </span>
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

export function Thread({ thread, linkedId }: { thread: string; linkedId: number }): JSX.Element {
  const list = useList(
    "get_thread",
    { thread_id: thread, include_bodies: false, limit: 200 },
    { on: [`thread:${thread}`] },
  );
  return (
    <div class="narrow">
      <Loaded query={list}>
        {(heads) => {
          const [first] = heads;
          if (!first) return <NotFound>This thread has no messages.</NotFound>;
          const isBeyond = list.more && linkedId > (heads.at(-1)?.id ?? 0);
          return (
            <>
              <Heading
                title={titleOf(first)}
                note={`Thread ${thread} · ${list.more ? "more than " : ""}${counted(heads.length, "message")}`}
              />
              {heads.map((head, at) => (
                <Entry
                  key={head.id}
                  id={head.id}
                  title={first.subject}
                  linked={head.id === linkedId}
                  alone={heads.length === 1}
                  folded={at < heads.length - OPEN_MESSAGES ? head : undefined}
                />
              ))}
              <More onClick={list.more}>Show later messages</More>
              {isBeyond && <Entry key={linkedId} id={linkedId} title={first.subject} linked />}
            </>
          );
        }}
      </Loaded>
    </div>
  );
}

/** Sends a link that has only a message's id on to its thread. */
export function ToThread({ id }: { id: number }): JSX.Element {
  const message = useCall("get_message", { message_id: id });
  useEffect(() => message.value && location.replace(messageHref(message.value)), [message.value]);
  return <LoadedView query={message}>{() => null}</LoadedView>;
}
