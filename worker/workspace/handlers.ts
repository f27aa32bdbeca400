import { boundOf, rowsToRead, takePage } from "../../common/page.ts";
import type { InputOf, ResultOf } from "../../contract/operation.ts";
import type { WorkspaceOperation } from "../../contract/operations.ts";
import { projectView } from "../../contract/projects.ts";
import { toTimestamp } from "../../contract/time.ts";
import { VERSION } from "../../contract/version.ts";
import { projectById, projectsInReach } from "../../directory/projects.ts";
import type { Connection } from "../access/connection.ts";
import { findCheckout, listProjectAliases } from "../project/checkouts.ts";
import { deleteProject, listDeletedProjects } from "./delete-project.ts";
import { installGuard, uninstallGuard } from "./guard.ts";
import { createKey, listKeys, revokeKey } from "./keys.ts";
import { searchWorkspace } from "./search.ts";

type Handlers = {
  [Op in WorkspaceOperation as Op["name"]]: (
    connection: Connection,
    input: InputOf<Op>,
    seed: string,
  ) => Promise<ResultOf<Op>>;
};

/** The operations that the Worker answers itself, and that have no rule in a project's object. */
export const workspaceHandlers: Handlers = {
  async health_check({ env, caller, url }) {
    const { hostname, port, protocol } = new URL(url);
    const { workspace, role, agent, projectId } = caller;
    const project = projectId === null ? undefined : await projectById(env, projectId);
    return {
      status: "ok",
      version: VERSION,
      now_ts: toTimestamp(Date.now()),
      environment: "production",
      http_host: hostname,
      http_port: Number(port || (protocol === "https:" ? 443 : 80)),
      workspace,
      role,
      project: project?.slug ?? null,
      agent,
    };
  },

  async list_projects({ env, caller }, { limit, after_id = 0 }) {
    return takePage(await projectsInReach(env, caller, after_id, rowsToRead(limit)), {
      limit,
      view: projectView,
      bytes: ({ humanKey }) => boundOf(humanKey),
      next: ({ id }) => ({ after_id: id }),
    });
  },

  find_checkout: findCheckout,
  list_project_aliases: listProjectAliases,
  delete_project: deleteProject,
  list_deleted_projects: listDeletedProjects,
  search_workspace: searchWorkspace,
  install_precommit_guard: installGuard,
  uninstall_precommit_guard: uninstallGuard,
  create_key: createKey,
  list_keys: listKeys,
  revoke_key: revokeKey,
};
