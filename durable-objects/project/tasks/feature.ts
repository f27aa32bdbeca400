import { defineFeature } from "../core/feature.ts";
import * as claims from "./claims.ts";
import { collectReplies } from "./collect.ts";
import * as queues from "./queues.ts";
import { replays } from "./replay.ts";
import { advanceTasks } from "./retries.ts";

export default defineFeature({
  rules: {
    collect_replies: collectReplies,
    claim_task: claims.claimTask,
    extend_claim: claims.extendClaim,
    finish_task: claims.finishTask,
    cancel_task: queues.cancelTask,
    requeue_task: queues.requeueTask,
    list_queues: queues.listQueues,
    list_tasks: queues.listTasks,
  },
  replays,
  timedJobs: [advanceTasks],
});
