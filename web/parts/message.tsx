import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Result } from "../../client/index.ts";
import { useFeed } from "../state/feed.ts";
import { OVERSEER, useLogin } from "../state/login.ts";
import { useAction, useQuery } from "../state/query.ts";
import { href, messageHref } from "../state/route.ts";
import { ActionButton } from "./controls.tsx";
import { Icon } from "./icon.tsx";
import { Badge, Importance, Loaded, Problem, type Tone } from "./layout.tsx";
import { Markdown } from "./markdown.tsx";
import { Avatar, Name, Names } from "./names.tsx";
import { Fields } from "./payload.tsx";
import { Ago } from "./time.tsx";

type Message = Result<"get_message">;
type Recipient = Message["recipients"][number];

const TONES: Partial<Record<Recipient["state"], Tone>> = {
  acknowledged: "good",
  read: "accent",
  held: "warn",
  lapsed: "bad",
  bounced: "bad",
};
const DOWNLOAD_START_MS = 60_000;

function sizeOf(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

function Attachment({ file }: { file: Message["attachments"][number] }): JSX.Element {
  const { client } = useFeed();
  async function download(): Promise<string> {
    const bytes = await (await client.download(file.sha256)).arrayBuffer();
    // A blob has this page's origin, so it must never have a type that a browser would show.
    const url = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href: url, download: file.name }).click();
    setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_START_MS);
    return `Downloaded ${file.name}.`;
  }
  return (
    <ActionButton work={download}>
      <Icon name="download" />
      <span class="clip">{file.name}</span> <span class="soft">{sizeOf(file.bytes)}</span>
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

/** The only read state that the page ever changes is the overseer's own. */
function OwnReceipt({ message, own }: { message: Message; own: Recipient }): JSX.Element {
  const { client } = useFeed();
  const marking = useAction();
  const args = { agent_name: OVERSEER, message_id: message.id };
  useEffect(() => {
    if (!own.read_at) marking.run(() => client.call("mark_message_read", args));
  }, []);
  async function acknowledge(): Promise<string> {
    await client.call("acknowledge_message", args);
    return "Acknowledged.";
  }
  return (
    <>
      {message.ack_required && !own.acknowledged_at && (
        <ActionButton work={acknowledge}>Acknowledge</ActionButton>
      )}
      <Problem failure={marking.failure} />
    </>
  );
}

function Content({ message, title }: { message: Message; title: string }): JSX.Element {
  const { isOverseer } = useLogin();
  const { from, subject, task, recipients, attachments } = message;
  const own = recipients.find(({ name }) => isOverseer && name === OVERSEER);
  return (
    <>
      <header>
        <Avatar name={from} />
        <p class="grow">
          <Name name={from} /> <span class="soft">to</span>{" "}
          <Names names={[...message.to, ...message.cc, ...message.bcc]} />{" "}
          {message.verified_sender && <Badge tone="good">verified sender</Badge>}{" "}
          <Importance of={message.importance} />{" "}
          {message.ack_required && <Badge>asks for acknowledgement</Badge>}
        </p>
        <a class="when" href={messageHref(message)}>
          <Ago ts={message.created_ts} />
        </a>
      </header>
      {subject.replace(/^re: /i, "") !== title.replace(/^re: /i, "") && <b>{subject}</b>}
      {message.error && <p class="notice bad">{message.error}</p>}
      {message.body_md && <Markdown text={message.body_md} />}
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
      <footer class="chips">
        {recipients.map((recipient) => (
          <Receipt key={recipient.name} {...recipient} />
        ))}
        {task && (
          <a
            class={task.state === "dead" ? "badge bad" : "badge neutral"}
            href={href("queues", task.queue)}
          >
            Task in {task.queue}: {task.state}, attempt {task.attempt} of {task.max_attempts}
          </a>
        )}
        {own && <OwnReceipt message={message} own={own} />}
      </footer>
    </>
  );
}

/** `title` is the thread's, which a message need not repeat. */
export function FullMessage({ id, title }: { id: number; title: string }): JSX.Element {
  const { client } = useFeed();
  const message = useQuery(String(id), () => client.call("get_message", { message_id: id }), {
    on: [`message:${id}`],
  });
  return <Loaded query={message}>{(value) => <Content message={value} title={title} />}</Loaded>;
}
