import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { OVERSEER, POSTMASTER } from "../../contract/access.ts";
import { recipientsOf } from "../state/changes.ts";
import { announceSent, useDraft } from "../state/drafts.ts";
import { useFeed } from "../state/feed.ts";
import { type Message, useMessage } from "../state/lists.ts";
import { useCall } from "../state/query.ts";
import { titleOf } from "../state/titles.ts";
import { AlreadyDelivered, Form } from "./controls.tsx";
import { Check } from "./fields.tsx";
import { Loaded } from "./layout.tsx";
import { type Addressed, addressesIn, Recipients } from "./recipients.tsx";
import { type Entries, fieldOf, readField, type Schema } from "./schema-fields.ts";
import { SchemaForm } from "./schema-form.tsx";

interface Answer extends Addressed {
  body: string;
  entries: Entries;
  /** The payload is typed as JSON, which can say whatever the form has no control for. */
  asJson: boolean;
  /** The answer is an error, which owes no payload. */
  declines: boolean;
}

const WHOLE_PAYLOAD = fieldOf({});

/** With the time in it, since a restored backup can give the same id to another message. */
export function replyDraftName({ id, created_ts }: Pick<Message, "id" | "created_ts">): string {
  return `reply ${id} ${created_ts}`;
}

/** Mail to a queue would be a second task, and the postmaster takes none. */
function canBeAnswered(name: string): boolean {
  return name !== OVERSEER && name !== POSTMASTER && !name.startsWith("queue:");
}

/** An answer goes to the sender. A follow-up goes where the message went, or to its task's worker. */
function audienceOf(message: Message) {
  const { from, task, cc, bcc } = message;
  const isOwn = from === OVERSEER;
  const involved = [from, ...recipientsOf(message), ...(task?.worker ? [task.worker] : [])];
  const offered = involved.filter(canBeAnswered);
  const kinds = new Map<string, "cc" | "bcc">();
  if (isOwn) for (const name of cc) kinds.set(name, "cc");
  for (const name of bcc) kinds.set(name, "bcc");
  return { offered, kinds, ticked: isOwn ? offered : [from].filter(canBeAnswered) };
}

interface ReplyProps {
  message: Message;
  draftName: string;
  /** The reader asked for the form, so it takes the focus. */
  focused: boolean;
  close(): void;
}

