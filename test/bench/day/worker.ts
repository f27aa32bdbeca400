// The product with one project, on a clock that the benchmark moves, and with a meter.
import { DurableObject } from "cloudflare:workers";
import product, { Project as Real } from "../../../worker/index.ts";
import { startMeter } from "../../support/meter.ts";

const HIBERNATES_AFTER_MS = 10_000;

let nowMs = 0;
let alarmAtMs: number | null = null;
let meter: ReturnType<typeof startMeter> | undefined;
let objectId: DurableObjectId | undefined;
const counts = { workerRequests: 0, inMemoryMs: 0 };

Date.now = () => nowMs;

/** Stands where the runtime does: it hibernates the real object, and answers for its alarm and pings. */
export class Project extends DurableObject<Env> {
  #real: Promise<Real> | undefined;
  #sleepsAtMs = 0;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    objectId = ctx.id;
    ctx.getWebSocketAutoResponseTimestamp = () => new Date(nowMs);
    if (meter) return;
    Object.assign(Object.getPrototypeOf(ctx.storage), {
      getAlarm: async () => alarmAtMs,
      async setAlarm(atMs: number) {
        alarmAtMs = atMs;
      },
    });
    meter = startMeter(env, ctx.storage);
  }

  #wake(): Promise<Real> {
    if (!this.#real || nowMs >= this.#sleepsAtMs) {
      let loaded: Promise<unknown> = Promise.resolve();
      this.ctx.blockConcurrencyWhile = (load) => (loaded = load());
      const real = new Real(this.ctx, this.env);
      this.#real = loaded.then(() => real);
    }
    counts.inMemoryMs += nowMs + HIBERNATES_AFTER_MS - Math.max(nowMs, this.#sleepsAtMs);
    this.#sleepsAtMs = nowMs + HIBERNATES_AFTER_MS;
    return this.#real;
  }

  async call(call) {
    return (await this.#wake()).call(call);
  }

  override async fetch(request: Request) {
    return (await this.#wake()).fetch(request);
  }

  override async webSocketMessage(socket: WebSocket) {
    return (await this.#wake()).webSocketMessage(socket);
  }

  override async webSocketClose(socket: WebSocket) {
    return (await this.#wake()).webSocketClose(socket);
  }

  async ring() {
    alarmAtMs = null;
    return (await this.#wake()).alarm();
  }
}

export default {
  async fetch(request: Request, env, context: ExecutionContext): Promise<Response> {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname !== "/clock") {
      counts.workerRequests += 1;
      return product.fetch(request, env, context);
    }
    const toMs = Number(searchParams.get("to"));
    while (alarmAtMs !== null && alarmAtMs <= toMs) {
      nowMs = Math.max(nowMs, alarmAtMs);
      await env.PROJECT.get(objectId).ring();
    }
    nowMs = toMs;
    return Response.json({ ...counts, ...meter?.usage });
  },
};
