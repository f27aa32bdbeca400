import { and, eq } from "drizzle-orm";
import { nameKey } from "../../../contract/access.ts";
import { splitAddress } from "../../../contract/address.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import type { Tx } from "../core/tx.ts";
import { db, everyColumnOf, param, statement } from "../core/untyped.ts";
import type { Note } from "./protocol.ts";
import { bounces, outbox } from "./schema.ts";

const insert = statement(db.insert(outbox).values(everyColumnOf(outbox)));
const waiting = statement(
  db
    .select({ id: outbox.id })
    .from(outbox)
    .where(and(eq(outbox.messageId, param("messageId")), eq(outbox.slug, param("slug"))))
    .limit(1),
);
const bounceOf = statement(
  db
    .select()
    .from(bounces)
    .where(
      and(eq(bounces.messageId, param("messageId")), eq(bounces.addressKey, param("addressKey"))),
    ),
);
const insertBounce = statement(
  db.insert(bounces).values(everyColumnOf(bounces)).onConflictDoNothing(),
);

function queue(
  tx: Tx,
  project: ProjectRecord,
  entry: { messageId: number } | { note: string },
): void {
  const { id: projectId, slug } = project;
  insert.run(tx, { projectId, slug, project: JSON.stringify(project), ...entry });
  tx.changed.push(`outbox:${projectId}`);
}

export function queueMessage(tx: Tx, project: ProjectRecord, messageId: number): void {
  queue(tx, project, { messageId });
}

export function queueNote(tx: Tx, project: ProjectRecord, note: Note): void {
  queue(tx, project, { note: JSON.stringify(note) });
}

export function saveBounce(tx: Tx, messageId: number, address: string, error: string): void {
  insertBounce.run(tx, { messageId, addressKey: nameKey(address), error });
}

/** How far a message has got towards an agent of another project, which keeps its own read state. */
export function foreignState(
  tx: Tx,
  messageId: number,
  address: string,
): { state: "queued" | "sent" | "bounced"; error?: string } {
  const bounce = bounceOf.get(tx, { messageId, addressKey: nameKey(address) });
  if (bounce) return { state: "bounced", error: bounce.error };
  return {
    state: waiting.get(tx, { messageId, slug: splitAddress(address).project }) ? "queued" : "sent",
  };
}
