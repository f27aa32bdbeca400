import type { JSX } from "preact";
import type { Row } from "../../client/index.ts";
import { MAIL_QUEUE } from "../../contract/task-record.ts";
import { ErrorText } from "../parts/error-text.tsx";
import { MessageLink } from "../parts/event-log.tsx";
import { Badge, Empty, Heading, Importance, ListCard, Paged } from "../parts/layout.tsx";
import { Name } from "../parts/names.tsx";
import { AttemptsOnRequest, RequeueDead, TaskActions, TaskStanding } from "../parts/task.tsx";
import { Ago, Countdown, span, Ticking } from "../parts/time.tsx";
import { type Queue, useQueues } from "../state/lists.ts";
import { useLogin } from "../state/login.ts";
import { type List, useList } from "../state/paging.ts";
import { href } from "../state/route.ts";
import { titleOf } from "../state/titles.ts";

type Task = Row<"list_tasks">;

const COLUMNS = ["Queue", "Ready", "Claimed", "Retrying", "Dead", "Later", "Oldest"];

function QueueRow({ queue }: { queue: Queue }): JSX.Element {
  const { name, dead, blocked, delayed, oldest_ts } = queue;
  return (
    <tr>
      <td>
        <a href={href("queues", name)}>{name}</a>{" "}
        {name === MAIL_QUEUE ? (
          <Badge>delayed mail</Badge>
        ) : (
          queue.last_worker_ts === null && <Badge tone="warn">no worker yet</Badge>
        )}
      </td>
      <td>{queue.depth}</td>
      <td>{queue.claimed}</td>
      <td>{queue.retrying}</td>
      <td>{dead > 0 ? <Badge tone="bad">{dead}</Badge> : 0}</td>
      <td title={`${blocked} blocked, ${delayed} delayed`}>{blocked + delayed}</td>
      <td>{oldest_ts ? <Ticking key={oldest_ts} ts={oldest_ts} text={span} /> : "–"}</td>
    </tr>
  );
}

export function QueueTable({ queues }: { queues: List<Queue> }): JSX.Element {
  const empty = (
    <Empty icon="queue" title="No queues">
      Mail to <code>queue:NAME</code> becomes a task for one worker.
    </Empty>
  );
  return (
    <Paged list={queues} empty={empty}>
      {(rows) => (
        <table class="figures">
          <thead>
            <tr>
              {COLUMNS.map((title) => (
                <th key={title}>{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((queue) => (
              <QueueRow key={queue.name} queue={queue} />
            ))}
          </tbody>
        </table>
      )}
    </Paged>
  );
}

function TaskRow({ task }: { task: Task }): JSX.Element {
  return (
    <li class="row">
      <div class="grow">
        <MessageLink id={task.id}>{titleOf(task)}</MessageLink> <Importance of={task.importance} />
        <p class="soft">
          From <Name name={task.from} /> <Ago ts={task.created_ts} />
          {task.attempt > 0 && ` · attempt ${task.attempt} of ${task.max_attempts}`}
          {task.worker && (
            <>
              {" "}
              by <Name name={task.worker} />
            </>
          )}
        </p>
        <TaskStanding task={task} />
        {task.last_error && <ErrorText text={task.last_error} />}
        {(task.attempt > Number(task.state === "claimed") ||
          task.state === "retrying" ||
          task.last_error) && <AttemptsOnRequest id={task.id} />}
      </div>
      {task.due_ts && (
        <span class="when">
          <Countdown ts={task.due_ts} />
        </span>
      )}
      <TaskActions task={task} title={titleOf(task)} />
    </li>
  );
}

const STATES = ["dead", "claimed", "retrying", "ready", "blocked", "delayed", "cancelled"] as const;

function Tasks({ queue, state }: { queue: string; state: (typeof STATES)[number] }): JSX.Element {
  const tasks = useList("list_tasks", { queue, state, limit: 20 });
  const offersAll = useLogin().isOverseer && state === "dead" && (tasks.value?.length ?? 0) > 1;
  return (
    <ListCard
      title={state.charAt(0).toUpperCase() + state.slice(1)}
      aside={offersAll && <RequeueDead queue={queue}>Requeue all</RequeueDead>}
      list={tasks}
      empty={`No ${state} tasks.`}
    >
      {(task) => <TaskRow key={task.id} task={task} />}
    </ListCard>
  );
}

export function QueueView({ queue }: { queue: string }): JSX.Element {
  const note =
    queue === MAIL_QUEUE
      ? "Delayed mail waits here until its time."
      : "Its tasks that have no result, oldest first.";
  return (
    <>
      <Heading title={`queue:${queue}`} note={note} />
      <div class="board">
        {STATES.map((state) => (
          <Tasks key={state} queue={queue} state={state} />
        ))}
      </div>
    </>
  );
}

export function Queues(): JSX.Element {
  return (
    <>
      <Heading
        title="Queues"
        note="Each task goes to exactly one worker. Open a queue to see its tasks."
      />
      <div class="card">
        <QueueTable queues={useQueues()} />
      </div>
    </>
  );
}
