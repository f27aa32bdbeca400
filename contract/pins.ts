import { z } from "zod";
import { rows } from "./brief.ts";
import { asAgent, id, maybeAsAgent, pageOf, pageSize, timestamp } from "./fields.ts";
import { message } from "./mail.ts";
import { heading } from "./mail-brief.ts";
import { defineOperation } from "./operation.ts";

export const pinMessage = defineOperation({
  name: "pin_message",
  description: "Make a message a standing decision. pinned: false withdraws it.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/messages/{message_id}/pin"],
  actor: "agent_name",
  input: { ...asAgent, message_id: id, pinned: z.boolean().default(true) },
  output: z.object({ message_id: id, pinned: z.boolean() }),
  brief: ({ message_id, pinned }) => `${pinned ? "Pinned" : "Unpinned"} #${message_id}.`,
});

export const listPins = defineOperation({
  name: "list_pins",
  description: "List the pinned decisions without bodies, the last pinned first.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/pins"],
  actor: "agent_name",
  input: { ...maybeAsAgent, limit: pageSize(50), cursor: id.optional() },
  output: pageOf(message.extend({ pinned_by: z.string(), pinned_ts: timestamp })),
  brief: (page, { nowMs }) =>
    rows(page, "Nothing is pinned.", (row) =>
      heading(row, nowMs, row.pinned_by !== row.from && `pinned by ${row.pinned_by}`),
    ),
});
