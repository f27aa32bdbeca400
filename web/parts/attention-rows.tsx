import { useComputed } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import type { Row } from "../../client/index.ts";
import { OVERSEER } from "../../contract/access.ts";
import type { WebhookState } from "../../contract/webhook-state.ts";
import { secondsSince } from "../state/clock.ts";
import type { Queue } from "../state/lists.ts";
import { useLogin } from "../state/login.ts";
import { href, messageHref } from "../state/route.ts";
import { titleOf } from "../state/titles.ts";
import { WriteButton } from "./compose.tsx";
import { MessageLink } from "./event-log.tsx";
import { Badge, counted, Importance, type Parent, type Tone } from "./layout.tsx";
import { AcknowledgeButton } from "./message.tsx";
import { Name } from "./names.tsx";
import { RequeueDead, TaskActions } from "./task.tsx";
import { Ago } from "./time.tsx";

export type Owed = Row<"list_unacknowledged">;

const OVERDUE_SECONDS = 600;

interface ItemProps extends Parent {
  tone: Tone;
  label: string;
  when?: ComponentChildren;
  /** What the overseer can do about it. Other keys don't see it. */
  action: ComponentChildren;
}

/** One thing that needs attention, with its remedy beside it. */
export function Item({ tone, label, when, action, children }: ItemProps): JSX.Element {
  return (
    <li class="row item">
      <Badge tone={tone}>{label}</Badge>
      <div class="grow">
        {children} {when && <span class="when">{when}</span>}
      </div>
      {useLogin().isOverseer && <div class="chips remedies">{action}</div>}
    </li>
  );
}

export function OwedRow({ owed }: { owed: Owed }): JSX.Element {
  const overdue = useComputed(() => secondsSince(owed.created_ts) > OVERDUE_SECONDS).value;
  const isOwn = useLogin().isOverseer && owed.agent === OVERSEER;
  return (
    <Item
      tone={overdue ? "bad" : isOwn ? "accent" : "neutral"}
      label={overdue ? "Overdue" : isOwn ? "For you" : "Awaited"}
      when={<Ago ts={owed.created_ts} />}
      action={
        isOwn ? (
          <AcknowledgeButton id={owed.id} />
        ) : (
          <WriteButton to={owed.agent} subject={`Please acknowledge message ${owed.id}`} />
        )
      }
    >
      <Name name={isOwn ? owed.from : owed.agent} />{" "}
      {isOwn ? "asks you to acknowledge" : "has not acknowledged"}{" "}
      <a href={messageHref(owed)}>{titleOf(owed)}</a> {isOwn && <Importance of={owed.importance} />}
    </Item>
  );
}

export function UnreadRow({ message }: { message: Row<"fetch_inbox"> }): JSX.Element {
  const open = (): void => location.assign(messageHref(message));
  return (
    <Item
      tone="accent"
      label="For you"
      when={<Ago ts={message.created_ts} />}
      action={
        <button type="button" class="small" onClick={open}>
          Read
        </button>
      }
    >
      <Name name={message.from} /> wrote <a href={messageHref(message)}>{titleOf(message)}</a>{" "}
      <Importance of={message.importance} />
    </Item>
  );
}

export function FailingWebhookRow({ hook }: { hook: WebhookState }): JSX.Element {
  const { id, format, last_failure } = hook;
  return (
    <Item
      tone="bad"
      label="Webhook"
      when={last_failure && <Ago ts={last_failure.ts} />}
      action={
        <button type="button" class="small" onClick={() => location.assign(href("webhooks"))}>
          See webhooks
        </button>
      }
    >
      The {format} webhook <code>{id}</code> is failing. {last_failure?.error}
    </Item>
  );
}

export function DeadRow({ queue: { name, dead } }: { queue: Queue }): JSX.Element {
  return (
    <Item
      tone="bad"
      label="Dead"
      action={<RequeueDead queue={name}>{dead > 1 ? "Requeue all" : "Requeue"}</RequeueDead>}
    >
      {counted(dead, "task")} in <a href={href("queues", name)}>queue:{name}</a> failed for good
    </Item>
  );
}

export function StuckRow({ task }: { task: Row<"list_stuck_tasks"> }): JSX.Element {
  const [gone = { id: 0, state: "" }] = task.waiting_for ?? [];
  return (
    <Item
      tone="bad"
      label="Stuck"
      action={
        <>
          <TaskActions task={gone} title={`task ${gone.id}`} named />
          <TaskActions task={task} title={titleOf(task)} named />
        </>
      }
    >
      <MessageLink id={task.id}>{titleOf(task)}</MessageLink> can't start: it depends on{" "}
      <MessageLink id={gone.id}>task {gone.id}</MessageLink>, which was {gone.state}
    </Item>
  );
}
