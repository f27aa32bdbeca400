// How long the costliest legal calls keep another caller of the same project waiting.
import assert from "node:assert/strict";
import type { Arguments } from "../../../contract/call.ts";
import { operationsByName } from "../../../contract/operations.ts";
import { worstCases } from "../../support/worst-cases.ts";
import type { Bench } from "../bench.ts";
import { Refusal } from "../client.ts";
import { longestDuring } from "../measure.ts";
import { atMost, whole } from "../report.ts";

const DELAY = atMost(1000);

export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const client = server.client("REST", server.rootToken);
  const columns = ["Project", "Call", "Outcome", "Call ms", "Longest delay ms"];
  const addRow = bench.report.table("Delay to others, until indexed and archived", columns);

  for (const [index, [state, { prepare, attempts }]] of Object.entries(worstCases).entries()) {
    const project_key = `worst-${index}`;
    const call = (name: string, args: Arguments): Promise<unknown> =>
      client.call(operationsByName.get(name) ?? assert.fail(name), { project_key, ...args });
    await server.createProject(project_key, ["ada", "bo"]);
    await prepare(call);
    await server.settle(project_key);

    for (const [name, { operation, args, refusedBy }] of Object.entries(attempts)) {
      const input = args();
      let callMs = 0;
      const work = async (): Promise<void> => {
        const startMs = performance.now();
        const refusal = await call(operation, input).then(
          () => undefined,
          (error) => (error instanceof Refusal ? error.message : Promise.reject(error)),
        );
        callMs = performance.now() - startMs;
        if (refusedBy) assert.match(refusal ?? `${name} succeeded`, new RegExp(refusedBy));
        else assert.equal(refusal, undefined);
        await server.settle(project_key);
      };
      const delayMs = await longestDuring(work(), () => call("project_status", {}));
      addRow([state, name, refusedBy ?? "done", whole(callMs), whole(delayMs)], {
        target: DELAY.text,
        met: DELAY.isMet(delayMs),
      });
    }
    if (bench.quick) break;
  }
}
