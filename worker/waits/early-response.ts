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

/**
 * Gives `produce`'s JSON response as it is, unless a probe has started the response already.
 * Cloudflare tells a Worker when its caller leaves, so there nothing probes, and the status is real.
 */
export function respondEarlyIfNeeded(
  { env, heartbeats }: { env: Env; heartbeats: boolean },
  produce: (response?: EarlyResponse) => Promise<Response>,
): Promise<Response> {
  if (env.LOCAL_NETWORK === undefined) return produce();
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

  /** Status 200 has gone out, so only a broken transfer can still tell `curl -f` of a refusal. */
  function cutOff(): void {
    body?.error(new Error("A wait was refused after its response had started."));
  }

  produce({ heartbeats, probe }).then(
    async (response) => {
      if (!body) resolve(response);
      else if (response.ok) write(await response.bytes(), true);
      else cutOff();
    },
    (error: unknown) => (body ? cutOff() : reject(error)),
  );
  return promise;
}
