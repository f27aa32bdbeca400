import {
  AgentMail,
  AgentMailError,
  type Arguments,
  type OperationName,
  type Result,
} from "../../client/index.ts";
import { operationsByName } from "../../contract/operations.ts";
import type { TestServer } from "../support/server.ts";
import { until } from "./workerd.ts";

/** Repeats each call, under one idempotency key, until it is answered. */
export class PatientClient {
  answered = 0;
  /** The calls that got no answer the first time. */
  retried = 0;
  /** Makes each call once. */
  readonly api: AgentMail;

  constructor({ url, rootToken }: TestServer, project?: string) {
    this.api = new AgentMail({ url, token: rootToken, project, retries: 0 });
  }

  async call<Name extends OperationName>(name: Name, args: Arguments<Name>): Promise<Result<Name>> {
    const takesKey = operationsByName.get(name)?.input.shape.idempotency_key;
    const keyed = takesKey ? { ...args, idempotency_key: crypto.randomUUID() } : args;
    let tries = 0;
    const result = await until(`an answer to ${name}`, () =>
      this.api.call(name, keyed, { signal: AbortSignal.timeout(60_000) }).catch((error) => {
        if (!isPassing(error)) throw error;
        if (tries++ === 0) this.retried += 1;
        return undefined;
      }),
    );
    this.answered += 1;
    return result;
  }

  async join(...names: string[]): Promise<void> {
    for (const agent_name of names) {
      await this.call("macro_start_session", { agent_name, program: "test", model: "none" });
    }
  }
}

export function isPassing(error: unknown): boolean {
  return error instanceof AgentMailError && error.retryable;
}

/** "ok", or the code that a call was refused with. */
export function outcomeOf(call: Promise<unknown>): Promise<string> {
  return call.then(
    () => "ok",
    (error) => {
      if (error instanceof AgentMailError) return error.code;
      throw error;
    },
  );
}
