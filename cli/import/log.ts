import type { RestoreEntry } from "../../contract/restore.ts";
import { parseProjectKey } from "../../directory/project-key.ts";
import { type Context, entry, isLocal, type Unnumbered } from "./context.ts";
import { kindOf, sendOf } from "./messages.ts";
import { timesToLower } from "./order.ts";
import type { Agent } from "./roster.ts";
import { microsIn, microsOf } from "./source.ts";
import { contactsOf, profileOf, reservationsOf, stateOf } from "./standing.ts";

const MESSAGE_TIMES = `select id, sender_id, ifnull(${microsIn("created_ts")}, :start) as at
  from messages where project_id = :project`;

/**
 * All that happened in a project, in order of time, which SQLite sorts on disk. What the source
 * gains meanwhile comes last, so an import that was cut off finds its place again.
 *
 * `:lowered` has new times for messages that are dated too late. One that is dated too early is raised
 * to a microsecond past the one before it.
 */
const TIMELINE = `with
  lowered as materialized (select cast(value ->> 0 as integer) + 1 as place, value ->> 1 as at
    from json_each(:lowered)),
  given as (select *, row_number() over (order by id) as place from (${MESSAGE_TIMES})),
  numbered as (select id, sender_id, place, ifnull(lowered.at, given.at) as at
    from given left join lowered using (place)),
  sent as materialized (select id, sender_id,
      cast(max(at - place) over (order by id) + place as integer) as at from numbered),
  receipts as materialized (select sent.*, agent_id, kind, read_ts, ack_ts,
      max(at, ifnull(${microsIn("read_ts")}, 0)) as read_at
    from sent join message_recipients on message_id = sent.id
    where read_ts is not null or ack_ts is not null)
  select ifnull(${microsIn("inception_ts")}, :start) as at, 0 as step, null as id, id as agent_id,
      null as sender_id, null as kind, null as ts
    from agents where project_id = :project
  union all select at, 1, id, null, null, null, null from sent
  union all select read_at, 2, id, agent_id, sender_id, kind, read_ts
    from receipts where read_ts is not null
  union all select max(read_at, ifnull(${microsIn("ack_ts")}, 0)), 3, id, agent_id, sender_id, kind, ack_ts
    from receipts where ack_ts is not null
  order by at, step, id, agent_id`;
const STEPS = ["registered", "sent", "read", "acknowledged"] as const;

/** Its time and key tell this project's import from any other use of a project. */
export function firstEntryOf({ project }: Pick<Context, "project">): Unnumbered {
  const { slug, humanKey, createdAtUs } = project;
  return entry("project.created", createdAtUs, { slug, human_key: humanKey });
}

function* entriesOf(context: Context): Generator<Unnumbered> {
  const { source, project, roster, notes } = context;
  const messageAt = source.database.prepare("select * from messages where id = ?");
  const recipientsOf = source.database.prepare(
    "select * from message_recipients where message_id = ? group by agent_id order by agent_id",
  );
  const registered = new Set<Agent>();
  // With a clock that jumped, an agent's mail may be older than the agent.
  function* register(agents: readonly Agent[]): Generator<Unnumbered> {
    for (const agent of agents) {
      if (registered.has(agent)) continue;
      registered.add(agent);
      if (agent.renamed) notes.add("A name that can't be used here was changed", agent.renamed);
      const atUs = microsOf(agent.row.inception_ts) ?? project.createdAtUs;
      yield entry("agent.registered", atUs, profileOf(agent), [agent.id]);
    }
  }

  yield firstEntryOf(context);
  const { kind, text: path } = parseProjectKey(project.key);
  if (kind === "path" && path !== "/") {
    yield entry("project.path_added", project.createdAtUs, { path, checkout: true });
  }
  const values = { project: project.id, start: project.createdAtUs };
  const times = source.database.prepare(`${MESSAGE_TIMES} order by id`).iterate(values);
  const earliestUs = project.createdAtUs < context.nowMs * 1000 ? project.createdAtUs : 0;
  const timesUs = Array.from(times, ({ at }) => Number(at));
  const lowered = JSON.stringify(timesToLower(timesUs, earliestUs));
  for (const row of source.database.prepare(TIMELINE).iterate({ ...values, lowered })) {
    const [step, id, atUs] = [STEPS[Number(row.step)], Number(row.id), Number(row.at)];
    const agent = roster.get(Number(row.agent_id));
    if (step === "sent") {
      const [sent, agents] = sendOf(context, messageAt.get(id) ?? {}, recipientsOf.all(id), atUs);
      yield* register(agents);
      yield sent;
    } else if (step && isLocal(context, agent)) {
      yield* register([agent]);
      if (step === "registered") continue;
      const sender = roster.get(Number(row.sender_id));
      const audience = [isLocal(context, sender) ? sender.id : 0, agent.id];
      const data = { id, agent: agent.name };
      const marked = entry(`message.${step}`, microsOf(row.ts) ?? atUs, data, audience);
      yield { ...marked, confidential: kindOf(row) === "bcc" };
    }
  }
  for (const agent of registered) yield* stateOf(context, agent);
  yield* contactsOf(context);
  yield* reservationsOf(context);
}

/** The log that the project would have if all this had happened here, from entry `fromSeq` on. */
export function* logOf(context: Context, fromSeq = 1): Generator<RestoreEntry> {
  let seq = 0;
  for (const unnumbered of entriesOf(context)) {
    seq += 1;
    if (seq >= fromSeq) yield { seq, ...unnumbered };
  }
}
