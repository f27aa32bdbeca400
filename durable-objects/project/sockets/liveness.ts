import { PING_SECONDS } from "../../../contract/sockets.ts";

const SILENT_MS = 3.5 * PING_SECONDS * 1000;

/** Whether a socket has missed three pings, and so is on a lost network. */
export function isSilent(ctx: DurableObjectState, socket: WebSocket): boolean {
  const { openedAtMs }: { openedAtMs: number } = socket.deserializeAttachment();
  const pingedAtMs = Number(ctx.getWebSocketAutoResponseTimestamp(socket));
  return Date.now() - Math.max(openedAtMs, pingedAtMs) > SILENT_MS;
}

/** The runtime also lists sockets that are closing. */
export function openSockets(ctx: DurableObjectState, tag: string): WebSocket[] {
  return ctx.getWebSockets(tag).filter(({ readyState }) => readyState === WebSocket.OPEN);
}
