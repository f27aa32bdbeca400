import { relative, resolve } from "node:path";
import { judge } from "../../cli/changes/judge.ts";
import type { NamedEdit } from "../../cli/changes/plan.ts";
import { ChangeTracker } from "../../cli/changes/tracker.ts";
import { countedPaths } from "../../cli/checkout/counted.ts";
import { readStatus } from "../../cli/checkout/status.ts";
import { effectOf } from "../../cli/clients/effects.ts";
import { CLIENT_NAMES, DIALECTS } from "../../cli/clients/index.ts";
import { clientFor } from "../../cli/connection/client.ts";
import type { WorkingTree } from "./clones.ts";
import { applied, type EditTool, type LineEdit, toolInput } from "./line-edits.ts";

/** Runs `work` with the state folder of one machine. Only one may run at a time. */
export async function onMachine<Result>(folder: string, work: () => Promise<Result>) {
  const before = process.env.XDG_STATE_HOME;
  process.env.XDG_STATE_HOME = folder;
  try {
    return await work();
  } finally {
    if (before === undefined) delete process.env.XDG_STATE_HOME;
    else process.env.XDG_STATE_HOME = before;
  }
}

/**
 * An agent in a working tree, whose changes are followed as a session's are, in this process. It has
 * a machine to itself, unless `machine` names the state folder of another's.
 */
export async function tracked(
  server: { url: string; agentKey: string },
  project: string,
  agent_name: string,
  tree: WorkingTree,
  machine = `${tree.top}.state`,
) {
  const mail = clientFor({ url: server.url, token: server.agentKey }).inProject(project);
  await mail.call("macro_start_session", { agent_name, program: "test", model: "none" });
  const tracker = new ChangeTracker(mail, tree.top);

  /** What these edits would conflict with. It changes and records nothing. */
  async function judgeEdits(edits: NamedEdit[]) {
    const counted = await countedPaths(
      tree.top,
      edits.map(({ path }) => path),
    );
    const plan = await tracker.plan(edits.filter(({ path }) => counted.has(path)));
    const others = await tracker.othersIn(plan.request.paths);
    return onMachine(machine, () => judge(plan.standing, plan.subject, others));
  }

  function ask(tool: string, input: Record<string, unknown>) {
    const client = CLIENT_NAMES.find((name) => tool in DIALECTS[name].editTools) ?? "claude";
    const { edits } = effectOf({ client, tool, toolInput: input, cwd: tree.top });
    return judgeEdits(
      edits.map(({ file, apply }) => ({
        path: relative(tree.top, resolve(tree.top, file)),
        apply,
      })),
    );
  }

  return {
    ...tree,
    mail,
    tracker,
    machine,
    judge: judgeEdits,
    ask,
    askEdit: (path: string, edit: LineEdit, tool: EditTool = "Edit") =>
      ask(tool, toolInput(tool, tree.top, path, tree.read(path), edit)),
    change: (path: string, edit: LineEdit) =>
      tree.write({ [path]: applied(tree.read(path), edit) }),
    report: () =>
      onMachine(machine, async () => tracker.refresh(await readStatus(tree.top), { agent_name })),
  };
}

export type Tracked = Awaited<ReturnType<typeof tracked>>;
