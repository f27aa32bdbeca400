import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Arguments, Result, Row } from "../../client/index.ts";
import { OVERSEER } from "../../contract/access.ts";
import {
  ActionButton,
  Copyable,
  DialogButton,
  FormDialog,
  ShownOnce,
  textOf,
} from "../parts/controls.tsx";
import { Check, Input, Select } from "../parts/fields.tsx";
import { Icon } from "../parts/icon.tsx";
import { Badge, counted, Heading, ListCard, Rows } from "../parts/layout.tsx";
import { Ago } from "../parts/time.tsx";
import { useList } from "../state/paging.ts";
import { useClient } from "../state/query.ts";
import { announce } from "../state/toast.ts";
import { useKept } from "../state/visit.ts";

type Webhook = Row<"list_webhooks">;
type Made = Result<"create_webhook">;

const FORMATS = {
  "": "Go by the address",
  standard: "standard: signed JSON",
  slack: "Slack",
  discord: "Discord",
  ntfy: "ntfy",
};

function NewWebhook({ made }: { made(hook: Made): void }): JSX.Element {
  const client = useClient();
  const [isForAgent, setForAgent] = useState(true);
  async function create(form: FormData, idempotency_key: string): Promise<void> {
    made(
      await client.call("create_webhook", {
        idempotency_key,
        url: textOf(form, "url"),
        format: (textOf(form, "format") || undefined) as Arguments<"create_webhook">["format"],
        // With neither, every event would be sent, so a blank one goes as it is and is refused.
        ...(isForAgent
          ? { agent: textOf(form, "agent") }
          : { events: textOf(form, "events").match(/[^\s,]+/g) ?? [] }),
        include_bodies: form.has("bodies"),
        page_url: location.origin,
      }),
    );
  }
  return (
    <FormDialog title="Add a webhook" verb="Add webhook" submit={create}>
      <Input
        label="Address"
        name="url"
        type="url"
        required
        autocomplete="off"
        placeholder="https://discord.com/api/webhooks/…"
      />
      <div class="pair">
        <Select label="Format" name="format" options={FORMATS} />
        <Select
          label="Send"
          options={{ mail: "Mail to one agent", events: "The project's events" }}
          onChange={({ currentTarget }) => setForAgent(currentTarget.value === "mail")}
        />
      </div>
      {isForAgent ? (
        <Input key="agent" label="Agent" name="agent" required defaultValue={OVERSEER} />
      ) : (
        <Input
          key="events"
          label="Event types"
          name="events"
          required
          placeholder="Such as message.sent, task.died, or * for all"
        />
      )}
      <Check name="bodies">Send the bodies of messages too</Check>
    </FormDialog>
  );
}

function carried({ agent, events }: Webhook): string {
  const types = events.join(", ");
  if (types === "message.sent, message.delivered" && agent) return `Mail to ${agent}`;
  return `${types === "*" ? "Every event" : types}${agent ? ` for ${agent}` : ""}`;
}

function Skipped({ hook: { id, skipped } }: { hook: Webhook }): JSX.Element {
  const client = useClient();
  async function resend(): Promise<string> {
    const { queued } = await client.call("resend_skipped_events", { id });
    return `Sending ${counted(queued, "event")} again.`;
  }
  return (
    <details>
      <summary>{skipped} skipped</summary>
      <Rows list={useList("list_skipped_events", { id, limit: 10 })}>
        {({ seq, type, subject, ts, error }) => (
          <li key={seq} class="soft">
            <b>{subject || type}</b> <Ago ts={ts} />. {error}
          </li>
        )}
      </Rows>
      <ActionButton work={resend}>Send them again</ActionButton>
    </details>
  );
}

function WebhookRow({ hook }: { hook: Webhook }): JSX.Element {
  const client = useClient();
  const { id, host, failing, delivered_ts, waiting_since_ts, skipped, last_failure } = hook;
  // Several may go to one host, and the rest of an address is never shown.
  const name = `${host} (${id})`;
  async function test(): Promise<string> {
    const { delivered, error } = await client.call("test_webhook", { id });
    return delivered ? `${name} took the test message.` : `Not delivered. ${error}`;
  }
  async function remove(): Promise<void> {
    await client.call("delete_webhook", { id });
    announce(`Removed the webhook to ${name}.`);
  }
  const confirm = (
    <FormDialog
      title={`Remove the webhook to ${name}`}
      verb="Remove webhook"
      danger
      submit={remove}
    >
      <p>It carries: {carried(hook)}.</p>
      <p>Nothing more is sent to it, not even what is waiting. This cannot be undone.</p>
    </FormDialog>
  );
  return (
    <li class="row">
      <Icon name="plug" />
      <div class="grow">
        <b>{host}</b> <code>{id}</code> <Badge>{hook.format}</Badge>{" "}
        {failing && <Badge tone="bad">failing</Badge>}
        <p class="soft">
          {carried(hook)}
          {hook.include_bodies && ", with bodies"} · added <Ago ts={hook.created_ts} /> ·{" "}
          {delivered_ts ? "delivered " : "nothing delivered yet"}
          {delivered_ts && <Ago ts={delivered_ts} />}
          {waiting_since_ts && " · waiting since "}
          {waiting_since_ts && <Ago ts={waiting_since_ts} />}
        </p>
        {last_failure && (
          <p class={failing ? undefined : "soft"}>
            Last failed <Ago ts={last_failure.ts} />. {last_failure.error}
          </p>
        )}
        {skipped > 0 && <Skipped hook={hook} />}
      </div>
      <ActionButton work={test} label={`Test ${name}`}>
        Test
      </ActionButton>
      <DialogButton aria-label={`Remove ${name}`} opens={confirm}>
        Remove
      </DialogButton>
    </li>
  );
}

export function Webhooks(): JSX.Element {
  const all = useList("list_webhooks", {});
  const [fresh, setFresh] = useKept<Made | undefined>("made webhook", undefined);
  // A chat service checks no signature.
  const showsSecret = fresh?.format === "standard" && all.value?.some(({ id }) => id === fresh.id);
  return (
    <div class="narrow">
      <Heading title="Webhooks" note="Send mail to your phone or a chat, or events to a service.">
        <DialogButton class="primary" opens={<NewWebhook made={setFresh} />}>
          New webhook
        </DialogButton>
      </Heading>
      {showsSecret && (
        <ShownOnce title={`Copy the signing secret for ${fresh.host} now`}>
          <Copyable text={fresh.secret} what="the secret" />
        </ShownOnce>
      )}
      <ListCard
        title="Webhooks"
        list={all}
        empty="No webhooks yet. Add one to hear of your mail while you are away."
      >
        {(hook) => <WebhookRow key={hook.id} hook={hook} />}
      </ListCard>
    </div>
  );
}
