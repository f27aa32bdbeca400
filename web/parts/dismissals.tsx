import type { JSX } from "preact";
import { OVERSEER } from "../../contract/access.ts";
import { useLogin } from "../state/login.ts";
import { useList } from "../state/paging.ts";
import { useClient } from "../state/query.ts";
import { announce } from "../state/toast.ts";
import { ActionButton, DialogButton, FormDialog, textOf } from "./controls.tsx";
import { Input } from "./fields.tsx";
import { ListCard } from "./layout.tsx";
import { When } from "./time.tsx";

/** `branches` are offered. The reader may type another, or a pattern. */
export function DismissButton({ branches }: { branches: string[] }): JSX.Element {
  const client = useClient();
  async function dismiss(form: FormData): Promise<void> {
    const branch = textOf(form, "branch");
    await client.call("dismiss_branch", { agent_name: OVERSEER, branch });
    announce(`Dismissed ${branch}. You can undo that under Reservations.`);
  }
  const dialog = (
    <FormDialog title="Dismiss a branch" verb="Dismiss" submit={dismiss}>
      <p>No agent will be warned of its changes. This is for dead work, and for rival attempts.</p>
      <Input
        label="Branch, or a pattern such as try/*"
        name="branch"
        required
        list="branches"
        placeholder={branches.join(", ")}
        autocapitalize="off"
      />
      <datalist id="branches">
        {branches.map((branch) => (
          <option key={branch} value={branch} />
        ))}
      </datalist>
    </FormDialog>
  );
  return (
    <DialogButton class="small quiet" opens={dialog}>
      Dismiss a branch
    </DialogButton>
  );
}

export function Dismissals(): JSX.Element {
  const client = useClient();
  const { isOverseer } = useLogin();
  async function undo(branch: string): Promise<string> {
    await client.call("dismiss_branch", { agent_name: OVERSEER, branch, dismissed: false });
    return `Changes on ${branch} count again.`;
  }
  return (
    <ListCard
      title="Dismissed branches"
      aside={isOverseer && <DismissButton branches={[]} />}
      list={useList("list_dismissed_branches", {})}
      empty="Every branch's changes count."
    >
      {({ branch, agent, dismissed_ts }) => (
        <li key={branch} class="row">
          <p class="grow">
            <code>{branch}</code> <When ts={dismissed_ts} prefix={agent ? `by ${agent},` : ""} />
          </p>
          {isOverseer && (
            <ActionButton work={() => undo(branch)} label={`Undo dismissing ${branch}`}>
              Undo
            </ActionButton>
          )}
        </li>
      )}
    </ListCard>
  );
}
