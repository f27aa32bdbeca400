import type { Context } from "hono";
import { noteRequest } from "../../common/log.ts";
import { CALLER_HEADER, type Caller, callerKinds } from "../../contract/access.ts";
import type { Fit, SessionHeader } from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import { SESSION_HEADER } from "../../contract/sockets.ts";
import { callerOfToken } from "../../directory/keys.ts";
import { callerOfAccessToken, isAccessToken } from "../oauth/access-token.ts";
import { publicAddress } from "../oauth/address.ts";
import { checkToken } from "./bad-tokens.ts";
import { countRequest } from "./rate-limit.ts";
import { sessionIn } from "./session.ts";

export type HonoEnv = { Bindings: Env };

/** Who is calling, and the project that the request's header or address pins. */
export interface Connection {
  env: Env;
  caller: Caller;
  pin: string | undefined;
  /** Set on a connection that a session's bridge or command makes. Empty until it has a name. */
  session?: Partial<SessionHeader> | undefined;
  url: string;
  /** Set for a call whose answer a model will read. */
  fit?: Fit | undefined;
  /** Aborted when the caller goes away. */
  signal: AbortSignal;
}

const PIN_HEADER = "X-Agent-Mail-Project";

export function requireConfigured(env: Env): void {
  if (env.AGENT_MAIL_TOKEN) return;
  throw new MailError(
    "NOT_CONFIGURED",
    "The server has no root token, so it is closed. Set the secret AGENT_MAIL_TOKEN.",
  );
}

function unauthenticated(problem: string): MailError {
  return new MailError("UNAUTHENTICATED", `${problem} Send 'Authorization: Bearer <key>'.`);
}

function narrowed(caller: Caller, said: string | undefined): Caller {
  if (said === undefined) return caller;
  const kind = callerKinds.find((each) => each === said);
  // Ignoring a mistyped word would leave a model with admin rights.
  if (!kind) throw new MailError("INVALID_ARGUMENT", "caller must be 'model' or 'session'.");
  const role = kind === "model" && caller.role === "admin" ? "write" : caller.role;
  return { ...caller, role, kind };
}

/** `offered` is a token that came some other way than as a bearer, as from git or a browser. */
export async function connect(
  { env, req }: Context<HonoEnv>,
  offered?: string,
): Promise<Connection> {
  requireConfigured(env);
  const token = /^bearer +(\S.*)$/i.exec(req.header("authorization") ?? "")?.[1] ?? offered;
  if (token === undefined) throw unauthenticated("No key was sent.");
  const isOAuth = isAccessToken(token);
  const caller = await checkToken({ env, req }, token, () =>
    isOAuth ? callerOfAccessToken(env, req, token) : callerOfToken(env, token),
  );
  if (!caller) {
    throw unauthenticated(
      isOAuth ? "The OAuth token is expired or revoked." : "The key is unknown or revoked.",
    );
  }
  noteRequest("key_id", caller.keyId);
  countRequest(env, caller.keyId);
  const pin = req.header(PIN_HEADER) || req.query("project") || undefined;
  const kind = req.header(CALLER_HEADER) ?? req.query("caller");
  const session = sessionIn(req.header(SESSION_HEADER));
  return {
    env,
    caller: narrowed(caller, kind),
    pin,
    session,
    url: publicAddress(req),
    signal: req.raw.signal,
  };
}
