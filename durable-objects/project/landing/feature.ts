import { gt, lte } from "drizzle-orm";
import { takePage } from "../../../common/page.ts";
import { term } from "../../../contract/brief.ts";
import type { Landing } from "../../../contract/landing.ts";
import { resultSentence } from "../../../contract/landing-text.ts";
import { WEEK_SECONDS } from "../../../contract/limits.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { findAgent } from "../agents/records.ts";
import { markUsed } from "../agents/unused.ts";
import { defineFeature, type Rules } from "../core/feature.ts";
import { dueBy, leastOf, selectBy, upsertInto } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import { scheduleAt, showChange, type TimedJob, type Tx } from "../core/tx.ts";
import { tell } from "../mail/file-notices.ts";
import { type LandingRow, landings } from "./schema.ts";

/** A runner reports every 30 seconds. */
const SILENT_AFTER_MS = 120_000;
const KEPT_MS = WEEK_SECONDS * 1000;
/** A runner repeats only its last report, which has at most 100 results. */
const MAILED_IDS_KEPT = 200;

type Status = Pick<Landing, "target" | "waiting" | "checking" | "last">;

const byQueue = selectBy(landings, "queue");
const save = upsertInto(landings);
const listed = statement((p: Params<{ after: string }>) =>
  db.select().from(landings).where(gt(landings.queue, p.after)).orderBy(landings.queue),
);
const due = dueBy(landings, landings.dueAtMs, 10);
const removeOld = statement((p: Params<{ beforeMs: number }>) =>
  db.delete(landings).where(lte(landings.reportedAtMs, p.beforeMs)),
);

/** Says whether there was such an agent to tell. */
function tellIfKnown(tx: Tx, name: string | undefined, sentence: string): boolean {
  const agent = name === undefined ? undefined : findAgent(tx, name);
  if (agent) tell(tx, agent, sentence, "normal", "landing");
  return agent !== undefined;
}

const reportLanding: Rules["report_landing"] = (tx, { queue, mail, ...input }) => {
  const { target, waiting, checking, last } = input;
  const before = byQueue.get(tx, { queue });
  if (!before) removeOld.run(tx, { beforeMs: tx.nowMs - KEPT_MS });
  const ids = new Set<string>(JSON.parse(before?.mailed ?? "[]"));
  let mailed = 0;
  for (const result of mail.values().filter(({ id }) => !ids.has(id))) {
    ids.add(result.id);
    const more = /land/.test(result.outcome) ? "" : " Run `agent-mail land --status` for details.";
    if (tellIfKnown(tx, result.agent, resultSentence(result, target) + more)) mailed += 1;
  }
  // A session's name that was never used is forgotten when the session ends, and its mail with it.
  for (const { agent } of [...waiting, ...checking]) {
    const known = agent && findAgent(tx, agent);
    if (known) markUsed(tx, known.id);
  }
  const status = JSON.stringify({ target, waiting, checking, last } satisfies Status);
  const dueAtMs = waiting.length + checking.length > 0 ? tx.nowMs + SILENT_AFTER_MS : null;
  const kept = JSON.stringify([...ids].slice(-MAILED_IDS_KEPT));
  save.run(tx, { queue, status, mailed: kept, reportedAtMs: tx.nowMs, dueAtMs });
  if (dueAtMs !== null) scheduleAt(tx, dueAtMs);
  if (status !== before?.status || before.dueAtMs === null) showChange(tx, "landing");
  return { mailed };
};

function landingView({ queue, reportedAtMs, dueAtMs, ...row }: LandingRow): Landing {
  const status: Status = JSON.parse(row.status);
  const runner_silent = dueAtMs === null && status.waiting.length + status.checking.length > 0;
  return { queue, ...status, runner_silent, reported_ts: toTimestamp(reportedAtMs) };
}

const listLandings: Rules["list_landings"] = (tx, { limit, after = "" }) =>
  takePage(
    listed.stream(tx, { after }).filter(({ reportedAtMs }) => reportedAtMs > tx.nowMs - KEPT_MS),
    {
      limit,
      view: landingView,
      bytes: ({ status }) => Buffer.byteLength(status),
      next: ({ queue }) => ({ after: queue }),
    },
  );

/** An agent that waits for a killed runner's mail would otherwise wait for ever. */
const reportSilentRunners: TimedJob = {
  nextDueAtMs: leastOf(landings.dueAtMs),

  runDue(tx) {
    for (const row of due.all(tx, { nowMs: tx.nowMs })) {
      const { target, waiting, checking } = landingView(row);
      const sentence = `The runner that was landing your work on ${term(target)} has gone silent. Run \`agent-mail land\` again, which takes its work over.`;
      const agents = new Set([...checking, ...waiting].map(({ agent }) => agent));
      for (const agent of agents) tellIfKnown(tx, agent, sentence);
      save.run(tx, { ...row, dueAtMs: null });
      showChange(tx, "landing");
    }
  },
};

export default defineFeature({
  rules: { report_landing: reportLanding, list_landings: listLandings },
  timedJobs: [reportSilentRunners],
});
