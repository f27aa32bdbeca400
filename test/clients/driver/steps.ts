/** One thing that the scripted model does. Each client has its own tool for it. */
export type Action =
  | { kind: "read"; path: string }
  | { kind: "edit"; path: string; from: string; to: string }
  | { kind: "write"; path: string; content: string }
  | { kind: "shell"; command: string }
  | { kind: "mcp"; server: string; tool: string; input: object }
  | Subagent;

export interface Subagent {
  kind: "subagent";
  /** Its prompt, by which the model tells its requests from its parent's. */
  task: string;
  /** Its last words. */
  report: string;
  steps: Step[];
  /** What reached its model, as in a turn's `heard`. */
  heard: string[];
}

/** Words, which end the turn, or one or more tool calls. An array's calls are made in parallel. */
export type Reply = string | Action | Action[];

/**
 * A function runs when its place in the script comes, while the client waits for the model. It is
 * given what the model has just heard. If it returns nothing, the next step is the reply.
 */
export type Step = Reply | ((heard: string) => Reply | undefined | Promise<Reply | undefined>);

export const read = (path: string): Action => ({ kind: "read", path });

export const edit = (path: string, from: string, to: string): Action => ({
  kind: "edit",
  path,
  from,
  to,
});

export const write = (path: string, content: string): Action => ({ kind: "write", path, content });

export const shell = (command: string): Action => ({ kind: "shell", command });

export const mcp = (tool: string, input: object = {}, server = "agent-mail"): Action => ({
  kind: "mcp",
  server,
  tool,
  input,
});

export function subagent(...steps: Step[]): Subagent {
  const [task, report] = [`Task ${crypto.randomUUID()}`, `Report ${crypto.randomUUID()}`];
  return { kind: "subagent", task, report, steps, heard: [] };
}

/** A step that holds the session in the middle of its turn until the test releases it. */
export function pause() {
  const reached = Promise.withResolvers<string>();
  const released = Promise.withResolvers<undefined>();
  function step(heard: string): Promise<undefined> {
    reached.resolve(heard);
    return released.promise;
  }
  return Object.assign(step, {
    reached: reached.promise,
    release: () => released.resolve(undefined),
  });
}
