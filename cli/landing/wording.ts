import { some, span, term } from "../../contract/brief.ts";
import { resultSentence } from "../../contract/landing-text.ts";
import { shellCommand } from "../setup/command.ts";
import type { Finished, Queue, Request } from "./queue.ts";

/** Whether a host refused a push because of the target's own rules, whatever was in it. */
export function isProtected(refusal: string): boolean {
  return /^remote: .*(protected|pull request|merge request|linear|merge commit|TF402455)|remote rejected.*protected/im.test(
    refusal,
  );
}

function wayOn({ destination: { remote, target } }: Queue, { result }: Finished): string | false {
  const merge = shellCommand(["git", "merge", remote ? `${remote}/${target}` : target]);
  const again = "and run agent-mail land again.";
  const byPolicy = `${target} is protected, or takes no merge commits. Push your branch and open a pull request.`;
  return {
    landed: false as const,
    "would land": false as const,
    conflict: `Run ${merge}, resolve the conflicts, commit, ${again}`,
    failed: `Run ${merge} to have what was checked. Then mend it, commit, ${again}`,
    "target fails": "Your branch is not blamed. Land it again once that is mended.",
    refused: isProtected(result.details ?? "") ? byPolicy : `Mend what git says above, ${again}`,
    stopped: "It is safe to run agent-mail land again: nothing lands twice.",
  }[result.outcome];
}

export function describeResult(queue: Queue, request: Finished): string {
  const { details, outcome } = request.result;
  const hasOutput = outcome === "failed" || outcome === "target fails";
  return [
    resultSentence({ ...request, ...request.result }, queue.destination.target),
    hasOutput && `The end of the check's output, which is in ${queue.outputPath(request)}:`,
    details?.replace(/^/gm, "  | "),
    wayOn(queue, request),
  ]
    .filter(Boolean)
    .join("\n");
}

function namesOf(requests: Request[]): string {
  return some(requests.map(({ branch, agent }) => term(branch) + (agent ? ` (${agent})` : "")));
}

/** What every request in the queue is waiting for. */
export function describeQueue(queue: Queue): string {
  const [pending, progress] = [queue.pending(), queue.progress()];
  if (pending.length === 0) return `Nothing is waiting to land on ${queue.destination.target}.`;
  if (!queue.hasRunner || !progress) {
    return `No runner is alive for ${namesOf(pending)}. The next agent-mail land starts one.`;
  }
  const { doing, checking, sinceMs, trouble } = progress;
  const { now = [], later = [] } = Object.groupBy(pending, ({ id }) =>
    checking.includes(id) ? "now" : "later",
  );
  const elapsed = span((Date.now() - sinceMs) / 1000);
  return [
    `The runner has been ${doing} for ${elapsed}${now.length > 0 ? `, with ${namesOf(now)}` : ""}.`,
    later.length > 0 && `Waiting: ${namesOf(later)}.`,
    trouble && `It can't report to the server: ${trouble}`,
  ]
    .filter(Boolean)
    .join(" ");
}
