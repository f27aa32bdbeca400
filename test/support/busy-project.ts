import { taskStates } from "../../contract/mail.ts";
import { storesMessage } from "../../git/archive-format.ts";

/** Gives a project some of every kind of record. The project `other` must have the agent `zed`. */
export async function busyProject(admin, project_key, passSeconds) {
  const call = (name, args) => admin.rest(name, { project_key, ...args });
  const as = (agent_name, name, args) => call(name, { agent_name, ...args });
  const send = (sender_name, to, args) =>
    call("send_message", { sender_name, to, subject: "Subject", body_md: "Body", ...args });
  const claim = async (queue) =>
    (await as("bo", "claim_task", { queue, lease_seconds: 3600 })).task.claim_id;
  const file = "The attachment\r\n";

  for (const name of ["ada", "bo", "cy", "gone"])
    await call("register_agent", { name, program: "test", model: "none" });
  await send("ada", "bo", { subject: "Purged", hold_seconds: 1 });
  await as("bo", "mark_message_read", { message_id: 1 });
  await call("purge_old_messages", { max_age_days: 0, dry_run: false });
  await call("redact_message", {
    message_id: (await send("ada", "bo", { subject: "Redacted" })).id,
  });
  await call("register_agent", {
    name: "ada",
    program: "test",
    model: "newer",
    task_description: "Leads",
  });
  await as("gone", "deregister_agent");
  await as("cy", "set_contact_policy", { policy: "contacts_only" });
  await call("respond_contact", { to_agent: "cy", from_agent: "ada", accept: true });

  const { id } = await send("ada", "bo", {
    cc: "overseer",
    bcc: "cy",
    subject: "設計: --- 'all' \"options\"",
    body_md: "---\r\nneedle\0\n",
    thread_id: "plan",
    topic: "API",
    importance: "urgent",
    ack_required: true,
    pinned: true,
    attachments: [{ name: "notes.txt", text: file }],
  });
  await send("ada", "never", { hold_seconds: 1 });
  await as("ada", "file_reservation_paths", { paths: ["short.ts"], ttl_seconds: 1 });
  await passSeconds(2);
  await as("bo", "acknowledge_message", { message_id: id });
  await as("cy", "mark_message_read", { message_id: id });
  await call("reply_message", { sender_name: "bo", message_id: id, error: "No access" });
  await send("ada", "late", { hold_seconds: 3600 });
  await send("ada", "zed@other");
  await admin.rest("reply_message", {
    project_key: "other",
    sender_name: "zed",
    message_id: 1,
    body_md: "From afar",
  });

  await as("ada", "file_reservation_paths", {
    paths: ["src/**", "a.ts", "b.ts", "tool://build"],
    reason: "Refactor",
  });
  await as("ada", "release_file_reservations", { paths: ["a.ts"] });
  await as("ada", "renew_file_reservations", { paths: ["src/**"] });
  await as("ada", "transfer_file_reservations", { paths: ["b.ts"], to_agent: "bo" });
  await as("cy", "file_reservation_paths", { paths: ["docs/*.md"], exclusive: false });

  for (const field of ["old", "ok"]) {
    await call("define_message_type", {
      name: "job",
      schema: { required: ["n"] },
      reply_schema: { required: [field] },
    });
  }
  const job = { message_type: "job", payload: { n: [1, null, { a: "b" }] }, max_attempts: 1 };
  for (const _ of [1, 2, 3, 4]) await send("ada", "queue:work", job);
  await as("bo", "finish_task", { claim_id: await claim("work"), error: "Broken" });
  await as("bo", "finish_task", { claim_id: await claim("work"), forward_to: "queue:next" });
  await claim("work");
  return { file };
}

/** All that the API shows of a project, less what names the project itself or follows the clock. */
export async function everythingIn(admin, project_key) {
  const list = async (name, args) =>
    (await admin.rest(name, { project_key, limit: 1000, ...args })).result;
  const agents = await list("list_agents", { include_gone: true });
  const queues = await list("list_queues");
  const types = await list("list_message_types");
  const shown = {
    agents,
    queues,
    reservations: await list("list_file_reservations", { active_only: false }),
    unacknowledged: await list("list_unacknowledged"),
    search: await list("search_messages", { query: "needle OR afar OR broken" }),
    pins: await list("list_pins"),
    threads: await list("list_threads"),
    thread: await list("get_thread", { thread_id: "plan" }),
  };
  for (const { name } of types) {
    for (const version of [1, 2])
      shown[`${name} ${version}`] = await admin.rest("get_message_type", {
        project_key,
        name,
        version,
      });
  }
  for (const { name: queue } of queues) {
    for (const state of taskStates)
      shown[`${queue} ${state}`] = await list("list_tasks", { queue, state });
  }
  for (const agent_name of ["overseer", ...agents.map(({ name }) => name)]) {
    shown[`${agent_name} inbox`] = await list("fetch_inbox", { agent_name, include_bodies: true });
    shown[`${agent_name} contacts`] = await list("list_contacts", { agent_name });
  }
  for (const { type, id } of await list("list_events")) {
    if (!storesMessage(type)) continue;
    shown[`message ${id}`] = await admin
      .rest("get_message", { project_key, message_id: id })
      .catch(({ code }) => code);
  }
  const incidental = /^(project_id|last_active_ts|last_worker_ts|oldest_age_seconds)$/;
  return JSON.parse(
    JSON.stringify(shown, (key, value) => (incidental.test(key) ? undefined : value)),
  );
}
