import { didYouMean, nearNames } from "../../../common/suggest.ts";
import { quoted } from "../../../contract/errors.ts";
import { isPlainName } from "../../../contract/fields.ts";
import { FILTER_NAME } from "../../../history/filters.ts";
import { findAgent, knownNames } from "../agents/records.ts";
import type { Tx } from "../core/tx.ts";

const FILTER = new RegExp(String.raw`(?<=^|[\s(])(${FILTER_NAME})@?([^\s()]*)`, "gi");
const PHRASE = /(?<!:)"[^"]*"/g;

/** Why a search may have found nothing, since a mistyped filter looks just like absent mail. */
export function hintFor(tx: Tx, query: string): string | undefined {
  for (const [, filter = "", value = ""] of query.replace(PHRASE, " ").matchAll(FILTER)) {
    if (value === "") return `${filter} is a filter only if its value follows with no space.`;
    if (/^(from|to):/i.test(filter) && isPlainName(value) && !findAgent(tx, value)) {
      return `No agent is called ${quoted(value)}.${didYouMean(nearNames(value, knownNames(tx)))}`;
    }
  }
  return undefined;
}
