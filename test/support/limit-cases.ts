import { inGroups } from "../../common/groups.ts";
import { limits } from "../../contract/limits.ts";
import { profile, range, untilWaiting } from "./api.ts";
import { RECEIVER } from "./mock-receiver.ts";

interface LimitCase {
  /** Gives the call of a given size. It is made past the limit first, and then at it. */
  prepare(project, max: number): unknown;
  /** For a limit on what a call costs or returns: sizes of input on either side of it. */
  at?: number;
  past?: number;
}

/** These end a page early, and refuse nothing. */
export const pageLimits = ["page_rows", "page_bytes"];

const simply = (call): LimitCase => ({ prepare: (project) => (size) => call(project, size) });
const names = (count, prefix = "n") => range(count).map((index) => `${prefix}${index}`);
const addWebhook = ({ admin, slug }, args = {}) =>
  admin.rest("create_webhook", { project_key: slug, url: RECEIVER, ...args });
const held = (to) => ({ to, payload: {}, hold_seconds: 60 });

/** A text of two-byte letters, so that counting characters for bytes would be seen. */
const textOf = (bytes) => "é".repeat(bytes >> 1) + "x".repeat(bytes % 2);
const objectOf = (bytes) => ({ title: textOf(bytes - '{"title":""}'.length) });