function ReplyForm({
  message,
  draftName,
  focused,
  close,
  schema,
}: ReplyProps & { schema?: Schema | undefined }): JSX.Element {
  const { client } = useFeed();
  const [{ offered, kinds, ticked }] = useState(() => audienceOf(message));
  const blank = { ticked, others: "", body: "", entries: {}, asJson: false, declines: false };
  const draft = useDraft<Answer>(draftName, blank);
  const { values, change } = draft;
  const form = useMemo(() => schema && fieldOf(schema), [schema]);
  const field = values.declines ? undefined : values.asJson ? WHOLE_PAYLOAD : form;
  const isTyped = field !== undefined;
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (focused) box.current?.querySelector<HTMLElement>("select, textarea")?.focus();
  }, []);

  async function deliver(answer: Answer, idempotency_key: string): Promise<void> {
    const { to, cc, bcc } = Object.groupBy(addressesIn(answer), (name) => kinds.get(name) ?? "to");
    const text = answer.body.trim();
    const sent = await client.call("reply_message", {
      message_id: message.id,
      sender_name: OVERSEER,
      // With no `to`, the server would add the message's sender.
      ...(to ? { to, cc } : { to: cc ?? [OVERSEER] }),
      bcc,
      ...(answer.declines ? { error: text } : { body_md: text }),
      payload: field && (readField(field, answer.entries) as Record<string, unknown>),
      mark_read: recipientsOf(message).includes(OVERSEER),
      idempotency_key,
    });
    announceSent(`Sent to ${recipientsOf(sent).join(", ")}.`, sent);
  }

  /** The JSON starts as what the form holds. */
  function toggleJson(): void {
    change({ asJson: !values.asJson });
    if (values.asJson || !form) return;
    const start = JSON.stringify(readField(form, values.entries, { keepsInvalid: true }), null, 2);
    change({ entries: { ...values.entries, [WHOLE_PAYLOAD.id]: start } });
  }

  function discard(): void {
    draft.discard();
    close();
  }

  const isOwn = message.from === OVERSEER;
  return (
    <div class="reply" ref={box}>
      <Form
        verb="Send reply"
        submit={async () => (await draft.send(deliver)) && close()}
        aside={
          <button type="button" class="quiet" onClick={discard}>
            Discard
          </button>
        }
      >
        <p>
          <b>{isOwn ? "Following up on your" : `Answering ${message.from}'s`} message</b>{" "}
          <span class="soft">
            {message.id}: “{titleOf(message)}”
          </span>
        </p>
        {isOwn && message.task && !message.task.worker && (
          <p class="notice warn">No worker has this task, so there is nobody to follow up with.</p>
        )}
        <Recipients offered={offered} notes={kinds} values={values} change={change} />
        {field && (
          <SchemaForm
            field={field}
            entries={values.entries}
            change={(entries) => change({ entries })}
          />
        )}
        <label>
          <span>Reply {isTyped && <span class="soft">(optional)</span>}</span>
          <textarea
            required={!isTyped}
            rows={isTyped ? 2 : 3}
            placeholder={values.declines ? "Say why." : "Markdown works here."}
            value={values.body}
            onInput={({ currentTarget }) => change({ body: currentTarget.value })}
          />
        </label>
        {!values.declines && form?.kind !== "json" && (
          <Check checked={values.asJson} onChange={toggleJson}>
            {form ? "Write the data as JSON" : "Add data, as JSON"}
          </Check>
        )}
        {schema && !values.declines && (
          <details>
            <summary class="soft">What the data must fit</summary>
            <pre class="source">{JSON.stringify(schema, null, 2)}</pre>
          </details>
        )}
        {message.message_type && !isOwn && (
          <Check checked={values.declines} onChange={() => change({ declines: !values.declines })}>
            I can't answer this: send my words as an error
          </Check>
        )}
        <AlreadyDelivered allowAnother={draft.allowAnother} />
      </Form>
    </div>
  );
}

function ReplyTo(props: ReplyProps): JSX.Element {
  const { from, message_type: name = "", type_version: version } = props.message;
  const isTyped = name !== "" && from !== OVERSEER;
  // A question from another project has its schemas there, where this key may not reach.
  const [, project_key] = from.split("@");
  const type = useCall("get_message_type", { name, version, project_key }, { skip: !isTyped });
  if (!isTyped || (project_key && type.failure)) return <ReplyForm {...props} />;
  return (
    <Loaded query={type}>
      {({ reply_schema }) => <ReplyForm {...props} schema={reply_schema ?? undefined} />}
    </Loaded>
  );
}

function ReplyToOrigin({ id, ...props }: ReplyProps & { id: number }): JSX.Element {
  const origin = useMessage(id);
  // The origin may have been purged.
  if (origin.failure?.code === "NOT_FOUND") return <ReplyTo {...props} />;
  return <Loaded query={origin}>{(message) => <ReplyTo {...props} message={message} />}</Loaded>;
}

/** The form that answers one message. It is drawn inside that message, and never moves to another. */
export function Reply(given: Omit<ReplyProps, "draftName">): JSX.Element {
  const props = { ...given, draftName: replyDraftName(given.message) };
  const { origin_id, to } = given.message;
  // A task that was forwarded to the overseer ends with an answer to whoever first asked.
  if (origin_id && to.includes(OVERSEER)) return <ReplyToOrigin {...props} id={origin_id} />;
  return <ReplyTo {...props} />;
}
