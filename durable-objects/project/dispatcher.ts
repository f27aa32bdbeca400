import { toErrorBody } from "../../common/failure.ts";
import { currentRequest } from "../../common/log.ts";
import type { Answer, Arguments, Call, Outcome } from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import { enforceLimit } from "../../contract/limits.ts";
import { writes } from "../../contract/operation.ts";
import { operationsByName } from "../../contract/operations.ts";
import { CONFLICT } from "../../contract/reservations.ts";
import { findAgent, recordActivity, requireAgent } from "./agents/records.ts";
import { dropUnused } from "./attachments/blobs.ts";
import { CallBatcher } from "./core/batcher.ts";
import { once } from "./core/receipts.ts";
import type { Store } from "./core/store.ts";
import type { CallTx, Services } from "./core/tx.ts";
import { gone } from "./erasure/deletion.ts";
import { rules } from "./features.ts";
import { unreadNotice } from "./mail/notice.ts";
import { Lookups, NEEDS_LOOKUP } from "./peers/lookups.ts";
import { afterCall } from "./sessions/calls.ts";
import type { SessionSockets } from "./sessions/sockets.ts";
import type { Listeners } from "./sockets/listeners.ts";
import type { Waits } from "./sockets/waits.ts";

type Rule = (tx: CallTx, input: Arguments) => object | Promise<object>;

interface Sockets {
  waits: Waits;
  listeners: Listeners;
  sessions: SessionSockets;
}

/** Thrown to roll back a write that was only asked whether it would succeed. */
const WOULD_SUCCEED = Symbol("would succeed");

function answerOf(tx: CallTx, result: object): Answer {
  return {
    json: JSON.stringify(result),
    conflict: "code" in result && result.code === CONFLICT,
    pending: tx.awaits !== undefined,
  };
}

/** A write's answer must fit in its receipt's row and in an RPC, or the write must not happen. */
function withinLimit(answer: Answer): Answer {
  enforceLimit("result_bytes", Buffer.byteLength(answer.json), "What the call would return");
  return answer;
}

/** What every call shares: the actor's activity, the transaction, the receipt and the notice. */
export class Dispatcher {
  readonly #store: Store;
  readonly #sockets: Sockets;
  readonly #services: Services;
  readonly #afterLookups = new CallBatcher();

  constructor(store: Store, sockets: Sockets, services: Services) {
    this.#sockets = sockets;
    this.#store = store;
    this.#services = services;
  }

  async dispatch(call: Call): Promise<Outcome> {
    try {
      const lookups = new Lookups();
      const answer = await this.#runLookingUp(call, lookups);
      // Mail to a project that has just answered is there by the time the sender hears back.
      if (lookups.answered.size > 0) await this.#services.outbox.flush(lookups.answered);
      if (operationsByName.get(call.operation)?.erases) await this.#services.scrubber.finish();
      return answer;
    } catch (error) {
      if (error === WOULD_SUCCEED) return { json: "null" };
      // A call that waited on another store or project has come back to find no tables.
      if (this.#store.closed) return gone(call.project);
      return {
        error: currentRequest.run({ request_id: call.requestId ?? "" }, toErrorBody, error),
      };
    }
  }

  /** A rule can't wait for another project. It rolls back, and runs again once that has answered. */
  async #runLookingUp(call: Call, lookups: Lookups): Promise<Answer> {
    for (;;) {
      try {
        this.#sockets.sessions.look();
        this.#sockets.listeners.look();
        this.#store.runDueJobs();
        return await this.#run(call, lookups);
      } catch (error) {
        if (error !== NEEDS_LOOKUP) throw error;
        await lookups.ask(this.#services.env, this.#store.project, call.caller);
        await this.#afterLookups.join();
      }
    }
  }

  #run(call: Call, lookups: Lookups): Answer | Promise<Answer> {
    const operation = operationsByName.get(call.operation);
    // During a deploy, a new Worker can call an object that still runs the old code.
    if (!operation)
      throw new MailError("UNAVAILABLE", "The server is updating. Try again shortly.");
    // The Worker has validated the input against this same operation.
    const rule = rules[call.operation as keyof typeof rules] as Rule;
    if (call.wait && !this.#sockets.waits.isOpen(call.wait)) {
      throw new MailError("UNAVAILABLE", "The wait was interrupted, and took nothing. Call again.");
    }
    const reads = !writes(operation, call.input);
    if (this.#store.restoring && !reads && !operation.duringRestore) {
      throw new MailError(
        "UNAVAILABLE",
        "The project is being restored, and takes no writes until that is done.",
      );
    }
    const tx = this.#begin(call, reads, lookups);
    if (call.actor !== undefined && !operation.creates?.includes("agent"))
      this.#identify(tx, call.actor, call.actorIsImplied);

    const result = reads ? this.#read(tx, rule, call) : this.#write(tx, rule, call);
    afterCall(this.#store, tx, operation);
    if (tx.rewroteLog) {
      this.#store.reload();
      this.#store.runDueJobs();
    }
    // A try that was answered from a receipt took nothing. It stays marked as woken, so that closing
    // its socket passes the task on to the next waiter.
    if (call.wait && (tx.awaits !== undefined || tx.logged.length > 0)) {
      this.#sockets.waits.tried(call.wait, tx);
    }
    return result;
  }

  #read(tx: CallTx, rule: Rule, call: Call): Answer | Promise<Answer> {
    const result = rule(tx, call.input);
    const answer = (value: object): Answer => this.#withNotice(tx, answerOf(tx, value));
    return result instanceof Promise ? result.then(answer) : answer(result);
  }

  #write(tx: CallTx, rule: Rule, call: Call): Answer {
    const answer = this.#store.commit(tx, () => {
      const outcome = once(tx, call, () => withinLimit(answerOf(tx, rule(tx, call.input))));
      if (call.repeatWith && !outcome.pending) dropUnused(tx, call.repeatWith);
      if (tx.wait?.step === "peek" && !outcome.pending) throw WOULD_SUCCEED;
      return outcome;
    });
    return this.#withNotice(tx, answer);
  }

  #begin(call: Call, reads: boolean, lookups: Lookups): CallTx {
    const { project, caller, actor, root, warnings, wait, mayWait, fit } = call;
    return Object.assign(this.#store.begin(), {
      project,
      services: this.#services,
      caller,
      reads,
      lookups,
      sessionId: call.sessionId,
      actorName: actor,
      actor: undefined,
      root,
      projectWarnings: warnings,
      wait,
      mayWait,
      fit,
      awaits: undefined,
    });
  }

  /** Outside the transaction, because a refused call shows that the agent is alive too. */
  #identify(tx: CallTx, name: string, isImplied = false): void {
    // A bound key or a session may look around a project in which its agent has not registered.
    const isNamed = tx.caller.agent === null && !isImplied;
    tx.actor = isNamed ? requireAgent(tx, name) : findAgent(tx, name);
    if (tx.actor) recordActivity(tx, tx.actor);
    // A read or a refusal commits nothing, and the page must still hear of it.
    if (tx.changed.length > 0)
      this.#store.write((own) => own.changed.push(...tx.changed.splice(0)));
  }

  #withNotice(tx: CallTx, answer: Answer): Answer {
    answer.notice = tx.actor && unreadNotice(tx, tx.actor);
    return answer;
  }
}
