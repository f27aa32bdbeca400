import type { ChangeNote } from "../../contract/changes.ts";
import { checkoutId } from "../checkout/id.ts";
import type { Connection } from "../connection/connect.ts";
import { git } from "../system/git.ts";

/**
 * The server tells a reservation of every change that its caller may lack. With git at hand, the
 * checkout's own and those in commits that it contains can be left out.
 */
export async function withLackedOnly<Answer extends { changes?: ChangeNote[] | undefined }>(
  { checkout }: Pick<Connection, "checkout">,
  answer: Answer,
): Promise<Answer> {
  if (!answer.changes || !checkout.gitDir) return answer;
  // Git names a commit that it has, and then a "^" and the name again if HEAD contains it.
  const contains = async (id: string): Promise<boolean> =>
    (await git(checkout.path, ["rev-parse", "--revs-only", `HEAD...${id}^{commit}`])).includes(
      `^${id}`,
    );
  const changes: ChangeNote[] = [];
  for (const note of answer.changes) {
    const isOwn = note.checkout === checkoutId(checkout.path);
    if (!isOwn && !(note.commit && (await contains(note.commit)))) changes.push(note);
  }
  return { ...answer, changes: changes.length > 0 ? changes : undefined };
}
