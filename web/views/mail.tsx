import type { ComponentChildren, JSX } from "preact";
import { ActionButton } from "../parts/controls.tsx";
import { Icon } from "../parts/icon.tsx";
import { Badge, counted, Empty, Heading, Rows } from "../parts/layout.tsx";
import { MailRow } from "../parts/mail-row.tsx";
import { Names } from "../parts/names.tsx";
import { allowNotifications, notifications } from "../state/alerts.ts";
import { recipientsOf } from "../state/feed.ts";
import { type Mail, useMail } from "../state/lists.ts";
import { OVERSEER } from "../state/login.ts";
import { useList } from "../state/paging.ts";
import { href, messageHref, threadOf } from "../state/route.ts";

export function Threads(): JSX.Element {
  const list = useMail();
  const value = list.value && [...Map.groupBy(list.value, threadOf)];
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
      <div class="card">
        <Rows list={{ ...list, value }} empty={empty}>
          {([thread, mail]) => {
            const [newest] = mail as [Mail];
            const count = counted(mail.length, list.more ? "recent message" : "message");
            return (
              <MailRow
                key={thread}
                href={href("mail", thread)}
                mail={newest}
                ts={newest.created_ts}
                badge={mail.length > 1 && <Badge>{count}</Badge>}
              >
                {newest.from} to <Names names={recipientsOf(newest)} plain />
              </MailRow>
            );
          }}
        </Rows>
      </div>
    </>
  );
}

export function Inbox(): JSX.Element {
  const inbox = useList("fetch_inbox", { agent_name: OVERSEER, limit: 50 }, { on: ["message"] });
  const empty = (
    <Empty icon="inbox" title="Nothing for you">
      Agents reach you by mailing <code>overseer</code>.
    </Empty>
  );
  return (
    <>
      <Heading title="Inbox" note="Mail to you, the overseer.">
        {notifications.value === "default" && (
          <ActionButton work={allowNotifications}>
            <Icon name="bell" />
            Notify me of new mail
          </ActionButton>
        )}
      </Heading>
      <div class="card">
        <Rows list={inbox} empty={empty}>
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
        </Rows>
      </div>
    </>
  );
}

/** The server's snippets are plain text, so the query's words are found in them again here. */
function marked(text: string, query: string): ComponentChildren {
  const words = query.replace(/\b(AND|OR|NOT|subject:|body:)/g, " ").match(/[\p{L}\p{N}]+/gu);
  if (!words) return text;
  return text
    .split(new RegExp(`(?<![a-z0-9])(${words.join("|")})`, "iu"))
    .map((part, at) => (at % 2 ? <mark key={at}>{part}</mark> : part));
}

/** A snippet is cut from the source, where emphasis and table rules are only noise. */
function withoutMarkup(snippet: string): string {
  return snippet.replace(/(?<!\S)\*\*(\w[^*]*)\*\*|`|(?<!\S)(?:\||:?-{3,}:?)(?!\S)/g, "$1");
}

export function Search({ query }: { query: string }): JSX.Element {
  const hits = useList("search_messages", { query, limit: 20 }, { on: ["search"] });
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
      <div class="card">
        <Rows list={hits} empty={empty}>
          {(hit) => (
            <MailRow key={hit.id} href={messageHref(hit)} mail={hit} ts={hit.created_ts}>
              {hit.from}: {marked(withoutMarkup(hit.snippet), query)}
            </MailRow>
          )}
        </Rows>
      </div>
    </>
  );
}
