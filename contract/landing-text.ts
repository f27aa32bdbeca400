import { some, term } from "./brief.ts";
import type { LandingResult } from "./landing.ts";

/** A result in one sentence, as the command prints it and the mail gives it. */
export function resultSentence({ outcome, causes, ...rest }: LandingResult, name: string): string {
  const [target, listed] = [term(name), some(causes.map(term))];
  // Work that was done on a local copy of the target has no name of its own.
  const own = rest.agent ? `${rest.agent}'s commit` : "Your commit";
  const branch = rest.branch === name ? own : term(rest.branch);
  const not = `${branch} did not land:`;
  return {
    landed: `${branch} has landed on ${target}.`,
    "would land": `${branch} would land on ${target}: the check passed. Nothing was pushed.`,
    conflict: `${not} it conflicts with ${target} in ${listed}.`,
    failed: listed
      ? `${not} it passes the check alone, but fails with what ${target} has gained: ${listed}.`
      : `${not} it fails the check.`,
    "target fails": `${not} ${target} fails the check by itself. A branch that mends it can land.`,
    refused: `${not} it passed the check, but git refused to move ${target}.`,
    stopped: `The landing of ${branch} on ${target} was stopped.`,
  }[outcome];
}
