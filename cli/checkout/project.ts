import { isRefusal } from "../../client/error.ts";
import type { Client } from "../connect.ts";
import { type Checkout, withOuters } from "./checkout.ts";

export interface Joining {
  /** The project that a flag or variable names. */
  named: string | undefined;
  create: boolean;
  signal?: AbortSignal | undefined;
}

export interface Joined {
  project: string;
  checkout: Checkout;
  doubt?: string | undefined;
}

/** Sending both makes the path an alias, so agents that give only the path land here too. */
export async function joinProject(
  server: Client,
  found: Checkout,
  { named, create, signal }: Joining,
): Promise<Joined> {
  const checkout = withOuters(found).at(-1) ?? found;
  const { path, remote } = checkout;
  // A look from some stray folder should not leave a project behind.
  if (named !== undefined || remote === undefined) return { project: named ?? path, checkout };
  try {
    if (!create) await server.call("project_status", { project_key: remote }, { signal });
    const naming = { human_key: path, git_remote: remote };
    return { project: (await server.call("ensure_project", naming, { signal })).slug, checkout };
  } catch (error) {
    if (!isRefusal(error, "FORBIDDEN")) throw error;
    // A key that only reads can't join a project, but it can name one.
    const { role, project } = await server.call("health_check", {}, { signal });
    if (role !== "read") throw error;
    return { project: project ?? remote, checkout };
  }
}

export function isCheckoutOf(server: Client, clone: Checkout, project: string): Promise<boolean> {
  return server.call("project_status", { project_key: clone.remote }).then(
    ({ slug }) => slug === project,
    () => false,
  );
}

/** The projects whose reservations bind a commit in the first of `levels`, and where their paths start. */
export async function projectsToGuard(
  server: Client,
  levels: Checkout[],
  named: string | undefined,
  signal: AbortSignal,
): Promise<{ projects: { project: string; top: string }[]; doubt: string | undefined }> {
  try {
    const [inner] = levels as [Checkout];
    const { project, checkout } = await joinProject(server, inner, {
      named,
      create: false,
      signal,
    });
    return { projects: [{ project, top: checkout.path }], doubt: undefined };
  } catch (error) {
    if (!isRefusal(error, "NOT_FOUND")) throw error;
    return { projects: [], doubt: undefined };
  }
}
