import type { JSX } from "preact";
import { OVERSEER } from "../../contract/access.ts";
import { useFeed } from "../state/feed.ts";
import type { Reservation } from "../state/lists.ts";
import { announce } from "../state/toast.ts";
import { FormDialog, openDialog, textOf } from "./controls.tsx";
import type { Parent } from "./layout.tsx";

function ForceRelease({ reservation }: { reservation: Reservation }): JSX.Element {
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
  return (
    <FormDialog title="Force a release" verb="Force release" danger submit={release}>
      <p>
        {agent} holds <code>{path_pattern}</code> and may be editing it now. It will be told, and
        the next in line is served.
      </p>
      <label>
        Note to {agent}
        <input name="note" />
      </label>
    </FormDialog>
  );
}

/** `blocked` is the agent that the row is about, if the row is not about the reservation itself. */
export function ReleaseButton({
  reservation,
  blocked,
  children,
}: Parent & {
  reservation: Reservation;
  blocked?: string;
}): JSX.Element {
  const { path_pattern, agent } = reservation;
  return (
    <button
      type="button"
      class={blocked ? "small" : "small quiet"}
      aria-label={`Release ${path_pattern} from ${agent}${blocked ? ` for ${blocked}` : ""}`}
      onClick={() => openDialog(<ForceRelease reservation={reservation} />)}
    >
      Release {children}
    </button>
  );
}
