import { type CheckerName, eventsOf, isForeign, problemsWith } from "./checkers.ts";
import { type Claim, drop, first } from "./claims.ts";
import type { Evidence } from "./evidence.ts";
import { QUEUES } from "./writer.ts";

type Plant = (evidence: Evidence) => unknown;
type Mail = Evidence["mail"][number];

function sendAgain({ mail }: Evidence, wanted: (row: Mail) => unknown): void {
  mail.push({ ...first(mail, wanted), id: Number.MAX_SAFE_INTEGER });
}

const isPlain = ({ from, reply_to }: Mail) => /^w\d$/.test(from) && !reply_to;
const hasCrossed = ({ from }: Mail) => isForeign(from);
const losing =
  (type: string): Plant =>
  ({ log }) =>
    drop(log, (event) => event.type === type);

/** For each checker, what a bug that it exists to catch would have left in the evidence. */
const plants: Record<CheckerName, Record<string, Plant>> = {
  "no acknowledged write is lost or doubled": {
    "a lost send": ({ mail }) => drop(mail, isPlain),
    "a doubled send": (own) => sendAgain(own, isPlain),
    "a lost acknowledgement": ({ mail }) => {
      first(mail, (row) => row.acknowledged_at).acknowledged_at = null;
    },
    "a lost reservation": losing("reservation.granted"),
    "a lost release": losing("reservation.released"),
    "a claim that nobody was told of": ({ journal }) => drop(journal.claimed),
    "a lost finish": ({ tasks }) => {
      first(tasks, ({ state }) => state === "forwarded").state = "dead";
    },
  },
  "no overlapping exclusive reservations are ever live": {
    "a second holder": (own) => {
      const held = first(eventsOf(own, "reservation.granted"));
      own.log.splice(own.log.indexOf(held), 0, { ...held, id: 0, agent: "intruder" });
    },
  },
  "every task has exactly one result": {
    "a second result": (own) => sendAgain(own, ({ reply_to }) => reply_to),
    "no result": ({ mail }) => drop(mail, ({ reply_to }) => reply_to),
    "a second finish": (own) => own.log.push(first(eventsOf(own, "task.done"))),
  },
  "no task starts before its dependencies or its time": {
    "a claim before a dependency": (own) => {
      const { id } = first(own.journal.dependencies);
      own.log.unshift({ ...first(eventsOf(own, "task.claimed")), id, seq: 0 });
    },
    "a delay cut short": ({ journal }) => {
      first(journal.delayed).due_ts = "2999-01-01T00:00:00Z";
    },
    "a dependent that was never freed": ({ tasks }) => {
      first(tasks, ({ state }) => state === "done").state = "blocked";
    },
  },
  "finishing is never separated from forwarding": {
    "a finish with no next stage": ({ tasks }) => drop(tasks, ({ queue }) => queue === QUEUES[1]),
    "a next stage with no finish": ({ tasks }) => {
      first(tasks, ({ state }) => state === "forwarded").state = "claimed";
    },
  },
  "mail between projects arrives once and in order": {
    "a lost parcel": ({ mail }) => drop(mail, hasCrossed),
    "a doubled parcel": (own) => sendAgain(own, hasCrossed),
    "an overtaking parcel": ({ mail }) => {
      first(
        mail.toSorted((a, b) => b.id - a.id),
        hasCrossed,
      ).id = 0;
    },
  },
  "search agrees with the inboxes": {
    "a skipped message": ({ hits }) => drop(hits),
    "a message that was rolled back": ({ hits }) => hits.push({ ...first(hits), id: 0 }),
  },
  "the event stream agrees with the inboxes": {
    "a gap": ({ streamed }) => drop(streamed, ({ type }) => type === "task.claimed"),
    "a repeat": ({ streamed }) => streamed.push(first(streamed)),
    "a message that was rolled back": ({ mail }) => drop(mail),
  },
  "a git clone agrees with the inboxes": {
    "a missing file": ({ clone }) =>
      drop(clone.messages, ({ frontMatter }) => frontMatter.reply_to),
    "a cut body": ({ clone }) => {
      first(clone.messages, ({ frontMatter }) => frontMatter.reply_to).body = "";
    },
    "a batch committed twice": ({ clone }) => clone.log.push(first(clone.log)),
  },
};

/** The claims about the writers' projects. Each bug is planted in the first project. */
export const writersClaims: Record<string, Claim<Evidence[]>> = Object.fromEntries(
  Object.entries(plants).map(([name, bugs]) => [
    name,
    {
      check: (evidence) => problemsWith(name as CheckerName, evidence),
      bugs: Object.fromEntries(
        Object.entries(bugs).map(([bug, plant]) => [bug, (all) => plant(first(all))]),
      ),
    },
  ]),
);
