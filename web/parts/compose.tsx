import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { OVERSEER } from "../../contract/access.ts";
import type * as mail from "../../contract/mail.ts";
import { announceSent, useDraft } from "../state/drafts.ts";
import { useFeed } from "../state/feed.ts";
import { useAgents } from "../state/lists.ts";
import { useLogin } from "../state/login.ts";
import { messageHref, route } from "../state/route.ts";
import { AlreadyDelivered, DialogButton, FormDialog, STAY_OPEN } from "./controls.tsx";
import { Check, Input, Select } from "./fields.tsx";
import { Icon } from "./icon.tsx";
import { type Addressed, addressesIn, EVERYONE, Recipients } from "./recipients.tsx";

const MOST_OFFERED = 30;
const SUBJECT_CHARACTERS: typeof mail.SUBJECT_CHARACTERS = 200;
const LEVELS = { normal: "normal", high: "high", urgent: "urgent", low: "low" };

interface Letter extends Addressed {
  subject: string;
  body: string;
  importance: keyof typeof LEVELS;
  ack: boolean;
}

interface ComposeProps {
  to?: string | undefined;
  subject?: string | undefined;
}

function Compose({ to, subject = "" }: ComposeProps): JSX.Element {
  const { client } = useFeed();
  const ticked = to ? [to] : [];
  const draft = useDraft<Letter>(`write ${to ?? ""} ${subject}`, {
    ticked,
    others: "",
    subject: subject.slice(0, SUBJECT_CHARACTERS),
    body: "",
    importance: "normal",
    ack: false,
  });
  const { values, change } = draft;
  const agents = useAgents().value;
  // Chosen once, so that the names stay where they are while the message is written.
  const recent = useMemo(() => agents?.slice(0, MOST_OFFERED) ?? [], [agents === undefined]);

  async function send(): Promise<unknown> {
    const { visit } = route.peek();
    let id = 0;
    const isDone = await draft.send(async (letter, idempotency_key) => {
      const names = addressesIn(letter);
      const named = names.filter((name) => name !== EVERYONE);
      const sent = await client.call("send_message", {
        sender_name: OVERSEER,
        ...(names.includes(EVERYONE) ? { broadcast: true, cc: named } : { to: named }),
        subject: letter.subject.trim(),
        body_md: letter.body.trim(),
        importance: letter.importance,
        ack_required: letter.ack,
        idempotency_key,
      });
      announceSent(
        sent.skipped?.length ? `Sent. Skipped ${sent.skipped.join(", ")}.` : "Sent.",
        sent,
      );
      id = sent.id;
    });
    if (!isDone) return STAY_OPEN;
    // On a slow line, the reader may have moved on.
    if (route.peek().visit === visit) location.hash = messageHref({ id, thread_id: null });
  }

  return (
    <FormDialog
      title="Write as the overseer"
      verb="Send"
      submit={send}
      aside={
        draft.isSaved && (
          <button type="button" class="quiet first" onClick={draft.discard}>
            Discard draft
          </button>
        )
      }
    >
      <Recipients
        offered={[EVERYONE, ...ticked, ...recent.map(({ name }) => name).sort()]}
        values={values}
        change={change}
      />
      <Input
        label="Subject"
        required
        maxLength={SUBJECT_CHARACTERS}
        value={values.subject}
        onInput={({ currentTarget }) => change({ subject: currentTarget.value })}
      />
      <label>
        Message
        <textarea
          required
          rows={6}
          placeholder="Markdown works here."
          value={values.body}
          onInput={({ currentTarget }) => change({ body: currentTarget.value })}
        />
      </label>
      <div class="pair">
        <Select
          label="Importance"
          options={LEVELS}
          value={values.importance}
          onChange={({ currentTarget }) =>
            change({ importance: currentTarget.value as Letter["importance"] })
          }
        />
        <Check checked={values.ack} onChange={() => change({ ack: !values.ack })}>
          Ask for acknowledgement
        </Check>
      </div>
      <AlreadyDelivered allowAnother={draft.allowAnother} />
    </FormDialog>
  );
}

/** With a `subject`, it is the small button of a row that is about that subject. */
export function WriteButton({ to, subject }: ComposeProps): JSX.Element | null {
  if (!useLogin().isOverseer) return null;
  return (
    <DialogButton
      class={subject ? "small" : to ? undefined : "primary"}
      opens={<Compose to={to} subject={subject} />}
    >
      {!subject && <Icon name="write" />}
      <span class="clip">{to ? `Write to ${to}` : "Write"}</span>
    </DialogButton>
  );
}
