import { isRefusal } from "../../../client/error.ts";
import type { Arguments } from "../../../client/index.ts";
import { differences, drop, first } from "../claims.ts";
import { PatientClient } from "../patient-client.ts";
import { type Stage, scenario } from "./scenario.ts";

const checkout = "shared-checkout";
const TAKERS = ["cy", "di"];
/** The most edits that are left uncommitted. */
const KEPT = 3;

function changeOf(path: string) {
  return { path, source: "", state: "uncommitted" as const, to: path, diff: { from: path } };
}

/** Sessions that edit in one checkout, report their changes, and leave reservations behind. */
async function begin({ server }: Stage) {
  const client = new PatientClient(server, "studio");
  await client.join(...TAKERS);
  const uncommitted: string[] = [];
  const intrusions: { path: string; refusedBy: string | undefined }[] = [];
  const takeOvers: { path: string; winners: string[] }[] = [];

  /** These sessions hold no socket, so they end within seconds and resume, as after an outage. */
  async function inSession<Value>(
    agent_name: string,
    work: (session_id: string) => Promise<Value>,
  ) {
    const session_id = `session-${agent_name}`;
    const opening = { session_id, agent_name, checkout, program: "test" };
    for (;;) {
      await client.call("open_session", { ...opening, name_is: "chosen", state: "working" });
      try {
        return await work(session_id);
      } catch (error) {
        if (!isRefusal(error, "NOT_FOUND")) throw error;
      }
    }
  }
  const edit = (name: string, path: string) =>
    inSession(name, (session_id) =>
      client.call("check_edit", { session_id, files: [{ path, checkout, stamp: name }] }),
    );

  async function report(digest: string, step: Partial<Arguments<"report_changes">>) {
    const common = { agent_name: "ada", proof: checkout, position: {}, digest };
    const { resend } = await client.call("report_changes", { ...common, ...step });
    if (resend)
      await client.call("report_changes", { ...common, changed: uncommitted.map(changeOf) });
  }

  async function turn(count: number): Promise<void> {
    const path = `src/${count}.ts`;
    await edit("ada", path);
    uncommitted.push(path);
    const { retried } = client;
    const { edited } = await edit("bo", path);
    // An owner that has gone offline refuses only once, and that answer may be the one that was lost.
    if (client.retried === retried) intrusions.push({ path, refusedBy: edited[0]?.agent });

    const committed = uncommitted.splice(0, uncommitted.length - KEPT);
    const gone = committed.map((each) => ({ path: each, stamp: "ada" }));
    await inSession("ada", (session_id) =>
      client.call("settle_edits", { session_id, checkout, gone }),
    );
    await report(`${count}`, {
      previous: `${count - 1}`,
      changed: [changeOf(path)],
      ended: committed.map(changeOf).map(({ path, source }) => ({ path, source })),
    });

    const paths = [`left/${count}.ts`];
    await inSession("eve", async (session_id) => {
      await client.call("file_reservation_paths", { agent_name: "eve", paths, ttl_seconds: 3600 });
      // The reservation must be made in a session, or the server can't know that she has left.
      await client.call("update_session", { session_id });
      await client.call("end_session", { session_id });
    });
    const winners = TAKERS.map(async (agent_name) => {
      const wanted = { agent_name, paths, take_over: true };
      return (await client.call("file_reservation_paths", wanted)).granted.map(() => agent_name);
    });
    takeOvers.push({ path: first(paths), winners: (await Promise.all(winners)).flat() });
  }

  async function gather() {
    const { api } = client;
    const limit = 1000;
    const { own } = await inSession("ada", (session_id) =>
      api.call("list_edits", { session_id, checkout }),
    );
    const { changes = [] } = await api.call("check_file_reservations", { paths: ["src/**"] });
    const held = await Array.fromAsync(api.list("list_file_reservations", { limit }));
    const inbox = { agent_name: "eve", after_id: 0, include_bodies: true, limit };
    const told = await Array.fromAsync(api.list("fetch_inbox", inbox));
    return {
      uncommitted,
      intrusions,
      takeOvers,
      owned: own.map(({ path }) => path),
      reported: changes.map(({ path }) => path),
      held: held.map(({ path_pattern, agent }) => ({ path: path_pattern, winners: [agent] })),
      toldOf: told.map(({ subject, body_md }) => /left\/\d+\.ts/.exec(subject + body_md)?.[0]),
    };
  }
  return { turn, gather };
}

export const sessions = scenario(begin, {
  "a session owns its edits until they are committed": {
    check: ({ uncommitted, owned, intrusions }) => [
      ...differences("edit", uncommitted, owned),
      ...intrusions
        .filter(({ refusedBy }) => refusedBy !== "ada")
        .map(({ path }) => `another session was let into ${path}`),
    ],
    bugs: {
      "a lost edit": ({ owned }) => drop(owned),
      "a lost commit": ({ uncommitted }) => drop(uncommitted),
      "an edit over another's": ({ intrusions }) => (first(intrusions).refusedBy = undefined),
    },
  },
  "the server has the changes that a checkout last reported": {
    check: ({ uncommitted, reported }) => differences("change", uncommitted, reported),
    bugs: {
      "a lost report": ({ reported }) => drop(reported),
      "a change that outlives its end": ({ reported }) => reported.push("src/0.ts"),
    },
  },
  "one agent takes over a file, and its holder is told once": {
    check: ({ takeOvers, held, toldOf }) => [
      ...differences("reservation", takeOvers, held),
      ...differences(
        "notice",
        takeOvers.map(({ path }) => path),
        toldOf,
      ),
    ],
    bugs: {
      "two takers": ({ takeOvers }) => (first(takeOvers).winners = TAKERS),
      "a holder that keeps its file": ({ held }) => held.push({ ...first(held), winners: ["eve"] }),
      "a holder that is not told": ({ toldOf }) => drop(toldOf),
    },
  },
});
