import { SESSION_HEADER } from "../../contract/sockets.ts";
import { advanceSeconds, client, unique } from "./api.ts";
import { recorderOf } from "./sockets.ts";

/** Opens a session in a project inside workerd, as a sidecar would, with its socket. */
export async function openSession(project, args = {}, key = project.shared) {
  const session_id = args.session_id ?? unique("session");
  const { checkout = "checkout-1" } = args;
  const call = (operation, rest = {}) =>
    key.rest(operation, { project_key: project.slug, session_id, ...rest });
  const opening = { program: "test", checkout, state: "working", ...args };
  const { briefing, warnings } = await call("open_session", opening);
  const header = { id: session_id, agent: briefing.agent, program: "test", model: "none" };
  let told = {};

  const session = {
    id: session_id,
    name: briefing.agent,
    briefing,
    warnings,
    call,
    stream: undefined,
    /** The connection that its bridge makes. */
    bridge: () =>
      client(key.token, {
        [SESSION_HEADER]: encodeURIComponent(JSON.stringify({ ...header, agent: session.name })),
        "x-agent-mail-project": project.slug,
      }),
    tool: async (operation, rest = {}) =>
      session.bridge().rest(operation, { project_key: project.slug, ...rest }),
    async connect() {
      const path = `/v1/projects/${project.slug}/sessions/${session_id}/news`;
      const { webSocket } = await key.http(path, { headers: { upgrade: "websocket" } });
      session.stream = recorderOf(webSocket);
      webSocket.accept();
    },
    /** Gives who stands in the way, or nothing if the edit goes ahead. */
    async edit(...paths) {
      const files = paths.map((path) => ({ path, checkout, stamp: `${session_id} ${path}` }));
      const { reserved, edited } = await call("check_edit", { files });
      return [...reserved, ...edited][0];
    },
    commit: (path) =>
      call("settle_edits", { checkout, gone: [{ path, stamp: `${session_id} ${path}` }] }),
    /** Takes its news and acknowledges it. */
    async news(only, starts_turn) {
      const cursors = Object.entries(told).map(([agent, ts]) => ({ agent, ts }));
      const news = await call("take_news", { told: cursors, only, starts_turn });
      told = { ...told, ...news.told };
      if (news.notice_ids.length > 0) await call("update_session", { heard: news.notice_ids });
      return news;
    },
    rest: () => call("update_session", { state: "idle" }),
    end: () => call("end_session"),
    child: (rest = {}) => openSession(project, { parent_id: session_id, ...rest }, key),
  };
  if (!args.parent_id) await session.connect();
  return session;
}

/** Moves the clock while these sessions stay online. A ping would carry the real time. */
export async function passMinutes(minutes, ...sessions) {
  for (let passed = 0; passed < minutes; passed += 1) {
    advanceSeconds(60);
    for (const session of sessions) await session.connect();
  }
}
