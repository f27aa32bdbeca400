import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Row } from "../../client/index.ts";
import { chosenIn, Recipients } from "../parts/compose.tsx";
import { announce, Form, textOf } from "../parts/controls.tsx";
import { counted, Heading, Loaded, LoadedView, More, NotFound } from "../parts/layout.tsx";
import { FullMessage } from "../parts/message.tsx";
import { Avatar } from "../parts/names.tsx";
import { Ago } from "../parts/time.tsx";
import { useFeed } from "../state/feed.ts";
import { OVERSEER, useLogin } from "../state/login.ts";
import { useList, useQuery } from "../state/query.ts";
import { messageHref } from "../state/route.ts";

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
}

function Entry({ id, title, folded, linked }: EntryProps): JSX.Element {
  const [head, setHead] = useState(folded);
  const article = useRef<HTMLElement>(null);
  useEffect(() => (linked && article.current ? keepInView(article.current) : undefined), [linked]);
  if (head && !linked) {
    return (
      <button type="button" class="card row folded" onClick={() => setHead(undefined)}>
        <Avatar name={head.from} />
        <b>{head.from}</b>
        <span class="grow clip soft">{head.subject}</span>
        <span class="when">
          <Ago ts={head.created_ts} />
        </span>
      </button>
    );
  }
  return (
    <article ref={article} class={linked ? "card message linked" : "card message"}>
      <FullMessage id={id} title={title} />
    </article>
  );
}

function Reply({ heads }: { heads: Head[] }): JSX.Element | null {
  const { client } = useFeed();
  const last = heads.at(-1);
  if (!last) return null;
  const senders = [...new Set(heads.map(({ from }) => from))].filter(
    (name) => name !== OVERSEER && name !== "postmaster",
  );
  if (senders.length === 0 && last.from !== OVERSEER) return null;
  const message_id = last.id;
  async function send(form: FormData): Promise<void> {
    const to =
      senders.length > 0 ? chosenIn(form) : (await client.call("get_message", { message_id })).to;
    await client.call("reply_message", {
      message_id,
      sender_name: OVERSEER,
      to,
      body_md: textOf(form, "body"),
    });
    announce("Sent.");
  }
  return (
    <div class="card message">
      <Form verb="Send reply" submit={send}>
        {senders.length > 0 && <Recipients names={senders} chosen={senders} />}
        <label>
          {senders.length > 0 ? "Reply" : "Reply to the same recipients"}
          <textarea name="body" required rows={3} placeholder="Markdown works here." />
        </label>
      </Form>
    </div>
  );
}

export function Thread({ thread, linkedId }: { thread: string; linkedId: number }): JSX.Element {
  const { isOverseer } = useLogin();
  const list = useList(
    "get_thread",
    { thread_id: thread, include_bodies: false, limit: 200 },
    { on: [`thread:${thread}`] },
  );
  return (
    <div class="narrow">
      <Loaded query={list}>
        {(heads) => {
          const title = heads[0]?.subject;
          if (title === undefined) return <NotFound>This thread has no messages.</NotFound>;
          const isBeyond = list.more && linkedId > (heads.at(-1)?.id ?? 0);
          return (
            <>
              <Heading
                title={title}
                note={`Thread ${thread} · ${list.more ? "more than " : ""}${counted(heads.length, "message")}`}
              />
              {heads.map((head, at) => (
                <Entry
                  key={head.id}
                  id={head.id}
                  title={title}
                  linked={heads.length > 1 && head.id === linkedId}
                  folded={at < heads.length - OPEN_MESSAGES ? head : undefined}
                />
              ))}
              <More onClick={list.more}>Show later messages</More>
              {isBeyond && <Entry key={linkedId} id={linkedId} title={title} linked />}
              {isOverseer && <Reply heads={heads} />}
            </>
          );
        }}
      </Loaded>
    </div>
  );
}

/** Sends a link that has only a message's id on to its thread. */
export function ToThread({ id }: { id: number }): JSX.Element {
  const { client } = useFeed();
  const message = useQuery(String(id), () => client.call("get_message", { message_id: id }));
  useEffect(() => message.value && location.replace(messageHref(message.value)), [message.value]);
  return <LoadedView query={message}>{() => null}</LoadedView>;
}
