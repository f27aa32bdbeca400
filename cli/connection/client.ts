import { AgentMail, AgentMailError } from "../../client/index.ts";
import type { Dialer } from "../../client/socket.ts";
import { CALLER_HEADER, type CallerKind } from "../../contract/access.ts";
import type { SessionHeader } from "../../contract/call.ts";
import { SESSION_HEADER } from "../../contract/sockets.ts";
import { type HttpAnswer, httpFetch, openSocket } from "./http.ts";
import type { Settings } from "./settings.ts";

export type Client = AgentMail<HttpAnswer>;

type Access = Pick<Settings, "url" | "token" | "sessionId"> & { caller?: CallerKind | undefined };

/** The headers of every request and socket. */
export function headersFor({ token, caller, sessionId: id }: Access): Record<string, string> {
  return {
    authorization: `Bearer ${token}`,
    ...(caller && { [CALLER_HEADER]: caller }),
    ...(id && sessionHeader({ id })),
  };
}

export function sessionHeader(session: Partial<SessionHeader>): Record<string, string> {
  return { [SESSION_HEADER]: encodeURIComponent(JSON.stringify(session)) };
}

export function dialerFor(access: Access): Dialer {
  const headers = headersFor(access);
  return {
    token: access.token,
    openSocket: (url, protocols) => openSocket(url, { protocols, headers }),
  };
}

/** A `catch` handler that gives undefined for these refusals, and throws anything else. */
export function expecting(...codes: AgentMailError["code"][]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof AgentMailError && codes.includes(error.code))) throw error;
  };
}

/** A client that is tied to no project. */
export function clientFor(
  access: Access,
  retries = 2,
  onRetry?: ((error: AgentMailError) => void) | undefined,
): Client {
  const headers = headersFor(access);
  return new AgentMail({
    url: access.url,
    ...dialerFor(access),
    retries,
    onRetry,
    fetch: (address, init) =>
      httpFetch(address, { ...init, headers: { ...init.headers, ...headers } }),
  });
}
