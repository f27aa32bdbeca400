import { errorCodes } from "../contract/errors.ts";
import { limits } from "../contract/limits.ts";
import type { Operation } from "../contract/operation.ts";
import { operationGroups } from "../contract/operations.ts";
import { argumentRows, resultOutline } from "../contract/reference.ts";

const LISTING: Record<Operation["listed"], string> = {
  core: "listed by default",
  all: "listed with `?tools=all`",
  never: "REST only",
};

function table(headings: string[], rows: (string | number)[][]): string {
  const lines = [headings, headings.map(() => "---"), ...rows];
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function entry(operation: Operation): string[] {
  const { name, description, route, routeForOne, role, listed } = operation;
  const routes = [route, routeForOne].flatMap((each) => (each ? `\`${each.join(" ")}\`` : []));
  const rows = argumentRows(operation).map((row) => [
    `\`${row.name}\``,
    row.type,
    row.presence,
    [row.bounds, row.description].filter(Boolean).join(". "),
  ]);
  return [
    `### ${name}`,
    description,
    `${routes.join(" or ")}, ${role} role, ${LISTING[listed]}.`,
    ...(rows.length > 0 ? [table(["Argument", "Type", "Presence", "Notes"], rows)] : []),
    `Returns \`${resultOutline(operation)}\``,
  ];
}

export function toolReference(): string {
  const blocks = [
    "# Tool reference",
    "`npm run generate` writes this page from `contract/`. [Calling the server](calling.md) has the rules that all calls share. In a result, `?` marks a field that is left out when it does not apply.",
    "A default list also has `call_tool`, which [describes and calls the tools that it leaves out](calling.md#mcp). A coding session's list is shorter still.",
    ...Object.entries(operationGroups).flatMap(([heading, group]) => [
      `## ${heading}`,
      ...group.filter(({ internal }) => !internal).flatMap(entry),
    ]),
    "## Limits",
    "Input past a limit gets `LIMIT_EXCEEDED`, which names it. A page stops at its limits and sets `has_more`.",
    table(
      ["Name", "Most", "Of"],
      Object.entries(limits).map(([name, { max, of }]) => [
        `\`${name}\``,
        max.toLocaleString("en-US"),
        of,
      ]),
    ),
    "## Error codes",
    table(
      ["Code", "HTTP status", "Retryable"],
      Object.entries(errorCodes).map(([code, { status, retryable }]) => [
        `\`${code}\``,
        status,
        retryable ? "yes" : "no",
      ]),
    ),
  ];
  return `${blocks.join("\n\n")}\n`;
}
