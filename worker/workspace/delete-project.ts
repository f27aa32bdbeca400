import { boundOf, rowsToRead, takePage } from "../../common/page.ts";
import type * as contract from "../../contract/erasure.ts";
import { MailError } from "../../contract/errors.ts";
import type { InputOf, ResultOf } from "../../contract/operation.ts";
import { toTimestamp } from "../../contract/time.ts";
import {
  type Deletion,
  deletionBy,
  deletionsAfter,
  forgetProject,
} from "../../directory/deletions.ts";
import type { Connection } from "../access/connection.ts";
import { resolveProject } from "../project/resolve.ts";
import { withProject } from "../project/stub.ts";

function deletionView({
  slug,
  deletedAtMs,
  keyId,
}: Deletion): ResultOf<typeof contract.listDeletedProjects>["result"][number] {
  return { project: slug, deleted_ts: toTimestamp(deletedAtMs), key_id: keyId };
}

async function destroy(connection: Connection, key: string, seed: string): Promise<Deletion> {
  const { env, caller } = connection;
  const { project } = await resolveProject(connection, { key });
  // A pin or a loose match could make some other text mean this project.
  if (key.toLowerCase() !== project.slug) {
    throw new MailError(
      "INVALID_ARGUMENT",
      `To delete this project, name it by its slug, '${project.slug}'.`,
    );
  }
  // The object takes itself out of the directory, and its alarm finishes that if this call is cut off.
  const deleter = { keyId: caller.keyId, seed };
  await withProject(env, project, (stub) => stub.destroy({ ...project, deleter }));
  // Doing it here too clears this isolate's cache, and refuses the call while the directory is down.
  return forgetProject(env, project, deleter);
}

export async function deleteProject(
  connection: Connection,
  { project_key }: InputOf<typeof contract.deleteProject>,
  seed: string,
): Promise<ResultOf<typeof contract.deleteProject>> {
  // A retry must not delete a new project that has taken the slug since.
  const deletion =
    (await deletionBy(connection.env, seed)) ?? (await destroy(connection, project_key, seed));
  return {
    ...deletionView(deletion),
    warnings: ["Clones of the archive keep their copy. Delete them too."],
  };
}

export async function listDeletedProjects(
  { env, caller }: Connection,
  { limit, after_id = 0 }: InputOf<typeof contract.listDeletedProjects>,
): Promise<ResultOf<typeof contract.listDeletedProjects>> {
  // A key scoped to a project is revoked when that project is deleted, so it has none to see.
  const rows =
    caller.projectId === null
      ? await deletionsAfter(env, caller.workspace, after_id, rowsToRead(limit))
      : [];
  return takePage(rows, {
    limit,
    view: (deletion) => deletionView(deletion),
    bytes: () => boundOf(),
    next: ({ id }) => ({ after_id: id }),
  });
}
