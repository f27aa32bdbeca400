import { Conversations } from "../sidecar/conversations.ts";
import type { Kind, Replies, Request, Requests } from "../sidecar/link.ts";

/**
 * Does the sidecar's work inside the bridge, where a sandbox allows no socket. The tools then work
 * under a name of their own, but hooks that are commands can't reach it.
 */
export function ownSidecar(clientPid: number) {
  const conversations = new Conversations(clientPid);
  const left = new AbortController();
  const peer = { left: left.signal };
  return {
    closed: false,
    ask: <Asked extends Kind>(kind: Asked, request: Requests[Asked]) =>
      conversations.answer({ id: 0, kind, ...request } as Request, peer) as Promise<Replies[Asked]>,
    close: () => void conversations.endAll().finally(() => process.exit(0)),
  };
}
