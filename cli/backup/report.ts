import { count } from "../../contract/brief.ts";
import { show } from "../terminal/output.ts";
import type { Contents } from "./folder.ts";

export function report(
  asJson: boolean | undefined,
  did: "Exported" | "Restored",
  folder: string,
  { slug, lastSeq, messages, attachments }: Contents & { slug: string },
): void {
  const result = {
    project: slug,
    folder,
    events: lastSeq,
    messages,
    attachments: attachments.size,
  };
  const counts = `${count(messages, "message")}, ${count(attachments.size, "attachment")} and ${count(lastSeq, "event")}`;
  show(
    asJson,
    result,
    () => `${did} ${slug} ${did === "Exported" ? "to" : "from"} ${folder}: ${counts}.`,
  );
}
