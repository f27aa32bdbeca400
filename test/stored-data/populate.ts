import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../faults/workerd.ts";
import { busyProject } from "../support/busy-project.ts";
import { Clone } from "../support/git.ts";
import { oauthAt } from "../support/oauth.ts";
import { startReceiver } from "../support/receiver.ts";
import type { TestServer } from "../support/server.ts";
import { CHECKOUT, connect, KEYED_KEY, KEYED_SEND, PROJECT } from "./fixture.ts";

const profile = { program: "test", model: "none" };

type Call = (name: string, args?: object) => ReturnType<ReturnType<typeof connect>["rest"]>;

/** Tasks in the states and with the records that `busyProject` leaves out, and delayed mail. */
async function addPlannedWork(call: Call) {
  const send = (to: string, args = {}) =>
    call("send_message", { sender_name: "ada", to, subject: "Plan", body_md: "Body", ...args });
  const asBo = (name: string, args: object) => call(name, { agent_name: "bo", ...args });
  const claim = async () => (await asBo("claim_task", { queue: "plan" })).task.claim_id;
  const finish = async (args: object) => asBo("finish_task", { claim_id: await claim(), ...args });

  const done = await send("queue:plan");
  await finish({ body_md: "Result" });
  await send("queue:plan");
  await finish({ retry_in_seconds: 3600 });
  const dead = await send("queue:plan");
  await finish({ error: "For good", retry: false });
  await send("queue:plan", { depends_on: [dead.id] });
  await send("queue:plan", { delay_seconds: 3600 });
  await call("cancel_task", { agent_name: "ada", task_id: (await send("queue:plan")).id });
  const running = await send("queue:plan");
  const claimId = await claim();
  await asBo("extend_claim", { claim_id: claimId, progress: "Halfway" });
  const dependent = await send("queue:after", { depends_on: [done.id, running.id] });

  await send("bo", { delay_seconds: 1, pinned: true });
  const draft = await send("bo", {
    delay_seconds: 3600,
    attachments: [{ name: "later.txt", text: "Later" }],
  });
  const question = await send("bo", { subject: "Question" });
  const answer = { sender_name: "bo", message_id: question.id, body_md: "On it" };
  await call("reply_message", { ...answer, final: false });
  await call("reply_automatically", answer);
  return { claimId, dependentId: dependent.id, draftId: draft.id };
}

/** A session that has ended, and left an edit, a reservation and a reported change behind. */
async function addSession(call: Call) {
  const checkout = "stored-checkout";
  const session = { session_id: "stored-session", agent_name: "di" };
  await call("open_session", { ...session, ...profile, checkout, name_is: "chosen" });
  await call("check_edit", { ...session, files: [{ path: "edited.ts", stamp: "1", checkout }] });
  await call("file_reservation_paths", { agent_name: "di", paths: ["left.ts"] });
  const diff = { from: "edited.ts", hunks: [{ start: 1, removed: 1, added: 1 }] };
  const changed = [{ path: "edited.ts", source: "", state: "uncommitted", to: "edited.ts", diff }];
  await call("report_changes", {
    agent_name: "di",
    proof: checkout,
    position: {},
    digest: "1",
    changed,
  });
  await call("dismiss_branch", { agent_name: "di", branch: "try/*" });
  await call("end_session", session);
}

/** Writes some of everything. Gives what only the writer is told, which a later server must honour. */
export async function populate(server: TestServer) {
  const root = connect(server);
  const call: Call = (name, args) => root.rest(name, { project_key: PROJECT, ...args });
  const git_remote = "git@host.test:team/other.git";
  await root.rest("ensure_project", { human_key: PROJECT });
  await root.rest("macro_start_session", { human_key: "other", agent_name: "zed", ...profile });
  await root.rest("ensure_project", { human_key: "/srv/checkout", git_remote });
  await root.rest("ensure_project", { human_key: "/srv/removed", git_remote });
  await root.rest("remove_project_alias", { project_key: git_remote, path: "/srv/removed" });
  await root.rest("join_checkout", { ...CHECKOUT, path: "/srv/checkout/inner" });

  // No test purges, so nothing is sent to this address again.
  const receiver = await startReceiver();
  await call("create_webhook", { url: receiver.url, events: ["message.purged"] });
  const { file } = await busyProject(root, PROJECT, (seconds: number) => sleep(seconds * 1000));
  await until("the webhook", async () => !!(await call("list_webhooks")).result[0].delivered_ts);
  receiver.stop();
  // A fetch makes a commit, so the archive has more than one pack.
  await new Clone(root, PROJECT).advertised();

  const planned = await addPlannedWork(call);
  await addSession(call);
  await until("the delayed mail", async () => (await call("list_pins")).result.length === 2);
  const sent = await root.rest("send_message", KEYED_SEND);
  const bound = await root.rest("create_key", KEYED_KEY);
  const revoked = await root.rest("create_key", { name: "revoked" });
  await root.rest("revoke_key", { id: revoked.id });
  await (await oauthAt(server.url, fetch).app({})).tokens({ key: bound.token });
  const { task } = await call("claim_task", { agent_name: "bo", queue: "work" });

  await root.rest("search_workspace", { query: "body" });
  for (const { slug } of (await root.rest("list_projects")).result) {
    await root.rest("search_messages", { project_key: slug, query: "body" });
    await new Clone(root, slug).advertised();
  }
  const { agentKey } = server;
  return { file, sent, bound, revoked, claimId: task.claim_id, agentKey, planned };
}
