import type { JSX } from "preact";
import { Conflicts } from "../parts/conflicts.tsx";
import { Dismissals } from "../parts/dismissals.tsx";
import { Card, Empty, Heading, ListCard, Loaded } from "../parts/layout.tsx";
import { Name } from "../parts/names.tsx";
import { QueryBox } from "../parts/query-box.tsx";
import { ReservationMap, Tree } from "../parts/reservation-map.tsx";
import { When } from "../parts/time.tsx";
import { WaitRow } from "../parts/waits.tsx";
import { useWaits } from "../state/lists.ts";
import { useSomeOf } from "../state/paging.ts";
import { allOf, useCall } from "../state/query.ts";
import { href } from "../state/route.ts";

/** The server matches the path, since the page has only the first of many reservations. */
function Holders({ path }: { path: string }): JSX.Element {
  const reserved = useCall("check_file_reservations", { paths: [path] });
  const edited = useCall("list_edited_files", { path });
  return (
    <Card title={`Who holds ${path}`} aside={<a href={href("reservations")}>Show all</a>}>
      <Loaded query={allOf(reserved, edited)}>
        {([{ conflicts }, { result: edits, more }]) => (
          <>
            {conflicts[0] && <Tree held={conflicts[0].holders} />}
            {edits.map(({ path, agent, edited_ts }, at) => (
              <div key={at} class="row">
                <p class="grow">
                  <Name name={agent} /> has not committed <code>{path}</code>
                </p>
                <When ts={edited_ts} prefix="edited" />
              </div>
            ))}
            {(more || conflicts[0]?.more_holders) && (
              <p class="row soft">There are more. Try a narrower path.</p>
            )}
            {!conflicts[0]?.holders.length && edits.length === 0 && (
              <Empty icon="check" title="Nobody holds it" />
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function Reservations({ path }: { path: string | null }): JSX.Element {
  const waits = useSomeOf("waits", useWaits(), 50);
  return (
    <>
      <Heading title="Reservations" note="Who holds which files, and who is in line for them.">
        <QueryBox view="reservations" name="path" label="Who holds a path or glob?" />
      </Heading>
      {path && <Holders path={path} />}
      <ListCard title="Who blocks whom" list={waits} empty="Nobody is waiting.">
        {(wait) => <WaitRow key={wait.id} wait={wait} />}
      </ListCard>
      <Conflicts />
      <Dismissals />
      {!path && (
        <Card title="Reservation map">
          <ReservationMap limit={100} />
        </Card>
      )}
    </>
  );
}
