import { relative, resolve } from "node:path";
import { ChangeTracker } from "../../cli/changes/tracker.ts";
import { effectOf } from "../../cli/clients/effects.ts";
import { CLIENT_NAMES, DIALECTS } from "../../cli/clients/index.ts";
import { clientFor } from "../../cli/connection/client.ts";
import type { WorkingTree } from "./clones.ts";
import { applied, type EditTool, type LineEdit, toolInput } from "./line-edits.ts";

/** An agent in a working tree, whose changes are followed as a session's are, in this process. */
export async function tracked(
  server: { url: string; agentKey: string },
  project: string,
  agent_name: string,
  tree: WorkingTree,
) {
  const mail = clientFor({ url: server.url, token: server.agentKey }).inProject(project);
  await mail.call("macro_start_session", { agent_name, program: "test", model: "none" });
  const tracker = new ChangeTracker(mail, tree.top);

  /** What a call of an edit tool would conflict with. It changes and records nothing. */
  async function ask(tool: string, input: Record<string, unknown>) {
    const client = CLIENT_NAMES.find((name) => tool in DIALECTS[name].editTools) ?? "claude";
    const { edits } = effectOf({ client, tool, toolInput: input, cwd: tree.top });
    const plan = await tracker.plan(
      edits.map(({ file, apply }) => ({
        path: relative(tree.top, resolve(tree.top, file)),
        apply,
      })),
    );
    return tracker.judge(plan, (await mail.call("compare_changes", plan.request)).changes);
  }

  return {
    ...tree,
    mail,
    tracker,
    ask,
    askEdit: (path: string, edit: LineEdit, tool: EditTool = "Edit") =>
      ask(tool, toolInput(tool, tree.top, path, tree.read(path), edit)),
    change: (path: string, edit: LineEdit) =>
      tree.write({ [path]: applied(tree.read(path), edit) }),
    report: () => tracker.refresh({ agent_name }),
  };
}

export type Tracked = Awaited<ReturnType<typeof tracked>>;
