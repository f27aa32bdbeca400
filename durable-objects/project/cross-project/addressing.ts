import { eq } from "drizzle-orm";
import { splitAddress } from "../../../contract/address.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import { projectsNamedBy } from "../../../directory/projects.ts";
import { deleteBy } from "../core/queries.ts";
import { db, statement } from "../core/statement.ts";
import type { Store } from "../core/store.ts";
import type { Tx } from "../core/tx.ts";
import { addressesOf, findHead } from "../mail/messages.ts";
import { BY_SLUG, queueMessage } from "../peers/queue.ts";
import { outbox } from "../peers/schema.ts";
import { takeBounce } from "./receive.ts";

// Delayed mail names another project by its slug alone. By the time that it is due, either project
// may have been restored, here or on another server, with a new id and a new object.

/** Projects are restored one after another, so a missing one may be about to come back. */
const MISSING_MS = 3600_000;
const ENTRIES_PER_BATCH = 1000;
/** Each costs one of the 50 D1 queries that the free plan allows an alarm. */
const SLUGS_PER_BATCH = 10;

const unaddressed = statement(() =>
  db
    .select()
    .from(outbox)
    .where(eq(outbox.projectId, BY_SLUG))
    .orderBy(outbox.id)
    .limit(ENTRIES_PER_BATCH),
);
const remove = deleteBy(outbox, "id");

/** Tells the sender that a message will reach nobody in the project with this slug. */
export function bounceAll(tx: Tx, slug: string, messageId: number): void {
  for (const address of Object.values(addressesOf(tx, messageId)).flat()) {
    if (splitAddress(address).project === slug)
      takeBounce(tx, messageId, address, "Its project was deleted.");
  }
}

async function findPeer(
  env: Env,
  own: ProjectRecord,
  slug: string,
): Promise<ProjectRecord | undefined> {
  const named = await projectsNamedBy(env, own.workspace, {
    kind: "name",
    text: slug,
    canonical: slug,
  });
  return named.find((project) => project.slug === slug && project.id !== own.id);
}

/**
 * Moves a batch of mail that has only a slug into its project's part of the outbox. Gives the id up
 * to which none is left, and throws if the oldest must go on waiting.
 */
export async function addressBySlug(store: Store, env: Env, afterId: number): Promise<number> {
  const entries = unaddressed.all(store);
  const slugs = [...new Set(entries.map(({ slug }) => slug))].slice(0, SLUGS_PER_BATCH);
  const peers = new Map<string, ProjectRecord | undefined>();
  for (const slug of slugs) peers.set(slug, await findPeer(env, store.project, slug));

  const [waiting] = store.write((tx) => {
    const left: typeof entries = [];
    for (const entry of entries) {
      const message = findHead(tx, entry.messageId ?? 0);
      const peer = peers.get(entry.slug);
      const isOverdue = !message || message.createdAtUs / 1000 + MISSING_MS <= tx.nowMs;
      if (!peer && !(peers.has(entry.slug) && isOverdue)) {
        left.push(entry);
        continue;
      }
      remove.run(tx, entry);
      if (message && peer) queueMessage(tx, peer, message.id);
      else if (message) bounceAll(tx, entry.slug, message.id);
    }
    // Later entries may have left, so the follower must learn which is now the last.
    tx.changed.push(`outbox:${BY_SLUG}`);
    return left;
  });
  if (waiting && waiting === entries[0]) throw new Error(`Project '${waiting.slug}' is missing.`);
  return waiting ? waiting.id - 1 : (entries.at(-1)?.id ?? afterId);
}
