import type { Page } from "../contract/fields.ts";
import { limits } from "../contract/limits.ts";

export interface Paging<Row, View> {
  limit: number;
  view(row: Row): View;
  /** An upper bound on the bytes that the row adds. */
  bytes(row: Row): number;
  /** The bytes that the rows may take, if that is less than the limit of every page. */
  room?: number | undefined;
  next(last: Row): Page<View>["next"];
  /** The cursor to give when no row follows, for a list that grows at the end being read. */
  resume?: Page<View>["next"];
}

/** The `limit` for a query, one more than the page holds so that `has_more` is exact. */
export function rowsToRead(limit: number): number {
  return Math.min(limit, limits.page_rows.max) + 1;
}

/** Reads rows until the page is full, by count or by bytes. A page holds at least one row. */
export function takePage<Row, View>(rows: Iterable<Row>, paging: Paging<Row, View>): Page<View> {
  const result: View[] = [];
  const most = rowsToRead(paging.limit) - 1;
  let room = paging.room ?? limits.page_bytes.max;
  let last: Row | undefined;
  for (const row of rows) {
    room -= paging.bytes(row);
    if (last !== undefined && (result.length === most || room < 0)) {
      return { result, has_more: true, next: paging.next(last) };
    }
    result.push(paging.view(row));
    last = row;
  }
  const next = paging.resume && last !== undefined ? paging.next(last) : paging.resume;
  return { result, has_more: false, next };
}

/** An upper bound for a row with these free texts: JSON takes up to six bytes a character. */
export function boundOf(...texts: string[]): number {
  return texts.reduce((bytes, text) => bytes + 6 * text.length, 1024);
}
