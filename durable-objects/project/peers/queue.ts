import { and, eq } from "drizzle-orm";
import { nameKey } from "../../../contract/access.ts";
import { splitAddress } from "../../../contract/address.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import { everyColumnOf, insertInto, type NewRow, selectBy } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import type { Note } from "./protocol.ts";
import { bounces, outbox } from "./schema.ts";

/** In place of a project's id, while an entry has only its slug. */
export const BY_SLUG = 0;

const insert = insertInto(outbox);
const waiting = statement((p: Params<{ messageId: number; slug: string | null }>) =>
  db
    .select({ id: outbox.id })
    .from(outbox)
    .where(and(eq(outbox.messageId, p.messageId), eq(outbox.slug, p.slug)))
    .limit(1),
);
const bounceOf = selectBy(bounces, "messageId", "addressKey");
const insertBounce = statement((p: Params<NewRow<typeof bounces>>) =>
  db.insert(bounces).values(everyColumnOf(bounces, p)).onConflictDoNothing(),
);

function queue(
  tx: Tx,
  project: Pick<ProjectRecord, "id" | "slug">,
  entry: { messageId: number } | { note: string },
): void {
  const { id: projectId, slug } = project;
  insert.run(tx, {
    id: null,
    projectId,
    slug,
    project: JSON.stringify(project),
    messageId: null,
    note: null,
    ...entry,
  });
  tx.changed.push(`outbox:${projectId}`);
}

export function queueMessage(tx: Tx, project: ProjectRecord, messageId: number): void {
  queue(tx, project, { messageId });
}

/** The outbox asks the directory which project has the slug. */
export function queueBySlug(tx: Tx, slug: string, messageId: number): void {
  queue(tx, { id: BY_SLUG, slug }, { messageId });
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
  const slug = splitAddress(address).project ?? null;
  return { state: waiting.get(tx, { messageId, slug }) ? "queued" : "sent" };
}
