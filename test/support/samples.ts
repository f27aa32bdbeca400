import { profile } from "./api.ts";
import { RECEIVER } from "./mock-receiver.ts";

const webhook = { url: RECEIVER, events: ["project.restored"] };

/** Prepares a project with `ada` and `bo`, in which every sample call below can succeed. */
export async function furnish(project) {
  await project.join("cy");
  const { attachments } = await project.bo.send(["ada"], {
    thread_id: "plan",
    attachments: [{ name: "a.json", text: "{}" }],
  });
  await project.bo.reserve(["held.ts"]);
  await project.bo.release();
  const { id } = await project.key({ role: "read" });
  await project.call("define_message_type", { name: "note", schema: { type: "object" } });
  const claim = async () => {
    await project.ada.send(["queue:work"], { max_attempts: 1 });
    return (await project.ada.call("claim_task", { queue: "work" })).task;
  };
  const [dead, claimed, other] = [await claim(), await claim(), await claim()];
  await project.ada.call("finish_task", { claim_id: dead.claim_id, error: "broken" });
  const hook = await project.admin.rest("create_webhook", {
    project_key: project.slug,
    ...webhook,
  });
  return {
    webhookId: hook.id,
    sha256: attachments[0].sha256,
    keyId: id,
    deadId: dead.id,
    claimId: claimed.claim_id,
    taskId: other.id,
  };
}

const agent_name = "ada";
const inSession = { agent_name, session_id: "sample-session" };
const checkout = "sample-checkout";
const draft = { sender_name: "ada", to: ["bo"], subject: "Subject", body_md: "Body" };

/** Valid arguments for every operation, acting as `ada` wherever an agent acts. */
export function sampleCalls({ slug }, { sha256, keyId, webhookId, deadId, claimId, taskId }) {
  const inProject = {
    project_status: {},
    list_project_aliases: {},
    remove_project_alias: { path: "/srv/elsewhere" },
    register_agent: { ...profile, name: "ada" },
    create_agent_identity: { ...profile, name_hint: "ada" },
    whois: { agent_name },
    list_agents: {},
    list_recent_agents: {},
    send_message: draft,
    send_message_batch: { messages: [draft] },
    reply_message: { message_id: 1, sender_name: "ada", body_md: "Reply" },
    fetch_inbox: { agent_name },
    wait_for_mail: { agent_name, wait_seconds: 0 },
    list_events: { agent: "ada" },
    list_recent_events: {},
    list_reservation_waits: {},
    get_message: { agent_name, message_id: 1 },
    get_thread: { agent_name, thread_id: "plan" },
    summarize_thread: { agent_name, thread_id: "plan" },
    macro_prepare_thread: { agent_name, thread_id: "plan", ...profile },
    fetch_topic: { agent_name, topic_name: "news" },
    fetch_outbox: { agent_name },
    list_messages: {},
    list_threads: {},
    list_pins: {},
    pin_message: { agent_name, message_id: 1 },
    mark_message_read: { agent_name, message_id: 1 },
    acknowledge_message: { agent_name, message_id: 1 },
    search_messages: { agent_name, query: "body" },
    define_message_type: { name: "note", schema: { type: "object" } },
    list_message_types: {},
    get_message_type: { name: "note" },
    collect_replies: { agent_name, message_ids: [taskId] },
    claim_task: { agent_name, queue: "empty" },
    extend_claim: { agent_name, claim_id: claimId },
    watch_claim: { agent_name, claim_id: claimId },
    finish_task: { agent_name, claim_id: claimId },
    cancel_task: { agent_name, task_id: taskId },
    requeue_task: { agent_name, task_id: deadId },
    requeue_dead_tasks: { agent_name, queue: "empty" },
    cancel_dead_tasks: { agent_name, queue: "empty" },
    list_queues: {},
    list_stuck_tasks: {},
    list_edited_files: { path: "src/**" },
    list_tasks: { queue: "work" },
    file_reservation_paths: { agent_name, paths: ["a.ts"] },
    check_file_reservations: { agent_name, paths: ["a.ts"] },
    list_file_reservations: {},
    dismiss_branch: { agent_name, branch: "try/*" },
    list_dismissed_branches: {},
    report_changes: { agent_name, proof: "one", position: {}, digest: "none" },
    compare_changes: { checkout: "one", position: {}, paths: [] },
    list_conflicts: {},
    list_landings: {},
    report_landing: { agent_name, queue: checkout, target: "main", waiting: [], checking: [] },
    renew_file_reservations: { agent_name },
    release_file_reservations: { agent_name },
    transfer_file_reservations: { agent_name, to_agent: "bo" },
    force_release_file_reservation: { agent_name, file_reservation_id: 1 },
    macro_file_reservation_cycle: { agent_name, paths: ["b.ts"], auto_release: true },
    install_precommit_guard: { code_repo_path: "/srv/app" },
    deregister_agent: { agent_name: "cy" },
    get_briefing: { agent_name },
    list_sessions: {},
    list_refusals: {},
    open_session: { ...inSession, program: "test", checkout },
    update_session: inSession,
    check_edit: { ...inSession, files: [{ path: "c.ts", stamp: "1", checkout }] },
    settle_edits: { ...inSession, checkout, made: [{ path: "d.ts", stamp: "1" }] },
    wait_for_change: { ...inSession, checkout, path: "c.ts" },
    list_edits: { ...inSession, checkout },
    take_news: inSession,
    watch_news: inSession,
    end_session: inSession,
    reply_automatically: { message_id: 1, sender_name: "ada", body_md: "Reply" },
    list_unacknowledged: {},
    upload_attachment: {},
    download_attachment: { sha256 },
    get_attachment: { sha256 },
    set_contact_policy: { agent_name, policy: "open" },
    request_contact: { from_agent: "ada", to_agent: "bo" },
    respond_contact: { to_agent: "ada", from_agent: "bo", accept: true },
    list_contacts: { agent_name },
    macro_contact_handshake: { requester: "ada", target: "bo" },
    create_webhook: webhook,
    list_webhooks: {},
    test_webhook: { id: webhookId },
    list_skipped_events: { id: webhookId },
    resend_skipped_events: { id: webhookId },
    delete_webhook: { id: webhookId },
    redact_message: { message_id: 1 },
    purge_old_messages: {},
    rebuild_search_index: {},
    restore_project: { entries: [] },
    delete_project: {},
  };
  return {
    health_check: {},
    list_projects: {},
    create_key: { name: "sample", role: "read" },
    list_keys: {},
    list_deleted_projects: {},
    search_workspace: { query: "body" },
    uninstall_precommit_guard: { code_repo_path: "/srv/app" },
    revoke_key: { id: keyId },
    find_checkout: { remote: "/srv/sample", remembered: slug },
    join_checkout: { remote: "/srv/sample", remembered: slug },
    ensure_project: { human_key: slug },
    macro_start_session: { human_key: slug, ...profile, agent_name },
    ...Object.fromEntries(
      Object.entries(inProject).map(([name, args]) => [name, { project_key: slug, ...args }]),
    ),
  };
}
