import { some, term } from "./brief.ts";
import type { LandingResult } from "./landing.ts";

/** A result in one sentence, as the command prints it and the mail gives it. */
export function resultSentence({ outcome, causes, ...rest }: LandingResult, name: string): string {
  const [branch, target, listed] = [term(rest.branch), term(name), some(causes.map(term))];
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
