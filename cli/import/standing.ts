// What holds now, and has no history in the source: profiles, contacts and live reservations.
import { linkStatus, policies } from "../../contract/contacts.ts";
import { MailError, quoted } from "../../contract/errors.ts";
import type { EventData } from "../../contract/events.ts";
import { limits, WEEK_SECONDS } from "../../contract/limits.ts";
import { microsToTimestamp } from "../../contract/time.ts";
import { overlaps } from "../../glob/overlap.ts";
import { type Pattern, parsePattern } from "../../glob/pattern.ts";
import { addressOf, type Context, entry, isLocal, type Unnumbered } from "./context.ts";
import type { Agent } from "./roster.ts";
import { microsIn, microsOf, type SourceRow, textOf } from "./source.ts";

/** How the source marks an agent that has left. */
const DEREGISTERED = /^\[DEREGISTERED at ([^\]]*)\] ?/;

export function profileOf({ name, row }: Agent): EventData["agent.registered"] {
  return {
    agent: name,
    program: textOf(row.program),
    model: textOf(row.model),
    task_description: textOf(row.task_description).replace(DEREGISTERED, ""),
  };
}

/** Undefined unless it has left. Registering again replaces the mark. */
function leftAt({ row }: Agent): string | undefined {
  return DEREGISTERED.exec(textOf(row.task_description))?.[1];
}

export function* stateOf({ project, notes }: Context, agent: Agent): Generator<Unnumbered> {
  const { id, name, row } = agent;
  const activeAtUs = microsOf(row.last_active_ts) ?? project.createdAtUs;
  yield entry("agent.updated", activeAtUs, profileOf(agent), [id]);
  const left = leftAt(agent);
  // Its block_all came from leaving, and would outlast a return here.
  if (left !== undefined) {
    yield entry("agent.deregistered", microsOf(left) ?? activeAtUs, { agent: name }, [id]);
    return;
  }
  const given = textOf(row.contact_policy).toLowerCase() || "auto";
  const policy = policies.find((known) => known === given);
  if (!policy) notes.add("An unknown contact policy became auto", `${quoted(given)} of ${name}`);
  else if (policy !== "auto")
    yield entry("contact.policy_set", activeAtUs, { agent: name, policy }, [id]);
}

/** A link between two projects is kept in both. */
export function* contactsOf(context: Context): Generator<Unnumbered> {
  const { source, project, roster, notes } = context;
  for (const row of source.rows("agent_links", `${project.id} in (a_project_id, b_project_id)`)) {
    const [from, to] = [row.a_agent_id, row.b_agent_id].map((id) => roster.get(Number(id)));
    const status = linkStatus.safeParse(textOf(row.status).toLowerCase()).data;
    if (!from || !to || !status) {
      notes.add("A contact with an unknown agent or status was left out", `link ${row.id}`);
      continue;
    }
    const expiresAtUs = microsOf(row.expires_ts);
    const link = {
      from: addressOf(context, from),
      to: addressOf(context, to),
      status,
      reason: textOf(row.reason),
      expires_ts: expiresAtUs === null ? null : microsToTimestamp(expiresAtUs),
    };
    const audience = [from, to].filter((agent) => isLocal(context, agent)).map(({ id }) => id);
    yield entry("contact.changed", microsOf(row.updated_ts) ?? project.createdAtUs, link, audience);
  }
}

interface Held {
  row: SourceRow;
  agent: Agent;
  pattern: Pattern;
  exclusive: boolean;
  expiresAtUs: number;
}

/** Adds a reservation to those that are kept, or says why it can't be. */
function keep(
  context: Context,
  kept: Held[],
  row: SourceRow,
  expiresAtUs: number,
): string | undefined {
  const agent = context.roster.get(Number(row.agent_id));
  if (!isLocal(context, agent) || leftAt(agent) !== undefined) return "whose holder has left";
  const roots = [context.project.humanKey.replaceAll("\\", "/")];
  const pattern = parsePattern(textOf(row.path_pattern), { roots });
  const exclusive = Boolean(Number(row.exclusive));
  // The source adds a row each time that an agent asks.
  const same = kept.find(
    (held) =>
      held.agent === agent && held.exclusive === exclusive && held.pattern.key === pattern.key,
  );
  if (same) {
    same.expiresAtUs = Math.max(same.expiresAtUs, expiresAtUs);
    return undefined;
  }
  const budget = { steps: limits.overlap_steps.max };
  const rival =
    exclusive &&
    kept.find((held) => held.agent !== agent && overlaps(held.pattern, pattern, budget));
  if (rival)
    return `that conflicts with ${rival.agent.name}'s earlier ${quoted(rival.pattern.text)}`;
  kept.push({ row, agent, pattern, exclusive, expiresAtUs });
  return undefined;
}

/** The source grants every request. Here the earlier of two that conflict stands, as it would have. */
export function* reservationsOf(context: Context): Generator<Unnumbered> {
  const { source, project, roster, nowMs, notes } = context;
  const kept: Held[] = [];
  const latestUs = (nowMs + WEEK_SECONDS * 1000) * 1000;
  const unreleased = `project_id = ${project.id} and released_ts is null`;
  const isLive = `ifnull(${microsIn("expires_ts")}, iif(expires_ts > '2100', ${latestUs + 1}, 0)) > ${nowMs * 1000}`;
  for (const row of source.rows("file_reservations", `${unreleased} and ${isLive}`)) {
    const holder = roster.get(Number(row.agent_id))?.name;
    const example = `${quoted(textOf(row.path_pattern))} of ${holder ?? "nobody"}`;
    const expiresAtUs = microsOf(row.expires_ts) ?? Infinity;
    try {
      const why = keep(context, kept, row, Math.min(expiresAtUs, latestUs));
      if (why) notes.add(`A reservation ${why} was left out`, example);
      else if (expiresAtUs > latestUs) notes.add("A reservation was cut to 7 days", example);
    } catch (error) {
      if (!(error instanceof MailError)) throw error;
      notes.add("A reservation whose pattern is not valid here was left out", example);
    }
  }
  for (const { row, agent, pattern, exclusive, expiresAtUs } of kept) {
    const granted = {
      id: Number(row.id),
      agent: agent.name,
      path_pattern: pattern.text,
      exclusive,
      reason: textOf(row.reason),
      expires_ts: microsToTimestamp(expiresAtUs),
    };
    const atUs = microsOf(row.created_ts) ?? project.createdAtUs;
    yield entry("reservation.granted", atUs, granted, [agent.id]);
  }
}
