import type { JSX } from "preact";
import { OVERSEER } from "../../contract/access.ts";
import { useFeed } from "../state/feed.ts";
import type { Reservation } from "../state/lists.ts";
import { announce } from "../state/toast.ts";
import { DialogButton, FormDialog, textOf } from "./controls.tsx";
import { Input } from "./fields.tsx";
import type { Parent } from "./layout.tsx";

interface ReleaseProps extends Parent {
  reservation: Reservation;
  /** The agent that the row is about, if the row is not about the reservation itself. */
  blocked?: string;
}

export function ReleaseButton({ reservation, blocked, children }: ReleaseProps): JSX.Element {
  const { client } = useFeed();
  const { id, agent, path_pattern } = reservation;
  async function release(form: FormData): Promise<void> {
    const { already_released } = await client.call("force_release_file_reservation", {
      agent_name: OVERSEER,
      file_reservation_id: id,
      note: textOf(form, "note"),
    });
    announce(already_released ? "It had already been released." : `Released ${path_pattern}.`);
  }
  const dialog = (
    <FormDialog title="Force a release" verb="Force release" danger submit={release}>
      <p>
        {agent} holds <code>{path_pattern}</code> and may be editing it now. It will be told, and
        the next in line is served.
      </p>
      <Input label={`Note to ${agent}`} name="note" />
    </FormDialog>
  );
  return (
    <DialogButton
      class={blocked ? "small" : "small quiet"}
      aria-label={`Release ${path_pattern} from ${agent}${blocked ? ` for ${blocked}` : ""}`}
      opens={dialog}
    >
      Release {children}
    </DialogButton>
  );
}
