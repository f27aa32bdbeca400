import type { ChangeNote } from "../../contract/changes.ts";
import type { Connection } from "../connection/connect.ts";

/**
 * The server tells a reservation of every change that its caller may lack. With git at hand, those
 * that the checkout has after all, by a squash or a cherry-pick, can be left out.
 */
export async function withLackedOnly<Answer extends { changes?: ChangeNote[] | undefined }>(
  { mail, checkout }: Pick<Connection, "mail" | "checkout">,
  answer: Answer,
): Promise<Answer> {
  if (!answer.changes || !checkout.gitDir) return answer;
  const { ChangeTracker } = await import("./tracker.ts");
  const tracker = new ChangeTracker(mail, checkout.path);
  const keyOf = ({ checkout, state, branch, path }: Omit<ChangeNote, "lines" | "commit">): string =>
    JSON.stringify([checkout, state, branch, path]);
  const paths = new Set(answer.changes.map(({ path }) => path));
  const lacked = new Set((await tracker.lacked([...paths])).map(keyOf));
  const changes = answer.changes.filter((note) => lacked.has(keyOf(note)));
  return { ...answer, changes: changes.length > 0 ? changes : undefined };
}
