import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { describeBytes } from "../../common/bytes.ts";
import { OVERSEER, POSTMASTER } from "../../contract/access.ts";
import { MAIL_QUEUE } from "../../contract/task-record.ts";
import { useAction } from "../state/action.ts";
import { recipientsOf } from "../state/changes.ts";
import { useHasDraft } from "../state/drafts.ts";
import { useFeed } from "../state/feed.ts";
import { type Message, useMessage } from "../state/lists.ts";
import { useLogin } from "../state/login.ts";
import { href, messageHref } from "../state/route.ts";
import { whenSeen } from "../state/seen.ts";
import { ActionButton } from "./controls.tsx";
import { ErrorText } from "./error-text.tsx";
import { Icon } from "./icon.tsx";
import { Badge, Importance, Loaded, Problem, type Tone } from "./layout.tsx";
import { Markdown } from "./markdown.tsx";
import { Avatar, Name, Names } from "./names.tsx";
import { Fields } from "./payload.tsx";
import { PinButton } from "./pins.tsx";
import { Reply, replyDraftName } from "./reply.tsx";
import { Attempts, TaskActions, TaskStanding } from "./task.tsx";
import { Ago } from "./time.tsx";

type Recipient = Message["recipients"][number];

const TONES: Partial<Record<Recipient["state"], Tone>> = {
  acknowledged: "good",
  read: "accent",
  held: "warn",
  lapsed: "bad",
  bounced: "bad",
};
const DOWNLOAD_START_MS = 60_000;

function Attachment({ file }: { file: Message["attachments"][number] }): JSX.Element {
  const { client } = useFeed();
  async function download(): Promise<string> {
    const response = await client.download(file.sha256);
    const bytes = await response.arrayBuffer().catch(() => {
      throw new Error(`The download of ${file.name} was cut off. Try again.`);
    });
    // A blob has this page's origin, so it must never have a type that a browser would show.
    const url = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href: url, download: file.name }).click();
    setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_START_MS);
    return `Downloaded ${file.name}.`;
  }
  return (
    <ActionButton work={download}>
      <Icon name="download" />
      <span class="clip">{file.name}</span> <span class="soft">{describeBytes(file.bytes)}</span>
    </ActionButton>
  );
}

function Receipt({ name, kind, state, read_at, acknowledged_at }: Recipient): JSX.Element {
  const ts = acknowledged_at ?? read_at;
  return (
    <Badge tone={TONES[state]}>
      {ts && <Icon name="check" />}
      {name}
      {kind !== "to" && ` (${kind})`}: {state === "delivered" ? "unread" : state}{" "}
      {ts && <Ago ts={ts} />}
    </Badge>
  );
}

export function AcknowledgeButton({ id }: { id: number }): JSX.Element {
  const { client } = useFeed();
  async function acknowledge(): Promise<string> {
    await client.call("acknowledge_message", { agent_name: OVERSEER, message_id: id });
    return "Acknowledged.";
  }
  return <ActionButton work={acknowledge}>Acknowledge</ActionButton>;
}

/** The only read state that the page ever changes is the overseer's own. */
function OwnReceipt({ message, own }: { message: Message; own: Recipient }): JSX.Element {
  const { client } = useFeed();
  const marking = useAction();
  const mark = useRef<HTMLSpanElement>(null);
  const args = { agent_name: OVERSEER, message_id: message.id };
  useEffect(() => {
    const ends = mark.current?.closest("article")?.querySelectorAll(":scope > :is(header, footer)");
    return ends && whenSeen(ends, () => marking.run(() => client.call("mark_message_read", args)));
  }, [own.read_at]);
  return (
    <>
      {!own.read_at && <span ref={mark} class="unread" hidden />}
      {message.ack_required && !own.acknowledged_at && <AcknowledgeButton id={message.id} />}
      <Problem failure={marking.failure} />
    </>
  );
}

