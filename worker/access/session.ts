import { z } from "zod";
import type { SessionHeader } from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import { label, plainName } from "../../contract/fields.ts";
import { handle } from "../../contract/sessions.ts";
import { SESSION_HEADER } from "../../contract/sockets.ts";

const header = z.object({ id: handle, agent: plainName, program: label, model: label }).partial();

/**
 * The session that a request says it comes from. It proves nothing: its names are only defaults,
 * and are checked against the key like any that a call gives.
 */
export function sessionIn(text: string | undefined): Partial<SessionHeader> | undefined {
  if (text === undefined) return undefined;
  try {
    return header.parse(JSON.parse(decodeURIComponent(text)));
  } catch {
    throw new MailError(
      "INVALID_ARGUMENT",
      `${SESSION_HEADER} must be URL-encoded JSON that names a session.`,
    );
  }
}
