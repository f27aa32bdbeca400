import type { JSX } from "preact";
import type { Wait } from "../state/lists.ts";
import { Item } from "./attention-rows.tsx";
import { WriteButton } from "./compose.tsx";
import { ReleaseButton } from "./force-release.tsx";
import { Name, Names } from "./names.tsx";
import { Paths } from "./paths.tsx";
import { Countdown } from "./time.tsx";

export function WaitRow({ wait }: { wait: Wait }): JSX.Element {
  // Of many paths asked for, the first may well be free.
  const contested = wait.conflicts.map(({ path }) => path);
  const holder = wait.conflicts[0]?.holders[0];
  const paths = contested.length > 0 ? contested : wait.paths;
  return (
    <Item
      tone="warn"
      label="Blocked"
      when={<Countdown ts={wait.until_ts} />}
      action={
        <>
          <WriteButton
            to={holder?.agent ?? wait.blocked_by[0]}
            subject={`${wait.agent} needs ${paths[0]}`}
          />
          {holder && <ReleaseButton reservation={holder} blocked={wait.agent} />}
        </>
      }
    >
      <Name name={wait.agent} /> waits for <Names names={wait.blocked_by} /> on{" "}
      <Paths paths={paths} />
      {holder?.session_ended && `. ${holder.agent}'s session has ended.`}
    </Item>
  );
}
