import { count, term } from "../../contract/brief.ts";
import { authorOf, extentOf } from "../../contract/changes-brief.ts";
import type { Finding } from "./judge.ts";

const FINDINGS_SHOWN = 8;

function keyOf({ other }: Finding): string {
  return `${other.checkout}\0${other.path}`;
}

/** One for each file and other checkout. A merged change says most, because a pull settles it. */
export function distinct(findings: Finding[]): Finding[] {
  const weight = ({ other, certain }: Finding) =>
    2 * Number(certain) + Number(other.state === "merged");
  const ordered = findings.toSorted((a, b) => weight(a) - weight(b));
  return [...new Map(ordered.map((finding) => [keyOf(finding), finding])).values()];
}

function lineOf({ other, lines, otherLines, certain }: Finding): string {
  const [path, who] = [term(other.path), authorOf(other)];
  if (!certain)
    return `${path}: ${who} changed a version of it that you don't have. Pull, so that lines can be compared.`;
  if (other.result === "") return `${path}: ${who} deleted or renamed it.`;
  if (other.diffs[0]?.base === "" && lines === "")
    return `${path}: ${who} added a file of that name.`;
  // The session won't be stopped in this file again, so it has to know what else to avoid.
  const also = otherLines && ` Elsewhere in the file, they changed ${extentOf(otherLines)}.`;
  return `${path}: ${who} changed ${extentOf(lines)}.${also}`;
}

/** What the other checkouts changed, and what the agent `reader` can do about it. */
function describeFindings(findings: Finding[], reader: string | undefined): string {
  const more = findings.length - FINDINGS_SHOWN;
  const open = findings.filter(({ other }) => other.state !== "merged");
  const authors = new Set(open.flatMap(({ other }) => other.agent ?? []));
  const names = [...authors]
    .filter((name) => name !== reader)
    .slice(0, 3)
    .join(", ");
  return [
    ...findings.slice(0, FINDINGS_SHOWN).map((finding) => `- ${lineOf(finding)}`),
    more > 0 && `- and ${count(more, "more change")}, which agent-mail conflicts lists.`,
    open.length < findings.length && "Pull to get what is merged.",
    open.length > 0 &&
      `Wait for their change to be merged, ${names && `write to ${names}, `}or work elsewhere.`,
  ]
    .filter(Boolean)
    .join("\n");
}

/**
 * Whether a session that was warned of `earlier` has yet to hear of `now`, in the same file and
 * checkout. It has if it could not compare lines before, or if it has pulled and this is new work.
 */
function isAnother(earlier: Finding, now: Finding): boolean {
  if (now.certain && !earlier.certain) return true;
  const marksOf = ({ other: { diffs } }: Finding): string[] =>
    diffs.flatMap(({ base, hunks }) => hunks?.map(({ hash }) => hash) ?? [base]);
  const marks = new Set(marksOf(earlier));
  return now.base !== earlier.base && !marksOf(now).some((mark) => marks.has(mark));
}

/** What one session has been warned of. It hears once of each file and other checkout. */
export class Warnings {
  readonly #given = new Map<string, Finding>();
  readonly #passedOn = new Set<string>();

  /** Why to hold an edit back, if it meets a change that the session has yet to hear of. */
  refusal(findings: Finding[], reader?: string): string | undefined {
    const fresh = this.#unheard(findings);
    if (fresh.length === 0) return undefined;
    return [
      "It would conflict at the merge with a change in another checkout.",
      describeFindings(fresh, reader),
      "To go ahead anyway, repeat the edit: you are stopped only once, and they will be told.",
    ].join("\n");
  }

  /** The same, for a change that a shell command has made already. */
  notice(findings: Finding[], reader?: string): string | undefined {
    const fresh = this.#unheard(findings.filter(({ certain }) => certain));
    if (fresh.length === 0) return undefined;
    return `Agent Mail: what was just changed here will conflict at the merge with another checkout's change.\n${describeFindings(fresh, reader)}`;
  }

  /** The session has made an edit in spite of these. Gives those whose agents have yet to be told. */
  wentAhead(findings: Finding[]): { path: string; checkout: string }[] {
    const untold = distinct(findings).filter((each) => !this.#passedOn.has(keyOf(each)));
    for (const finding of untold) this.#passedOn.add(keyOf(finding));
    return untold.map(({ other: { path, checkout } }) => ({ path, checkout }));
  }

  #unheard(findings: Finding[]): Finding[] {
    const fresh = distinct(
      findings.filter((finding) => {
        const earlier = this.#given.get(keyOf(finding));
        return !earlier || isAnother(earlier, finding);
      }),
    );
    for (const finding of fresh) {
      this.#given.set(keyOf(finding), finding);
      this.#passedOn.delete(keyOf(finding));
    }
    return fresh;
  }
}
