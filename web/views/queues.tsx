import type { JSX } from "preact";
import type { Row } from "../../client/index.ts";
import { ActionButton } from "../parts/controls.tsx";
import { ErrorText } from "../parts/error-text.tsx";
import { MessageLink } from "../parts/event-log.tsx";
import { Badge, Card, Empty, Heading, Importance, Loaded, More, Rows } from "../parts/layout.tsx";
import { Name } from "../parts/names.tsx";
import { Ago, Countdown, span } from "../parts/time.tsx";
import { useFeed } from "../state/feed.ts";
import { type Queue, useQueues } from "../state/lists.ts";
import { OVERSEER, useLogin } from "../state/login.ts";
import { type List, useList } from "../state/paging.ts";
import { href } from "../state/route.ts";
import { titleOf } from "../state/titles.ts";

type Task = Row<"list_tasks">;

export function QueueTable({ queues }: { queues: List<Queue> }): JSX.Element {
  return (
    <Loaded query={queues}>
      {(rows) =>
        rows.length === 0 ? (
          <Empty icon="queue" title="No queues">
            Mail to <code>queue:NAME</code> becomes a task for one worker.
          </Empty>
        ) : (
          <>
            <table class="figures">
              <thead>
                <tr>
                  {["Queue", "Ready", "Claimed", "Retrying", "Dead", "Oldest"].map((title) => (
                    <th key={title}>{title}</th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {rows.map((queue) => (
                  <tr key={queue.name}>
                    <td>
                      <a href={href("queues", queue.name)}>{queue.name}</a>{" "}
                      {queue.last_worker_ts === null && <Badge tone="warn">no worker yet</Badge>}
                    </td>
                    <td>{queue.depth}</td>
                    <td>{queue.claimed}</td>
                    <td>{queue.retrying}</td>
                    <td>{queue.dead > 0 ? <Badge tone="bad">{queue.dead}</Badge> : 0}</td>
                    <td>
                      {queue.oldest_age_seconds === null ? "–" : span(queue.oldest_age_seconds)}
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
            <More onClick={queues.more} />
          </>
        )
      }
    </Loaded>
  );
}

function TaskRow({ task }: { task: Task }): JSX.Element {
  const { client } = useFeed();
  const { isOverseer } = useLogin();
  async function requeue(): Promise<string> {
    await client.call("requeue_task", { agent_name: OVERSEER, task_id: task.id });
    return `Task ${task.id} is on offer again.`;
  }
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
        {task.last_error && <ErrorText text={task.last_error} />}
      </div>
      {task.due_ts && (
        <span class="when">
          <Countdown ts={task.due_ts} />
        </span>
      )}
      {isOverseer && task.state === "dead" && (
        <ActionButton work={requeue} label={`Requeue ${titleOf(task)}`}>
          Requeue
        </ActionButton>
      )}
    </li>
  );
}

function Tasks({
  queue,
  state,
  title,
}: Pick<Task, "queue" | "state"> & { title: string }): JSX.Element {
  const tasks = useList("list_tasks", { queue, state, limit: 20 }, { on: ["task"] });
  return (
    <Card title={title}>
      <Rows list={tasks} empty={<p class="row soft">No {state} tasks.</p>}>
        {(task) => <TaskRow key={task.id} task={task} />}
      </Rows>
    </Card>
  );
}

export function QueueView({ queue }: { queue: string }): JSX.Element {
  return (
    <>
      <Heading title={`queue:${queue}`} note="Its open tasks, oldest first." />
      <div class="board">
        <Tasks queue={queue} state="dead" title="Dead" />
        <Tasks queue={queue} state="claimed" title="Claimed" />
        <Tasks queue={queue} state="retrying" title="Retrying" />
        <Tasks queue={queue} state="ready" title="Ready" />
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
