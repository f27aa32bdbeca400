import assert from "node:assert/strict";
import { limits } from "../../contract/limits.ts";
import { sendMessageBatch } from "../../contract/mail-sending.ts";
import { claimTask, finishTask } from "../../contract/tasks.ts";
import type { Transport } from "./client.ts";
import type { Side } from "./measure.ts";
import { AGENTS, type Project } from "./project.ts";

const [SUPERVISOR, WORKER] = AGENTS;
const BATCH = limits.batch_messages.max;

export async function enqueue(project: Project, tasks: number, terms: object = {}): Promise<void> {
  for (let left = tasks; left > 0; left -= BATCH) {
    const messages = Array.from({ length: Math.min(left, BATCH) }, () => ({
      ...project.draft(),
      sender_name: SUPERVISOR,
      to: ["queue:jobs"],
      ...terms,
    }));
    const input = { project_key: project.key, messages };
    await project.server.client("REST").call(sendMessageBatch, input);
  }
  await project.settle();
}

/** One exchange claims a task and finishes it with a result. */
export function cycles(project: Project, via: Transport): Side {
  const client = project.server.client(via);
  const worker = { project_key: project.key, agent_name: WORKER };
  return {
    settle: project.settle,
    next: () => {
      const payload = { result: project.draft().subject };
      return async () => {
        const { task } = await client.call(claimTask, { ...worker, queue: "jobs" });
        const finish = { ...worker, claim_id: task?.claim_id, payload };
        const { task_id, state } = await client.call(finishTask, finish);
        return () => assert.deepEqual([task_id, state], [task?.id, "done"]);
      };
    },
  };
}

/** Each round starts with the queue as deep as it was. */
export function refilled(project: Project): Side {
  return { ...cycles(project, "REST"), restore: (count) => enqueue(project, count) };
}
