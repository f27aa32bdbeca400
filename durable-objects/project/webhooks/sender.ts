import { logFailure } from "../../../common/log.ts";
import type { WebhookState } from "../../../contract/webhook-state.ts";
import type { Store } from "../core/store.ts";
import { type BackgroundJob, showChange, type Tx } from "../core/tx.ts";
import { payloadOf, testPayload } from "./payload.ts";
import { afterTry, doneWith, NO_BACK_OFF, STOPPED } from "./progress.ts";
import { allWebhooks, saveProgress, stateOf } from "./records.ts";
import { type Outcome, post } from "./request.ts";
import type { WebhookRow } from "./schema.ts";
import { eventsOf } from "./selection.ts";
import { forgetSkips } from "./skipped.ts";

declare module "../core/tx.ts" {
  interface Services {
    webhooks: WebhookSender;
  }
  interface Tx {
    /** It added, changed or removed a webhook. */
    changedWebhooks?: boolean;
  }
}

/** The free plan allows one alarm 50 outside requests. */
const REQUESTS_PER_ALARM = 40;
const TIMEOUT_SECONDS = 15;
/** Under the 10 seconds that the page waits for an answer. */
const TEST_TIMEOUT_SECONDS = 8;
/** If the object stops during a request, or our own code fails, the alarm goes on after this. */
const RESUME_MS = 30_000;

/** Sends each webhook its events, in order, one request at a time. */
export class WebhookSender implements BackgroundJob {
  readonly #ctx: DurableObjectState;
  readonly #env: Env;
  readonly #store: () => Store;
  /** A copy of the table, so that a send need not read it. */
  #hooks = new Map<string, WebhookRow>();
  readonly #sending = new Set<string>();

  constructor(ctx: DurableObjectState, env: Env, store: () => Store) {
    this.#ctx = ctx;
    this.#env = env;
    this.#store = store;
    this.#load();
  }

  get dueAtMs(): number {
    let dueAtMs = Number.POSITIVE_INFINITY;
    for (const hook of this.#hooks.values()) dueAtMs = Math.min(dueAtMs, this.#dueAtMs(hook));
    return dueAtMs;
  }

  get status(): WebhookState[] {
    return [...this.#hooks.values()].map((hook) => stateOf(this.#ctx.storage, hook));
  }

  /** No await comes between a transaction and this, so both are stored or neither is. */
  committed(tx: Tx): void {
    if (tx.changedWebhooks) {
      this.#load();
      this.#showChange();
    }
    const lastSeq = tx.logged.at(-1)?.seq;
    if (lastSeq === undefined) return;
    for (const hook of this.#hooks.values()) {
      const { nextSeq, agentId } = hook;
      // A restore fills the log with the past, which is news to nobody.
      if (tx.rewroteLog) {
        forgetSkips.run(tx, { webhookId: hook.id });
        this.#save({ ...hook, nextSeq: null, resumeSeq: null, skipped: 0 });
        continue;
      }
      if (nextSeq !== null) continue;
      if (agentId !== null && !tx.logged.some(({ agents }) => agents.includes(agentId))) continue;
      const [first] = eventsOf(tx, hook, tx.afterSeq + 1, lastSeq);
      if (first) this.#save({ ...hook, nextSeq: first.seq });
    }
  }

  /** Only starts the requests. While an alarm waited for a slow receiver, no other could fire. */
  async catchUp(): Promise<void> {
    const due = [...this.#hooks.values()].filter((hook) => this.#dueAtMs(hook) <= Date.now());
    for (const { id } of due) {
      this.#ctx.waitUntil(this.#send(id, Math.floor(REQUESTS_PER_ALARM / due.length)));
    }
  }

  async test(tx: Tx, hook: WebhookRow): Promise<Outcome> {
    const outcome = await post(this.#env, hook, {
      id: `${hook.id}_test_${crypto.randomUUID()}`,
      payload: testPayload(tx, hook),
      timeoutSeconds: TEST_TIMEOUT_SECONDS,
    });
    const now = this.#current(hook.id);
    if (now?.failing && outcome.error === undefined) {
      this.#save({ ...now, failing: 0, ...NO_BACK_OFF });
      this.#showChange();
      this.#store().runDueJobs();
    }
    return outcome;
  }

  #load(): void {
    this.#hooks = new Map(allWebhooks(this.#ctx.storage).map((hook) => [hook.id, hook]));
  }

  #save(hook: WebhookRow): void {
    saveProgress(this.#ctx.storage, hook);
    this.#hooks.set(hook.id, hook);
  }

  #showChange(): void {
    this.#store().write((tx) => showChange(tx, "webhook"));
  }

  /** Undefined once it, or its project, has been deleted. */
  #current(id: string): WebhookRow | undefined {
    return this.#store().closed ? undefined : this.#hooks.get(id);
  }

  #dueAtMs({ id, nextSeq, notBeforeMs }: WebhookRow): number {
    if (nextSeq === null || notBeforeMs === STOPPED) return Number.POSITIVE_INFINITY;
    return this.#sending.has(id) ? Date.now() + RESUME_MS : notBeforeMs;
  }

  async #send(id: string, requests: number): Promise<void> {
    this.#sending.add(id);
    try {
      for (let left = requests; left > 0; left -= 1) {
        const hook = this.#current(id);
        if (!hook || hook.nextSeq === null || hook.notBeforeMs > Date.now()) break;
        await this.#sendEvent(hook, hook.nextSeq);
      }
    } catch (error) {
      logFailure("webhook.failed", error, { webhook: id });
      const hook = this.#hooks.get(id);
      if (hook) this.#hooks.set(id, { ...hook, notBeforeMs: Date.now() + RESUME_MS });
    }
    this.#sending.delete(id);
    // This also sets the alarm for what is left.
    this.#store().runDueJobs();
  }

  async #sendEvent(hook: WebhookRow, seq: number): Promise<void> {
    const tx = this.#store().begin();
    const [event] = eventsOf(tx, hook, seq, seq);
    const payload = event && payloadOf(tx, hook, event);
    if (!event || !payload) return this.#save(doneWith(tx, hook, seq));
    const attempt = { id: `${hook.id}_${seq}`, payload, timeoutSeconds: TIMEOUT_SECONDS };
    const outcome = await post(this.#env, hook, attempt);
    const now = this.#current(hook.id);
    if (now?.nextSeq !== seq) return;
    this.#save(afterTry(this.#store().begin(), now, event, outcome));
    this.#showChange();
  }
}
