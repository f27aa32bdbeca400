import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { OVERSEER } from "../../contract/access.ts";
import type { TaskDetail } from "../../contract/mail.ts";
import { type Attempt, STUCK } from "../../contract/task-record.ts";
import { useLogin } from "../state/login.ts";
import { useCall, useClient } from "../state/query.ts";
import { titleOf } from "../state/titles.ts";
import { announce } from "../state/toast.ts";
import { ActionButton, FormDialog, openDialog } from "./controls.tsx";
import { ErrorText } from "./error-text.tsx";
import { MessageLink } from "./event-log.tsx";
import { Badge, counted, Loaded, type Tone } from "./layout.tsx";
import { Name } from "./names.tsx";
import { Ago, span } from "./time.tsx";

const DEPENDENCIES_SHOWN = 10;
const TONES: Partial<Record<Attempt["outcome"], Tone>> = {
  done: "good",
  forwarded: "good",
  failed: "bad",
  lapsed: "warn",
};

/** What a task waits for, or how far its worker has got. */
export function TaskStanding({ task }: { task: TaskDetail }): JSX.Element {
  const { waiting_for = [], progress } = task;
  const more = waiting_for.length - DEPENDENCIES_SHOWN;
  return (
    <>
      {waiting_for.length > 0 && (
        <p class="chips">
          Waits for{" "}
          {waiting_for.slice(0, DEPENDENCIES_SHOWN).map(({ id, state }) => (
            <span key={id}>
              <MessageLink id={id}>task {id}</MessageLink>{" "}
              <Badge tone={STUCK.includes(state) ? "bad" : "neutral"}>{state}</Badge>{" "}
            </span>
          ))}
          {more > 0 && `and ${more} more`}
        </p>
      )}
      {progress && <p>Progress: {progress}</p>}
    </>
  );
}

export function Attempts({ attempts = [] }: Pick<TaskDetail, "attempts">): JSX.Element {
  if (attempts.length === 0) return <p class="soft">No attempt is on record.</p>;
  return (
    <ol class="attempts" aria-label="Attempts">
      {attempts.map(({ worker, outcome, started_ts, ended_ts, progress, error }, index) => (
        <li key={index}>
          <Name name={worker} /> <Badge tone={TONES[outcome]}>{outcome}</Badge>{" "}
          <span class="soft">
            <Ago ts={ended_ts} />
            {started_ts &&
              `, after ${span((Date.parse(ended_ts) - Date.parse(started_ts)) / 1000)}`}
            {progress && ` · ${progress}`}
          </span>
          {error && <ErrorText text={error} />}
        </li>
      ))}
    </ol>
  );
}

/** A list's rows have no attempts, so they are fetched when someone looks. */
export function AttemptsOnRequest({ id }: { id: number }): JSX.Element {
  const [open, setOpen] = useState(false);
  const message = useCall("get_message", { message_id: id }, { skip: !open });
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="soft">Every attempt</summary>
      {open && (
        <Loaded query={message}>{({ task }) => <Attempts attempts={task?.attempts} />}</Loaded>
      )}
    </details>
  );
}

export function TaskActions({
  task,
  title,
  named,
}: {
  task: { id: number; state: string };
  title: string;
  /** For a row about two tasks, in which a bare verb could mean either. */
  named?: boolean;
}): JSX.Element | null {
  const client = useClient();
  const { id: task_id, state } = task;
  if (!useLogin().isOverseer || ["done", "forwarded", "purged"].includes(state)) return null;
  const steer = (verb: "cancel" | "requeue") => async (): Promise<string> => {
    const now = await client.call(`${verb}_task`, { agent_name: OVERSEER, task_id });
    return `Task ${task_id} is ${now.state === "ready" ? "on offer again" : now.state}.`;
  };
  async function cancel(): Promise<string> {
    const asked = { if_cancelled: task_id, limit: DEPENDENCIES_SHOWN };
    const { result, has_more } = await client.call("list_stuck_tasks", asked);
    if (result.length === 0) return steer("cancel")();
    const confirm = (): Promise<void> => steer("cancel")().then(announce);
    openDialog(
      <FormDialog
        title={`Cancel ${title}`}
        verb="Cancel the task"
        back="Keep it"
        danger
        submit={confirm}
      >
        <p>These tasks depend on it. They can't start unless it is requeued.</p>
        <ul>
          {result.map((waiting) => (
            <li key={waiting.id}>{titleOf(waiting)}</li>
          ))}
          {has_more && <li>and more</li>}
        </ul>
      </FormDialog>,
    );
    return "";
  }
  return (
    <>
      {(state === "dead" || state === "cancelled") && (
        <ActionButton work={steer("requeue")} label={`Requeue ${title}`}>
          Requeue{named && ` task ${task_id}`}
        </ActionButton>
      )}
      {state !== "cancelled" && (
        <ActionButton work={cancel} label={`Cancel ${title}`}>
          Cancel{named && " this one"}
        </ActionButton>
      )}
    </>
  );
}

export function RequeueDead({ queue, children }: { queue: string; children: string }): JSX.Element {
  const client = useClient();
  async function requeue(): Promise<string> {
    const { task_ids, more } = await client.call("requeue_dead_tasks", {
      agent_name: OVERSEER,
      queue,
    });
    return `Requeued ${counted(task_ids.length, "task")}.${more ? " There are more." : ""}`;
  }
  return (
    <ActionButton work={requeue} label={`Requeue the dead tasks of ${queue}`}>
      {children}
    </ActionButton>
  );
}
