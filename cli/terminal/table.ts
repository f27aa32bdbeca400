import stringWidth from "string-width";
import { safeLine } from "./print.ts";

export type Columns<Row> = Record<string, (row: Row) => string | number>;

/** Aligned columns under their headings. The last is not padded, so it is the one for long text. */
export function table<Row>(rows: readonly Row[], columns: Columns<Row>): string {
  const cells = Object.entries(columns).map(([heading, cell], index, all) => {
    const texts = [heading, ...rows.map((row) => safeLine(String(cell(row))))];
    if (index === all.length - 1) return texts;
    const widths = texts.map((text) => stringWidth(text));
    const widest = widths.reduce((a, b) => Math.max(a, b));
    return texts.map((text, line) => text + " ".repeat(widest - (widths[line] ?? 0)));
  });
  return Array.from({ length: rows.length + 1 }, (_, line) =>
    cells
      .map((column) => column[line])
      .join("  ")
      .trimEnd(),
  ).join("\n");
}
