import { plainName } from "../../../contract/fields.ts";
import { requireAgent, saveAgent } from "../agents/records.ts";
import { damaged, defineFeature } from "../core/feature.ts";
import { deliverHeldMail } from "../mail/holds.ts";
import {
  createAgentIdentity,
  deregisterAgent,
  insertAgent,
  registerAgent,
} from "./registration.ts";

export default defineFeature({
  rules: {
    register_agent: registerAgent,
    create_agent_identity: createAgentIdentity,
    deregister_agent: deregisterAgent,
  },
  replays: {
    "agent.registered"(tx, { agent, program, model, task_description: task }, { audience: [id] }) {
      if (id === undefined || id < 1) throw damaged("It lacks the agent's id.");
      deliverHeldMail(
        tx,
        insertAgent(tx, { id, name: plainName.parse(agent), program, model, task }),
      );
    },
    "agent.updated"(tx, { agent, program, model, task_description: task }) {
      saveAgent(tx, {
        ...requireAgent(tx, agent),
        program,
        model,
        task,
        activeAtMs: tx.nowMs,
        deregisteredAtMs: null,
      });
    },
    "agent.deregistered": (tx, { agent }) =>
      saveAgent(tx, { ...requireAgent(tx, agent), deregisteredAtMs: tx.nowMs }),
  },
});
