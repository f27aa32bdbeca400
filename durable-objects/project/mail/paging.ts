import { type Paging, takePage } from "../../../common/page.ts";
import type { Page } from "../../../contract/fields.ts";
import { ANSWER_ROWS_BYTES } from "../../../contract/limits.ts";
import type { Message } from "../../../contract/mail.ts";
import { briefBytesOf } from "../../../contract/mail-brief.ts";
import type { CallTx } from "../core/tx.ts";
import { bytesOf, type MessageHead } from "./messages.ts";

interface MailPaging<Row, View> extends Pick<Paging<Row, View>, "limit" | "view" | "resume"> {
  bytes?(row: Row): number;
  next(last: { id: number }): Record<string, number>;
}

/** For a model, the page ends where its answer is full, so that no body is read in vain. */
export function takeMail<Row extends MessageHead, View extends Message>(
  { fit }: CallTx,
  rows: Iterable<Row>,
  paging: MailPaging<Row, View>,
): Page<View> {
  if (fit !== "brief") {
    return takePage(rows, { bytes: bytesOf, ...paging, room: fit && ANSWER_ROWS_BYTES });
  }
  return takePage<View, View>(Iterator.from(rows).map(paging.view), {
    ...paging,
    view: (message) => message,
    bytes: briefBytesOf,
    room: ANSWER_ROWS_BYTES,
  });
}
