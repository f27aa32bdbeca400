import { defineFeature } from "../core/feature.ts";
import { lapseOffers } from "../queues/serving.ts";
import * as claims from "./claims.ts";
import { collectReplies } from "./collect.ts";
import * as queues from "./queues.ts";
import { releaseDependents } from "./release.ts";
import { replays } from "./replay.ts";
import { advanceTasks } from "./retries.ts";
import * as steering from "./steering.ts";
import { listStuckTasks } from "./stuck.ts";

export default defineFeature({
  rules: {
    collect_replies: collectReplies,
    claim_task: claims.claimTask,
    extend_claim: claims.extendClaim,
    watch_claim: claims.watchClaim,
    finish_task: claims.finishTask,
    cancel_task: steering.cancelTask,
    requeue_task: steering.requeueTask,
    cancel_dead_tasks: steering.cancelDeadTasks,
    requeue_dead_tasks: steering.requeueDeadTasks,
    list_queues: queues.listQueues,
    list_tasks: queues.listTasks,
    list_stuck_tasks: listStuckTasks,
  },
  replays,
  timedJobs: [releaseDependents, advanceTasks, lapseOffers],
});
