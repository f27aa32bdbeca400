import { type Caller, hasRole, nameKey, OVERSEER, POSTMASTER } from "../../contract/access.ts";
import { MailError, quoted } from "../../contract/errors.ts";
import type { Operation } from "../../contract/operation.ts";
import { firstOffLimits, type Reach } from "../../directory/keys.ts";
import type { Connection } from "./connection.ts";

export function forbidden(message: string): MailError {
  return new MailError("FORBIDDEN", message);
}

export function authorizeRole(caller: Caller, { name, role }: Operation): void {
  if (hasRole(caller, role)) return;
  if (role === "admin" && caller.kind === "model") {
    throw forbidden(
      `${name} is for admins, and a model's connection never is one. Ask the person.`,
    );
  }
  throw forbidden(`${name} needs a key with the ${role} role, and this one has ${caller.role}.`);
}

/** The checks that need no project, and so come before one is made. */
export function authorizeName(caller: Caller, name: string): void {
  const key = nameKey(name);
  if (key === POSTMASTER) throw forbidden("'postmaster' is reserved for the system's notices.");
  if (key === OVERSEER && caller.kind !== undefined) {
    throw forbidden("'overseer' is the human, and a coding agent's session may not act as it.");
  }
  if (key === OVERSEER && !hasRole(caller, "admin")) {
    throw forbidden("'overseer' is the human, and only an admin key may act as it.");
  }
  if (caller.agent !== null && key !== nameKey(caller.agent)) {
    throw forbidden(`This key acts only as '${caller.agent}', not as ${quoted(name)}.`);
  }
}

/** While an agent has a key of its own, a shared key can't act as it. */
export async function authorizeActors(
  { env, caller }: Connection,
  project: Reach,
  names: readonly string[],
): Promise<void> {
  const taken = await firstOffLimits(env, caller, project, names);
  if (taken === undefined) return;
  throw forbidden(`${quoted(taken)} has a key of its own. Use that key, or another name.`);
}
