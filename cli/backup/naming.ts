// Which paths, names and remotes lead to a project is kept by the server's directory, and not in
// the project's log. So an export carries them in its manifest.
import type { Result } from "../../client/index.ts";
import { parseProjectKey } from "../../directory/project-key.ts";
import type { Client } from "../connection/client.ts";
import type { Manifest } from "./folder.ts";

type Naming = Pick<Manifest, "paths" | "names" | "remotes" | "first_commit" | "key_removed">;

export async function namingOf(mail: Client, status: Result<"project_status">): Promise<Naming> {
  const { aliases, first_commit } = await mail.call("list_project_aliases", {});
  const ofKind = (wanted: string): string[] =>
    aliases.filter(({ kind }) => kind === wanted).map(({ alias }) => alias);
  const canonical = (key: string): string => parseProjectKey(key).canonical;
  const live = new Set(
    [...aliases.map(({ alias }) => alias), status.git_remote ?? []].flat().map(canonical),
  );
  return {
    paths: status.paths.filter((path) => live.has(canonical(path))),
    names: ofKind("name"),
    remotes: ofKind("remote"),
    first_commit: first_commit ?? undefined,
    key_removed: live.has(canonical(status.human_key)) ? undefined : true,
  };
}

/** What the restored project is made under. A removed key may be another project's by now. */
export function keyOf({ key_removed, slug, human_key }: Manifest): string {
  return key_removed ? slug : human_key;
}

export async function restoreNaming(
  server: Client,
  manifest: Manifest,
  slug: string,
): Promise<void> {
  const { git_remote, paths, names = [], remotes = [], first_commit } = manifest;
  const key = keyOf(manifest);
  const isName = !/[\\/]/.test(key);
  const remote = git_remote ?? (isName ? undefined : key);
  if (remote !== undefined) {
    for (const human_key of new Set([key, ...names, ...paths])) {
      await server.call("ensure_project", { human_key, git_remote: remote });
    }
  }
  for (const each of [git_remote ?? [], remotes].flat()) {
    await server.call("join_checkout", { remote: each, remembered: slug, first_commit });
  }
}
