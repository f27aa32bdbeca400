import type { JSX } from "preact";
import { Conflicts } from "../parts/conflicts.tsx";
import { Card, Empty, Heading, Loaded, Rows } from "../parts/layout.tsx";
import { QueryBox } from "../parts/query-box.tsx";
import { ReservationMap, Tree } from "../parts/reservation-map.tsx";
import { WaitRow } from "../parts/waits.tsx";
import { useReservations, useWaits, type Wait } from "../state/lists.ts";
import { useCall } from "../state/query.ts";
import { href } from "../state/route.ts";

/** The server matches the path, since the page has only the first of many reservations. */
function Holders({ path, waits }: { path: string; waits: Wait[] }): JSX.Element {
  const check = useCall(
    "check_file_reservations",
    { paths: [path] },
    { on: ["reservation", "search"] },
  );
  return (
    <Card title={`Who holds ${path}`} aside={<a href={href("reservations")}>Show all</a>}>
      <Loaded query={check}>
        {({ conflicts: [conflict] }) =>
          conflict?.holders.length ? (
            <>
              <Tree held={conflict.holders} waits={waits} />
              {conflict.more_holders && (
                <p class="row soft">There are more. Try a narrower path.</p>
              )}
            </>
          ) : (
            <Empty icon="check" title="Nobody holds it" />
          )
        }
      </Loaded>
    </Card>
  );
}

function Everything({ waits }: { waits: Wait[] }): JSX.Element {
  return (
    <Card title="Reservation map">
      <ReservationMap list={useReservations({ limit: 100 })} waits={waits} />
    </Card>
  );
}

export function Reservations({ path }: { path: string | null }): JSX.Element {
  const waits = useWaits();
  return (
    <>
      <Heading title="Reservations" note="Who holds which files, and who is in line for them.">
        <QueryBox view="reservations" name="path" label="Who holds a path or glob?" />
      </Heading>
      {path && <Holders path={path} waits={waits.value ?? []} />}
      <Card title="Who blocks whom">
        <Rows list={waits} empty={<p class="row soft">Nobody is waiting.</p>}>
          {(wait) => <WaitRow key={wait.id} wait={wait} />}
        </Rows>
      </Card>
      <Conflicts />
      {!path && <Everything waits={waits.value ?? []} />}
    </>
  );
}
