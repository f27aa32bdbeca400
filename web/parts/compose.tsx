import type { JSX } from "preact";
import type { Arguments } from "../../client/index.ts";
import { useFeed } from "../state/feed.ts";
import { OVERSEER, useLogin } from "../state/login.ts";
import { useList } from "../state/query.ts";
import { messageHref } from "../state/route.ts";
import { announce, FormDialog, openDialog, textOf } from "./controls.tsx";
import { Icon } from "./icon.tsx";
import type { Parent } from "./layout.tsx";

const EVERYONE = "*";
const MOST_OFFERED = 30;

interface RecipientsProps extends Parent {
  names: string[];
  chosen: string[];
}

export function Recipients({ names, chosen, children }: RecipientsProps): JSX.Element {
  return (
    <fieldset>
      <legend>To</legend>
      <div class="chips choices">
        {names.map((name) => (
          <label key={name} class="check">
            <input type="checkbox" name="to" value={name} defaultChecked={chosen.includes(name)} />
            {name === EVERYONE ? "Every active agent" : name}
          </label>
        ))}
      </div>
      {children}
    </fieldset>
  );
}

export function chosenIn(form: FormData): string[] {
  const names = [...form.getAll("to").map(String), ...textOf(form, "others").split(/[\s,]+/)];
  if (!names.some(Boolean)) throw new Error("Choose at least one recipient.");
  return names.filter(Boolean);
}

function Compose({ chosen }: { chosen: string[] }): JSX.Element {
  const { client } = useFeed();
  // Loaded once, so that a ticked name can't drop out of the list while the message is written.
  const recent = useList("list_recent_agents", { limit: MOST_OFFERED }).value ?? [];
  const offered = new Set([EVERYONE, ...chosen, ...recent.map(({ name }) => name).sort()]);

  async function send(form: FormData): Promise<void> {
    const names = chosenIn(form);
    const named = names.filter((name) => name !== EVERYONE);
    const sent = await client.call("send_message", {
      sender_name: OVERSEER,
      ...(names.includes(EVERYONE) ? { broadcast: true, cc: named } : { to: named }),
      subject: textOf(form, "subject"),
      body_md: textOf(form, "body"),
      importance: textOf(form, "importance") as Arguments<"send_message">["importance"],
      ack_required: form.has("ack"),
    });
    const skipped = sent.skipped?.length ? [`Skipped ${sent.skipped.join(", ")}.`] : [];
    announce(["Sent.", ...skipped, ...(sent.warnings ?? [])].join(" "));
    location.hash = messageHref({ id: sent.id, thread_id: null });
  }

  return (
    <FormDialog title="Write as the overseer" verb="Send" submit={send}>
      <Recipients names={[...offered]} chosen={chosen}>
        <input
          name="others"
          aria-label="Other addresses"
          placeholder="Or Name, queue:review, Name@project"
        />
      </Recipients>
      <label>
        Subject
        <input name="subject" required maxLength={200} />
      </label>
      <label>
        Message
        <textarea name="body" required rows={6} placeholder="Markdown works here." />
      </label>
      <div class="pair">
        <label>
          Importance
          <select name="importance">
            {["normal", "high", "urgent", "low"].map((level) => (
              <option key={level}>{level}</option>
            ))}
          </select>
        </label>
        <label class="check">
          <input type="checkbox" name="ack" />
          Ask for acknowledgement
        </label>
      </div>
    </FormDialog>
  );
}

export function WriteButton({ to }: { to?: string }): JSX.Element | null {
  if (!useLogin().isOverseer) return null;
  return (
    <button
      type="button"
      class={to ? undefined : "primary"}
      onClick={() => openDialog(<Compose chosen={to ? [to] : []} />)}
    >
      <Icon name="write" />
      {to ? `Write to ${to}` : "Write"}
    </button>
  );
}