function Content({
  message,
  title,
  replying,
}: Omit<FullMessageProps, "id"> & { message: Message }): JSX.Element {
  const { isOverseer } = useLogin();
  const { from, subject, task, recipients, attachments } = message;
  const own = recipients.find(({ name }) => isOverseer && name === OVERSEER);
  const [showsSource, setShowsSource] = useState(false);
  const [form, setForm] = useState<"closed" | "open" | "focused">(
    replying && from !== POSTMASTER ? "open" : "closed",
  );
  const isReplying = useHasDraft(replyDraftName(message)) || form !== "closed";
  const isBlank = !message.body_md?.trim() && !message.payload && !message.error;
  return (
    <>
      <header>
        <Avatar name={from} />
        <p class="grow">
          <Name name={from} /> <span class="soft">to</span> <Names names={recipientsOf(message)} />{" "}
          {message.verified_sender && <Badge tone="good">verified sender</Badge>}{" "}
          <Importance of={message.importance} />{" "}
          {message.pinned && <Badge tone="accent">pinned</Badge>}{" "}
          {message.ack_required && <Badge>asks for acknowledgement</Badge>}
        </p>
        <a class="when" href={messageHref(message)}>
          <Ago ts={message.created_ts} />
        </a>
      </header>
      {subject.replace(/^re: /i, "") !== title.replace(/^re: /i, "") && <b>{subject}</b>}
      {message.error && <ErrorText text={message.error} />}
      {message.body_md &&
        (showsSource ? (
          <pre class="source">{message.body_md}</pre>
        ) : (
          <Markdown text={message.body_md} />
        ))}
      {isBlank && <p class="soft">This message has no text.</p>}
      {message.payload && (
        <div class="payload">
          <p class="soft">
            {message.message_type ?? "Payload"}
            {message.type_version && `, version ${message.type_version}`}
          </p>
          <Fields of={message.payload} />
        </div>
      )}
      {attachments.length > 0 && (
        <div class="chips">
          {attachments.map((file) => (
            <Attachment key={file.name + file.sha256} file={file} />
          ))}
        </div>
      )}
      {task && <TaskStanding task={task} />}
      {task?.attempts && <Attempts attempts={task.attempts} />}
      <footer class="chips">
        {recipients.map((recipient) => (
          <Receipt key={recipient.name} {...recipient} />
        ))}
        {task && (
          <a
            class={task.state === "dead" ? "badge bad" : "badge neutral"}
            href={href("queues", task.queue)}
          >
            {task.queue === MAIL_QUEUE
              ? `Delayed mail: ${task.state === "forwarded" ? "sent" : task.state}`
              : `Task in ${task.queue}: ${task.state}, attempt ${task.attempt} of ${task.max_attempts}`}
          </a>
        )}
        {task && <TaskActions task={task} title={`task ${task.id}`} />}
        {own && <OwnReceipt message={message} own={own} />}
        <span class="grow" />
        {message.body_md && (
          <button
            type="button"
            class="small quiet"
            aria-pressed={showsSource}
            onClick={() => setShowsSource(!showsSource)}
          >
            Source
          </button>
        )}
        {isOverseer && <PinButton id={message.id} pinned={!!message.pinned} />}
        {isOverseer && !isReplying && (
          <button type="button" class="small" onClick={() => setForm("focused")}>
            {from === OVERSEER ? "Follow up" : "Reply"}
          </button>
        )}
      </footer>
      {isOverseer && isReplying && (
        <Reply message={message} focused={form === "focused"} close={() => setForm("closed")} />
      )}
    </>
  );
}

interface FullMessageProps {
  id: number;
  /** The thread's title, which a message need not repeat. */
  title: string;
  /** Whether the form for a reply starts open. */
  replying: boolean;
}

export function FullMessage({ id, ...props }: FullMessageProps): JSX.Element {
  return (
    <Loaded query={useMessage(id)}>{(value) => <Content message={value} {...props} />}</Loaded>
  );
}
