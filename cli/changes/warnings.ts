import type { Finding } from "./judge.ts";
import type { SharedNumber } from "./numbers.ts";
import { hashOf } from "./patches.ts";
import type { Update } from "./reporter.ts";
import type { Standing } from "./standing.ts";

/** Nobody could be waited for, keeping both settles it, or it is the other side that has to rebase. */
export function isOnlyANotice({ other, onlyAdds, stacked }: Finding): boolean {
  return onlyAdds || stacked || (other?.presence === "offline" && other.state !== "merged");
}

function pairOf({ path, other }: Finding): string {
  return JSON.stringify([path, other?.checkout, other?.source, other?.diff.blob]);
}

/** Differs when there is another way on: after each move of the target, a fetch, a commit or a push. */
function stageOf(finding: Finding, { incoming, tip }: Standing): string {
  const { path, other, certain, commit } = finding;
  const version = other ? other.commit?.id : (incoming.get(path) ?? tip);
  return JSON.stringify([pairOf(finding), version, certain, !!commit, other?.marks]);
}

function passagesOf(finding: Finding): string[] {
  const ids = finding.passages.map(({ base, theirs }) => hashOf([base, theirs]));
  return (ids.length > 0 ? ids : [""]).map((id) => `${pairOf(finding)} ${id}`);
}

/** What one session has been told of, so that it is stopped once and hears of each passage once. */
export class Warnings {
  readonly #stopped = new Set<string>();
  readonly #heard = new Set<string>();
  readonly #accepted = new Set<string>();

  /** The findings to hold an edit back for. Only the first is shown in full. */
  stops(findings: Finding[], standing: Standing): Finding[] {
    const here = `${standing.tip} ${standing.heads}`;
    const fresh = findings.filter((finding) => {
      const stage = stageOf(finding, standing);
      const isKnown = this.#stopped.has(stage) || this.#stopped.has(`${stage} ${here}`);
      return !isKnown && !isOnlyANotice(finding) && !this.#accepted.has(pairOf(finding));
    });
    for (const [at, finding] of fresh.entries()) {
      // Repeating the edit passes them all. After another way on, the rest are shown in their turn.
      this.#stopped.add(`${stageOf(finding, standing)}${at === 0 ? "" : ` ${here}`}`);
    }
    this.unheard(fresh);
    return fresh;
  }

  /** The findings with a passage that the session has yet to hear of. It now has. */
  unheard(findings: Finding[]): Finding[] {
    return findings.filter(
      (finding) =>
        finding.certain && passagesOf(finding).filter((id) => this.#isNew(id)).length > 0,
    );
  }

  unheardNumbers(numbers: SharedNumber[]): SharedNumber[] {
    return numbers.filter(({ path, other }) => this.#isNew(`${path}\0${other}`));
  }

  /** The session never got to read of these. */
  forget(findings: Finding[], numbers: SharedNumber[]): void {
    for (const id of findings.flatMap(passagesOf)) this.#heard.delete(id);
    for (const { path, other } of numbers) this.#heard.delete(`${path}\0${other}`);
  }

  /** The session has made an edit in spite of these. Gives the changes whose authors have yet to be told. */
  wentAhead(findings: Finding[]): NonNullable<Update["went_ahead"]> {
    return findings.flatMap((finding) => {
      const { other, certain, stacked, onlyAdds } = finding;
      if (!other || !certain || onlyAdds || this.#accepted.has(pairOf(finding))) return [];
      this.#accepted.add(pairOf(finding));
      return { checkout: other.checkout, source: other.source, path: other.path, stacked };
    });
  }

  #isNew(id: string): boolean {
    return !this.#heard.has(id) && !!this.#heard.add(id);
  }
}
