export const roles = ["read", "write", "admin"] as const;
export type Role = (typeof roles)[number];

/** The system's notices come from this name. Nobody may mail it or act as it. */
export const POSTMASTER = "postmaster";
/** The human's name. Anyone may mail it, and only an admin key may act as it. */
export const OVERSEER = "overseer";

export const ROOT_KEY_ID = "root";
export const DEFAULT_WORKSPACE = "default";

/**
 * A request may say who is behind it, which only ever narrows its key. A `model` has no admin
 * rights. A `session` is a command that a coding agent runs: it keeps the key's role, so that it can
 * make a backup when asked to. Neither may act as the overseer.
 */
export const CALLER_HEADER = "x-agent-mail-caller";
export const callerKinds = ["model", "session"] as const;
export type CallerKind = (typeof callerKinds)[number];

/** What a connection's key allows. */
export interface Caller {
  keyId: string;
  workspace: string;
  role: Role;
  /** The one project that the key reaches, if it is scoped to one. */
  projectId: number | null;
  /** The one agent that the key acts as, if it is bound to one. */
  agent: string | null;
  /** The key is that agent's own. A shared key that its user has narrowed to one agent is not. */
  verified: boolean;
  /** Who the request said is behind it. */
  kind?: CallerKind;
}

export function hasRole(caller: Caller, least: Role): boolean {
  return roles.indexOf(caller.role) >= roles.indexOf(least);
}

/** Agent names are compared in this form. */
export function nameKey(name: string): string {
  return name.toLowerCase();
}

/** The sender and admins see every bcc name. A bcc recipient sees its own. */
export function visibleBcc(
  bcc: string[],
  sender: string,
  viewer: { admin: boolean; name: string | undefined },
): string[] {
  const me = viewer.name === undefined ? undefined : nameKey(viewer.name);
  return viewer.admin || me === nameKey(sender) ? bcc : bcc.filter((name) => nameKey(name) === me);
}
