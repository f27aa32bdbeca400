import type { AgentMail, Arguments } from "../client/index.ts";
import { framesOf } from "../client/socket.ts";

export interface DemoServer {
  url: string;
  token: string;
  project: string;
}

/** Keeps an agent's session online until `signal` aborts, as a coding client's hooks would. */
export async function openSession(
  mail: AgentMail,
  { url, token, project }: DemoServer,
  agent_name: string,
  signal: AbortSignal,
): Promise<void> {
  const session_id = sessionOf(agent_name);
  await mail.call("open_session", {
    agent_name,
    session_id,
    checkout: session_id,
    name_is: "chosen",
    state: "working",
    program: "demo",
    model: "scripted",
  });
  const news = `${url.replace(/^http/, "ws")}/v1/projects/${project}/sessions/${session_id}/news`;
  const dialer = {
    token,
    openSocket: (to: string, protocols: string[]) => new WebSocket(to, protocols),
  };
  // The script needs no news. Only the open socket matters.
  void Array.fromAsync(framesOf(news, dialer, { signal, onOpen() {} }));
}

export function sessionOf(agent: string): string {
  return `session-of-${agent}`;
}

/** What `agent-mail land` would report while it checks this branch, or once it has landed it. */
export function landing(
  agent: string,
  branch: string,
  isDone: boolean,
): Arguments<"report_landing"> {
  const request = { agent, branch };
  const queue = { queue: "demo-clone", target: "main", waiting: [] };
  if (!isDone) return { ...queue, checking: [request] };
  const finished_ts = new Date().toISOString();
  return {
    ...queue,
    checking: [],
    last: { ...request, outcome: "landed", causes: [], finished_ts },
  };
}