export const limitCases: Record<string, LimitCase> = {
  request_bytes: simply(({ ada }, size) =>
    ada.call(
      "file_reservation_paths",
      {},
      { body: '{"agent_name":"ada","paths":"a"}'.padEnd(size) },
    ),
  ),
  body_bytes: simply(({ ada }, size) => ada.send(["bo"], { body_md: textOf(size) })),
  payload_bytes: simply(({ ada }, size) => ada.send(["bo"], { payload: objectOf(size) })),
  attachment_bytes: simply(({ shared, slug }, size) =>
    shared.rest("upload_attachment", { project_key: slug }, { body: new Uint8Array(size) }),
  ),
  inline_bytes: simply(({ ada }, size) =>
    ada.send(["bo"], { attachments: [{ name: "a", text: textOf(size) }] }),
  ),
  attachments: simply(({ ada }, size) =>
    ada.send(["bo"], { attachments: names(size).map((name) => ({ name, text: name })) }),
  ),
  json_depth: simply(({ ada }, size) =>
    ada.send(["bo"], { payload: range(size).reduce((inner) => ({ inner }), 0) }),
  ),
  schema_bytes: simply((project, size) =>
    project.call("define_message_type", { name: "t", schema: objectOf(size) }),
  ),
  schema_steps: {
    at: 100,
    past: 1000,
    async prepare(project) {
      const schema = {
        properties: { v: { items: { allOf: range(1000).map(() => ({ minimum: 0 })) } } },
      };
      await project.call("define_message_type", { name: "t", schema });
      return (size) => project.ada.send(["bo"], { message_type: "t", payload: { v: range(size) } });
    },
  },
  recipients: simply(({ ada }, size) => ada.send(["bo"], { ...held(names(size - 1)), cc: "bo" })),
  batch_messages: simply(({ ada }, size) => ada.sendBatch(range(size).map(() => held("bo")))),
  batch_recipients: simply(({ ada }, size) =>
    ada.sendBatch([...inGroups(names(size), limits.recipients.max)].map(held)),
  ),
  batch_dependencies: {
    async prepare({ ada }) {
      const { id } = await ada.send(["queue:work"]);
      const task = (depends_on) => ({ to: ["queue:work"], payload: {}, depends_on });
      return (size) =>
        ada.sendBatch([...inGroups(Array(size).fill(id), limits.paths.max)].map(task));
    },
  },
  other_projects: {
    async prepare({ ada, shared }, max) {
      for (const human_key of names(max + 1)) {
        await shared.rest("macro_start_session", { ...profile, human_key, agent_name: "bo" });
      }
      return (size) => ada.send(names(size, "bo@n"));
    },
  },
  restore_entries: {
    async prepare(project) {
      const { admin, slug } = await project.sibling("empty");
      const entry = {
        ts: "2027-01-01",
        type: "project.path_added",
        audience: [],
        confidential: false,
      };
      return (size) =>
        admin.rest("restore_project", {
          project_key: slug,
          entries: names(size, "/").map((path, at) => ({ ...entry, seq: at + 1, data: { path } })),
        });
    },
  },
  paths: simply(({ ada }, size) => ada.reserve(names(size))),
  pattern_characters: simply(({ ada }, size) => ada.reserve(["é".repeat(size)])),
  file_characters: simply(({ call }, size) =>
    call("check_file_reservations", { paths: ["a.ts".padStart(size, "folder/")], literal: true }),
  ),
  brace_alternatives: simply(({ ada }, size) => ada.reserve([`{${names(size)}}`])),
  overlap_steps: {
    at: 50,
    past: 100,
    async prepare({ ada, bo }) {
      await bo.reserve(names(1000).map((name) => `src/${name}.ts`));
      return (size) => ada.reserve(names(size).map((name) => `/*x${name}*/**`));
    },
  },
  agent_reservations: {
    async prepare({ ada }, max) {
      for (const paths of inGroups(names(max - 1), limits.paths.max)) await ada.reserve(paths);
      return (size) => ada.reserve(names(size - max + 1, "last"));
    },
  },
  held_bytes: {
    async prepare({ ada }, max) {
      const paths = range(max / 2048).map((index) => String(index).padStart(48, "0"));
      const reason = "x".repeat(2000);
      for (const some of inGroups(paths, limits.paths.max)) await ada.reserve(some, { reason });
      return async (size) => {
        await (size > max ? ada.reserve(["x"]) : ada.release({ paths: ["x"] }));
        return ada.release();
      };
    },
  },
  sessions: {
    async prepare(project, max) {
      const open = (session_id) =>
        project.call("open_session", {
          session_id,
          program: "test",
          checkout: "checkout",
          parent_id: session_id === "session-0" ? undefined : "session-0",
        });
      for (const id of names(max - 1, "session-")) await open(id);
      return async (size) => {
        await open("last-session");
        return size > max ? open("one-too-many") : open("last-session");
      };
    },
  },
  reservation_waits: {
    async prepare(project, max) {
      const { ada, bo } = project;
      await bo.reserve(["src/**"]);
      const waits = [];
      const wait = (path) => ada.reserve([path], { wait_seconds: 50 });
      for (const some of inGroups(names(max - 1, "src/"), 100)) {
        waits.push(...some.map(wait));
        await untilWaiting(project, waits.length);
      }
      return async (size) => {
        if (size > max) {
          waits.push(wait("src/last"));
          await untilWaiting(project, max);
          return wait("src/extra");
        }
        await bo.release();
        return Promise.all(waits);
      };
    },
  },
  query_characters: simply(({ ada }, size) => ada.search("é".repeat(size))),
  query_repeats: simply(({ ada }, size) => ada.search(`"${"a ".repeat(size)}"`)),
  label_characters: simply(({ ada }, size) =>
    ada.send(["bo"], { idempotency_key: "é".repeat(size) }),
  ),
  note_characters: simply(({ ada }, size) => ada.reserve(["a"], { reason: "é".repeat(size) })),
  dismissals: {
    async prepare(project, max) {
      const dismiss = (branch, dismissed = true) =>
        project.call("dismiss_branch", { branch, dismissed });
      for (const branch of names(max)) await dismiss(branch);
      return async (size) => {
        if (size === max) await dismiss(names(max)[0], false);
        return dismiss("one-more");
      };
    },
  },
  webhooks: {
    async prepare(project, max) {
      for (const _ of range(max - 1)) await addWebhook(project);
      const last = await addWebhook(project);
      return async (size) => {
        if (size === max)
          await project.admin.rest("delete_webhook", { project_key: project.slug, id: last.id });
        return addWebhook(project);
      };
    },
  },
  webhook_events: simply((project, size) => addWebhook(project, { events: Array(size).fill("*") })),
  url_characters: simply((project, size) =>
    addWebhook(project, { url: `${RECEIVER}/`.padEnd(size, "x") }),
  ),
  result_bytes: {
    // Each reservation in the answer repeats its reason, which JSON writes as 12,000 bytes.
    at: 519,
    ...simply(({ ada }, size) => ada.reserve(names(size), { reason: "\u0001".repeat(2000) })),
  },
};
