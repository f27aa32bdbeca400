import type { JSX } from "preact";
import { OVERSEER } from "../../contract/access.ts";
import { useFeed } from "../state/feed.ts";
import { useList } from "../state/paging.ts";
import { messageHref } from "../state/route.ts";
import { ActionButton } from "./controls.tsx";
import { ListCard } from "./layout.tsx";
import { MailRow } from "./mail-row.tsx";

export function PinButton({ id, pinned }: { id: number; pinned: boolean }): JSX.Element {
  const { client } = useFeed();
  async function toggle(): Promise<string> {
    await client.call("pin_message", { agent_name: OVERSEER, message_id: id, pinned: !pinned });
    return pinned ? "Unpinned." : "Pinned. Each session's briefing now lists it.";
  }
  return <ActionButton work={toggle}>{pinned ? "Unpin" : "Pin"}</ActionButton>;
}

/** Takes no room while nothing is pinned. */
export function Pins(): JSX.Element {
  return (
    <ListCard title="Pinned decisions" list={useList("list_pins", { limit: 10 })}>
      {(pin) => (
        <MailRow key={pin.id} href={messageHref(pin)} mail={pin} ts={pin.pinned_ts}>
          From {pin.from}
          {pin.pinned_by !== pin.from && `, pinned by ${pin.pinned_by}`}
        </MailRow>
      )}
    </ListCard>
  );
}
