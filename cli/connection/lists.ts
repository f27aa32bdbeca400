import type { Arguments, OperationName, Row } from "../../client/index.ts";
import type { Page } from "../../contract/fields.ts";
import { limits } from "../../contract/limits.ts";
import { wholeNumber } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";
import { warn } from "../terminal/print.ts";
import type { Client } from "./client.ts";

export const LIMIT_FLAGS = {
  limit: { type: "string", short: "n", value: "N", default: "20", help: "The most to list" },
  all: { type: "boolean", help: "List every one" },
} as const;

export interface Listed<Item> {
  result: Item[];
  has_more: boolean;
  warnings?: string[];
}

export function limitOf(flags: { limit: string; all?: boolean | undefined }): number {
  return flags.all ? Infinity : wholeNumber("--limit", flags.limit);
}

/** Up to `most` rows of a list, through as many pages as that takes. */
export async function take<Name extends OperationName>(
  mail: Client,
  name: Name,
  args: Arguments<Name>,
  most = Infinity,
): Promise<Listed<Row<Name>>> {
  const result: Row<Name>[] = [];
  const limit = Math.min(most + 1, limits.page_rows.max);
  const warnings = new Set<string>();
  let page: (Page<Row<Name>> & { warnings?: string[] }) | undefined;
  do {
    page = (await mail.call(name, Object.assign({}, args, { limit }, page?.next))) as Page<
      Row<Name>
    >;
    result.push(...page.result);
    for (const warning of page.warnings ?? []) warnings.add(warning);
  } while (page.has_more && result.length <= most);
  return {
    result: result.slice(0, most),
    has_more: result.length > most,
    ...(warnings.size > 0 && { warnings: [...warnings] }),
  };
}

/** `none` is what to say of an empty list. */
export function showList<Item>(
  asJson: boolean | undefined,
  list: Listed<Item>,
  none: string,
  describe: (rows: Item[]) => string,
): void {
  show(asJson, list, () => (list.result.length > 0 ? describe(list.result) : none));
  if (list.has_more && !asJson) warn("There are more. Raise --limit, or pass --all.");
}
