import { describeBytes } from "../../common/bytes.ts";
import { OVERSEER } from "../../contract/access.ts";
import { count } from "../../contract/brief.ts";
import { briefingText } from "../../contract/briefing-text.ts";
import { connect } from "../connection/connect.ts";
import { AGENT_FLAGS } from "../connection/identity.ts";
import { take } from "../connection/lists.ts";
import { columns, parseFlags } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";
import { safeLine } from "../terminal/print.ts";

export async function run(args: string[]): Promise<undefined> {
  const { values } = parseFlags(args, {
    usage: "status",
    about: "Shows the server, your key and agent, and what is going on in the project.",
    flags: AGENT_FLAGS,
  });
  const { mail, settings } = await connect({ project: values.project, repeatsDoubt: true });
  const [key, project, { result: agents }, { result: reservations }, { result: queues }] =
    await Promise.all([
      mail.call("health_check", {}),
      mail.call("project_status", {}),
      take(mail, "list_agents", { include_gone: true }),
      take(mail, "list_file_reservations", {}),
      take(mail, "list_queues", {}),
    ]);
  const name = values.as ?? settings.agent ?? key.agent;
  const agent = agents.find((known) => known.name.toLowerCase() === name?.toLowerCase()) ?? null;
  const own = reservations.filter((held) => held.agent === agent?.name);
  const briefing = agent && (await mail.call("get_briefing", { agent_name: agent.name }));
  const { history, archive } = project;

  const you = agent
    ? `${agent.name}, with ${agent.unread_count} unread and ${count(own.length, "reservation")}`
    : name === OVERSEER
      ? name
      : `${name ?? "No agent is set"}${name ? ", not registered yet" : ""}`;
  const rows: [string, string][] = [
    ["Server", `${settings.url}, version ${key.version}`],
    ["Key", `${key.role} in the workspace ${key.workspace}, from ${settings.source}`],
    [
      "Project",
      `${project.slug}, ${describeBytes(project.size_bytes)}${project.restoring ? ", being restored" : ""}`,
    ],
    ["You", you],
    ["Agents", String(agents.length)],
    ["Reservations", String(reservations.length)],
    ...queues.map((queue): [string, string] => [
      `queue:${queue.name}`,
      `${queue.depth} ready, ${queue.claimed} claimed, ${queue.retrying} retrying, ${queue.dead} dead, ${queue.blocked} blocked, ${queue.delayed} delayed`,
    ]),
    ["Events behind", `search ${history.lag_events}, archive ${archive.lag_events}`],
    ...project.webhooks
      .filter(({ failing }) => failing)
      .map(({ id, last_failure }): [string, string] => [
        "Webhook",
        `${id} is failing. ${last_failure?.error}`,
      ]),
  ];
  const result = {
    url: settings.url,
    key,
    project,
    agent,
    briefing,
    agents: agents.length,
    reservations: reservations.length,
    queues,
  };
  show(values.json, result, () => {
    const facts = columns(rows.map(([label, text]) => [label, safeLine(text)]));
    return briefing ? `${facts}\n\n${briefingText(briefing)}` : facts;
  });
}
