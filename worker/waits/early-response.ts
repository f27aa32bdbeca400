import { toErrorBody } from "../../common/failure.ts";

/** Two pauses, so that the reset which a write to a closed connection draws is seen in between. */
const PAUSES_MS = [3, 3];

/**
 * Lets a wait find out whether its caller is still there. A local workerd notices a closed
 * connection only when it writes to it, and JSON may start with any amount of white space.
 */
export interface EarlyResponse {
  /** The status is 200 whatever happens, so probing may start before the outcome is known. */
  heartbeats: boolean;
  /** Commits to status 200 and writes a space. If the caller has gone, its signal then aborts. */
  probe(): Promise<void>;
}

/** Gives `produce`'s JSON response as it is, unless a probe has started the response already. */
export function respondEarlyIfNeeded(
  { heartbeats }: { heartbeats: boolean },
  produce: (response: EarlyResponse) => Promise<Response>,
): Promise<Response> {
  const { promise, resolve, reject } = Promise.withResolvers<Response>();
  let body: ReadableStreamDefaultController<Uint8Array> | undefined;

  async function probe(): Promise<void> {
    if (!body) {
      const stream = new ReadableStream<Uint8Array>({
        start(controller) {
          body = controller;
        },
      });
      // Compression would hold the spaces back.
      const headers = { "content-type": "application/json", "content-encoding": "identity" };
      resolve(new Response(stream, { headers }));
    }
    write(Buffer.from(" "));
    for (const pauseMs of PAUSES_MS) await scheduler.wait(pauseMs);
  }

  function write(bytes: Uint8Array, last = false): void {
    try {
      body?.enqueue(bytes);
      if (last) body?.close();
    } catch {
      // The caller has cancelled the stream, and the wait learns that from its signal.
    }
  }

  produce({ heartbeats, probe }).then(
    async (response) => (body ? write(await response.bytes(), true) : resolve(response)),
    (error: unknown) =>
      body
        ? write(Buffer.from(JSON.stringify({ error: toErrorBody(error) })), true)
        : reject(error),
  );
  return promise;
}
