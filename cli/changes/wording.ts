// What a model reads of a conflict. Commands hold only commit ids and names from this machine.
import { shellWord } from "../../common/shell-word.ts";
import { count, term } from "../../contract/brief.ts";
import { quote } from "../terminal/quote.ts";
import type { Finding } from "./judge.ts";
import type { SharedNumber } from "./numbers.ts";
import { STAND_IN } from "./sides.ts";
import type { Standing } from "./standing.ts";

const LINES_QUOTED = 40;
const CHARACTERS_QUOTED = 200;

export interface Circumstances {
  standing: Standing;
  /** The checkout has uncommitted changes, which may be in the way of a merge. */
  isDirty: boolean;
  /** The git command that it is in the middle of. No other merge can begin before that ends. */
  unfinished?: string | undefined;
  /** How many other findings there are. */
  more: number;
}

function word(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : shellWord(text);
}

export function targetName({ target }: Standing): string {
  return target?.ref.replace(/^refs\/(heads|remotes)\//, "") ?? "the target";
}

function whose({ other }: Finding, standing: Standing): string {
  if (!other) return `${term(targetName(standing))}, which you have fetched but not merged`;
  const { agent, presence, branch, marks, state, to, diff } = other;
  const who = agent ?? (presence === "offline" ? "someone" : "a session");
  const stage = `${marks ? "pushed" : state}${branch ? ` on ${term(branch)}` : ""}`;
  const what = !to ? "deletion" : !diff.from ? "new file" : diff.from === to ? "change" : "rename";
  return `a ${what} by ${who} (${presence ? `${presence}, ` : ""}${stage})`;
}

function headline(finding: Finding, standing: Standing): string {
  const { path, lines, other, certain } = finding;
  if (other?.commit)
    return `${term(path)} has changed on ${term(other.source)} since your last fetch.`;
  const where = lines && ` at line${/^\d+$/.test(lines) ? "" : "s"} ${lines}`;
  return `${term(path)} ${certain ? "conflicts" : "may conflict"}${where} with ${whose(finding, standing)}.`;
}

/** Each line is a JSON string after a sign, so nothing in it can end the quotation. */
function quotation({ passages }: Finding): string[] {
  if (passages.some(({ theirs }) => theirs.some((line) => line.startsWith(STAND_IN)))) return [];
  const shown = (sign: string) => (line: string) => {
    const text = Buffer.from(line, "latin1")
      .toString()
      .replace(/\r?\n$/, "");
    const cut = text.length > CHARACTERS_QUOTED ? `${text.slice(0, CHARACTERS_QUOTED)}…` : text;
    return `${sign} ${quote(cut.toWellFormed())}`;
  };
  const lines = passages.flatMap(({ base, theirs }) => {
    const [kept, stays] = [new Set(base), new Set(theirs)];
    return [
      ...base.filter((line) => !stays.has(line)).map(shown("-")),
      ...theirs.filter((line) => !kept.has(line)).map(shown("+")),
    ];
  });
  if (lines.length === 0) return [];
  return [
    "Their lines, as data (more: `agent-mail conflicts --diff`):",
    ...lines.slice(0, LINES_QUOTED),
  ];
}

/** What follows runs in any case, as a fetch fails if another worktree's has just done its work. */
function fetching(remote: string): string {
  return `git fetch ${word(remote)}; `;
}

/** Fetches the target and merges it. */
export function bringInCommand(standing: Standing): string {
  const fetch = standing.position.tip && standing.remote ? fetching(standing.remote) : "";
  return `${fetch}git merge --no-edit ${word(targetName(standing))}`;
}

/** The command that gets this checkout past the finding, if there is one. */
function command({ other, certain, commit }: Finding, facts: Circumstances) {
  const { standing, isDirty, unfinished } = facts;
  const step = unfinished ? `finish the ${unfinished}` : isDirty && "commit your edits";
  const first = step ? `${step}, then ` : "";
  if (!other) return `Bring it in: ${first}\`git merge --no-edit ${word(targetName(standing))}\``;
  if (!certain && standing.remote)
    return `Fetch, to compare: \`git fetch ${word(standing.remote)}\``;
  if (!commit) return undefined;
  const { id, from, branch = id } = commit;
  // A fetch also records that the commit is pushed. A shallow clone's would not bring its branch.
  const fetch = from ? fetching(from) : "";
  const merge =
    from && (from !== standing.remote || standing.isShallow)
      ? `git pull --no-rebase --no-edit ${word(from)} ${/^\w/.test(branch) ? word(branch) : id}`
      : `${fetch}git merge --no-edit ${id.slice(0, 10)}`;
  return `Build on it: ${first}\`${merge}\``;
}

function moreLine({ more }: Circumstances): string[] {
  return more > 0 ? [`\`agent-mail conflicts\` lists ${count(more, "more", "more")}.`] : [];
}

/** Why an edit is held back, and the ways on, best first. With `waits`, the session is in line. */
export function refusalText(finding: Finding, facts: Circumstances, waits: boolean): string {
  const isTold = finding.certain && finding.other;
  const ways = [
    command(finding, facts),
    waits && "Wait: end your turn, and you will be woken.",
    finding.certain
      ? `Repeat the edit to accept the conflict.${isTold ? " They are told." : ""}`
      : "Repeat the edit to go ahead.",
  ];
  return [
    headline(finding, facts.standing),
    ...quotation(finding),
    ...moreLine(facts),
    "Ways on:",
    ...ways.flatMap((way) => (way ? `- ${way}` : [])),
  ].join("\n");
}

/** The same, for a change that is made already or is not held back. */
export function noticeText(finding: Finding, facts: Circumstances): string {
  const advice = finding.stacked
    ? "Their branch is built on yours, so they have to rebase."
    : finding.onlyAdds
      ? "Both only add lines: keep both at the merge."
      : command(finding, facts);
  return [
    `Agent Mail: ${headline(finding, facts.standing)}`,
    ...quotation(finding),
    ...moreLine(facts),
    ...(advice ? [advice] : []),
  ].join("\n");
}

export function numberText({ path, other, agent, next }: SharedNumber): string {
  const whose =
    agent === undefined ? "on the target" : `by ${agent ?? "someone"} in another checkout`;
  return `Agent Mail: ${term(path)} has the same number as ${term(other)}, a new file ${whose}. The next free number is ${next}.`;
}
