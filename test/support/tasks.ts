export const claim = async (worker, queue = "work", args = {}) =>
  (await worker.call("claim_task", { queue, ...args })).task;

export const finish = (worker, { claim_id }, args = {}) =>
  worker.call("finish_task", { claim_id, ...args });

export const collect = (agent, message_ids, args = {}) =>
  agent.call("collect_replies", { message_ids, ...args });

export const taskOf = async (agent, message_id) =>
  (await agent.call("get_message", { message_id })).task;
