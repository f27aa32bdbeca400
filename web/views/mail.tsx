import type { ComponentChildren, JSX } from "preact";
import { OVERSEER } from "../../contract/access.ts";
import { ActionButton, Tabs } from "../parts/controls.tsx";
import { Icon } from "../parts/icon.tsx";
import { Badge, counted, Empty, Heading, ListCard } from "../parts/layout.tsx";
import { MailRow } from "../parts/mail-row.tsx";
import { Names } from "../parts/names.tsx";
import { Pins } from "../parts/pins.tsx";
import { SearchFilters } from "../parts/search-filters.tsx";
import { allowNotifications, notifications, unreadCount } from "../state/alerts.ts";
import { useFeed } from "../state/feed.ts";
import { useList } from "../state/paging.ts";
import { href, messageHref } from "../state/route.ts";

export function Threads(): JSX.Element {
  const list = useList("list_threads", { limit: 50 });
  const empty = (
    <Empty icon="mail" title="No mail yet">
      Mail shows here as it is sent.
    </Empty>
  );
  return (
    <>
      <Heading
        title="Mail"
        note="Threads between all agents. Reading here marks nothing read for them."
      />
      <SearchFilters query="" />
      <Pins />
      <ListCard list={list} empty={empty}>
        {({ thread_id, subject, message_count, participants, ...last }) => (
          <MailRow
            key={thread_id}
            href={href("mail", thread_id)}
            mail={{
              id: last.last_id,
              from: last.last_from,
              subject,
              importance: last.last_importance,
            }}
            ts={last.last_ts}
            badge={message_count > 1 && <Badge>{counted(message_count, "message")}</Badge>}
          >
            <Names names={participants} plain />
          </MailRow>
        )}
      </ListCard>
    </>
  );
}

const FILTERS = { "": "All", unread: "Unread", owed: "To acknowledge" };

/** Mail that came after `newestId` has not been on show, and stays unread. */
function MarkAllRead({ newestId }: { newestId: number }): JSX.Element {
  const { client } = useFeed();
  async function markAll(): Promise<string> {
    const unread = {
      agent_name: OVERSEER,
      unread_only: true,
      before_id: newestId + 1,
      limit: 1000,
    };
    let count = 0;
    for (;;) {
      const message_ids = (await client.call("fetch_inbox", unread)).result.map(({ id }) => id);
      if (message_ids.length === 0) return `Marked ${counted(count, "message")} read.`;
      await client.call("mark_message_read", { agent_name: OVERSEER, message_ids });
      count += message_ids.length;
    }
  }
  return <ActionButton work={markAll}>Mark all read</ActionButton>;
}

export function Inbox({ filter }: { filter: string | undefined }): JSX.Element {
  const inbox = useList("fetch_inbox", {
    agent_name: OVERSEER,
    unread_only: filter === "unread",
    unacknowledged_only: filter === "owed",
    limit: 50,
  });
  const newestId = inbox.value?.[0]?.id;
  const empty = (
    <Empty icon="inbox" title="Nothing for you">
      Agents reach you by mailing <code>overseer</code>.
    </Empty>
  );
  return (
    <>
      <Heading title="Inbox" note="Mail to you, the overseer.">
        <Tabs view="inbox" label="Which mail" titles={FILTERS} current={filter} />
        {newestId && unreadCount.value && filter !== "owed" && <MarkAllRead newestId={newestId} />}
        {notifications.value === "default" && (
          <ActionButton work={allowNotifications}>
            <Icon name="bell" />
            Notify me of new mail
          </ActionButton>
        )}
      </Heading>
      <ListCard list={inbox} empty={empty}>
        {(message) => (
          <MailRow
            key={message.id}
            href={messageHref(message)}
            mail={message}
            ts={message.created_ts}
            badge={!message.read_at && <Badge tone="accent">unread</Badge>}
          >
            From {message.from}
            {message.ack_required &&
              !message.acknowledged_at &&
              ", who asks for an acknowledgement"}
          </MailRow>
        )}
      </ListCard>
    </>
  );
}

const NOT_WORDS =
  /\b(AND|OR|NOT)\b|\b(subject|body|payload):|\b(from|to|thread|topic|type|after|before):\S+/g;

/** Without it, a word is the start of most of its other forms, which a search also finds. */
const ENDING = /(?<=^[a-z]{4,}?)(ions?|ing|ies|ed|es|[esy])$/i;

/** The server's snippets are plain text, so the query's words are found in them again here. */
function marked(text: string, query: string): ComponentChildren {
  const words = query.replace(NOT_WORDS, " ").match(/[\p{L}\p{N}]+/gu);
  if (!words) return text;
  const starts = words.map((word) => word.replace(ENDING, "")).join("|");
  return text
    .split(new RegExp(`(?<![a-z0-9])((?:${starts})[a-z]*)`, "iu"))
    .map((part, at) => (at % 2 ? <mark key={at}>{part}</mark> : part));
}

/** A snippet is cut from the source, where emphasis and table rules are only noise. */
function withoutMarkup(snippet: string): string {
  return snippet.replace(/(?<!\S)\*\*([\w.][^*]*)\*\*|`|(?<!\S)(?:\||:?-{3,}:?)(?!\S)/g, "$1");
}

export function Search({ query }: { query: string }): JSX.Element {
  const hits = useList("search_messages", { query, limit: 20 });
  const empty = (
    <Empty icon="search" title="No mail matches">
      Try fewer words, a <code>prefix*</code>, or <code>this OR that</code>.
    </Empty>
  );
  return (
    <>
      <Heading
        title={`Search for “${query}”`}
        note="Subjects, bodies and payloads, best match first."
      />
      <SearchFilters query={query} />
      <ListCard list={hits} empty={empty}>
        {(hit) => (
          <MailRow key={hit.id} href={messageHref(hit)} mail={hit} ts={hit.created_ts}>
            {hit.from}: {marked(withoutMarkup(hit.snippet), query)}
          </MailRow>
        )}
      </ListCard>
    </>
  );
}
