import { exports } from "cloudflare:workers";
import { describe, expect, it } from "vitest";
import { CALLER_HEADER } from "../../contract/access.ts";
import { operations } from "../../contract/operations.ts";
import { SESSION_HEADER } from "../../contract/sockets.ts";
import { client, keyFor, ORIGIN, profile, projectWith, root, unique } from "../support/api.ts";
import { oauthAt } from "../support/oauth.ts";
import { furnish, sampleCalls } from "../support/samples.ts";

// What each operation should allow is stated here, apart from the contract that it checks.
const ADMIN_ONLY =
  /_(key|webhook|skipped_event)s?$|^(remove_project_alias|redact|purge|rebuild|restore|delete|list_deleted)/;
const READS =
  /^(health|find|list|get|fetch|search|check|compare|whois|wait|download|collect|project_status|summarize)|_guard$/;
const OUTSIDE_PROJECTS =
  /^(health_check|find_checkout|join_checkout|list_projects|create_key|list_keys|revoke_key|list_deleted_projects|search_workspace|uninstall_precommit_guard)$/;
const MAKES_PROJECT = /^(ensure_project|macro_start_session)$/;

const actsAsAda = (name, args) => name !== "whois" && JSON.stringify(args).includes('"ada"');
const FOR_SESSIONS = /^(check_edit|list_edits|wait_for_change)$/;
const asReader = (name) =>
  READS.test(name) && !ADMIN_ONLY.test(name) && !FOR_SESSIONS.test(name) ? "ok" : "FORBIDDEN";
const asWriter = (name) => (ADMIN_ONLY.test(name) ? "FORBIDDEN" : "ok");
// A session that asks for a name that is not for it is given another.
const notAsAda = (name, args) =>
  actsAsAda(name, args) && name !== "open_session" ? "FORBIDDEN" : asWriter(name);

function fromAnotherWorkspace(name) {
  if (name === "revoke_key") return "NOT_FOUND";
  return OUTSIDE_PROJECTS.test(name) ? "ok" : "NOT_FOUND";
}

const asBo = (name, args) => (name === "deregister_agent" ? "FORBIDDEN" : notAsAda(name, args));

const oauth = oauthAt(ORIGIN, (url, init) => exports.default.fetch(url, init));

async function appOf({ token }, choices = {}) {
  const { access_token } = await (await oauth.app()).tokens({ key: token, ...choices });
  return client(access_token);
}

/** An app that has been used, and then loses the key or app that `choose` picks from its listing. */
const revokedApp = (choose) => [
  async ({ key, admin }) => {
    const app = await appOf(await key({}));
    await app.rest("health_check");
    const listed = (await admin.rest("list_keys")).result.find(({ kind }) => kind === "app");
    await admin.rest("revoke_key", { id: choose(listed).id });
    return app;
  },
  () => "UNAUTHENTICATED",
];

const adasSession = encodeURIComponent(
  JSON.stringify({ id: "sample-session", agent: "ada", ...profile }),
);

const KINDS = {
  "no key": [() => client(undefined), () => "UNAUTHENTICATED"],
  "an unknown key": [() => client("am_unknown"), () => "UNAUTHENTICATED"],
  "a revoked key": [
    async ({ key, admin }) => {
      const revoked = await key({ role: "admin" });
      await revoked.rest("health_check");
      await admin.rest("revoke_key", { id: revoked.id });
      return revoked;
    },
    () => "UNAUTHENTICATED",
  ],
  "a read key": [({ workspace }) => keyFor({ workspace, role: "read" }), asReader],
  "a write key": [({ shared }) => shared, asWriter],
  "an admin key": [({ admin }) => admin, () => "ok"],
  "a read key for the project": [({ key }) => key({ role: "read" }), asReader],
  "a write key for the project": [({ key }) => key({}), asWriter],
  "an admin key for the project": [({ key }) => key({ role: "admin" }), () => "ok"],
  "ada's own key": [
    ({ key }) => key({ agent: "ADA" }),
    (name) =>
      /^(create_agent_identity|deregister_agent)$/.test(name) ? "FORBIDDEN" : asWriter(name),
  ],
  "ada's own read key": [({ key }) => key({ agent: "ada", role: "read" }), asReader],
  "another agent's key": [({ key }) => key({ agent: "bo" }), asBo],
  "another agent's key that claims ada's session": [
    async ({ key }) =>
      client((await key({ agent: "bo" })).token, { [SESSION_HEADER]: adasSession }),
    asBo,
  ],
  "an admin key in a model's hands": [
    ({ admin }) => client(admin.token, { [CALLER_HEADER]: "model" }),
    asWriter,
  ],
  "an admin key in a session's command": [
    ({ admin }) => client(admin.token, { [CALLER_HEADER]: "session" }),
    () => "ok",
  ],
  "an app that an admin approved": [({ admin }) => appOf(admin), asWriter],
  "an app that may only read": [({ admin }) => appOf(admin, { read_only: "on" }), asReader],
  "an app that acts as another agent": [({ admin }) => appOf(admin, { agent: "bo" }), asBo],
  "an app for another project": [
    async ({ admin }) => {
      await admin.rest("ensure_project", { human_key: "other" });
      return appOf(admin, { project: "other" });
    },
    (name) => (OUTSIDE_PROJECTS.test(name) ? asWriter(name) : "FORBIDDEN"),
  ],
  "a revoked app": revokedApp((app) => app),
  "an app whose key is revoked": revokedApp((app) => app.approved_by),
  "a shared key, once ada has her own": [
    async ({ workspace, shared }) => {
      await keyFor({ workspace, agent: "ada" });
      return shared;
    },
    // It is given another name.
    (name, args) => (name === "create_agent_identity" ? "ok" : notAsAda(name, args)),
  ],
  "an admin key, once ada has her own": [
    async ({ key, admin }) => {
      await key({ agent: "ada" });
      return admin;
    },
    () => "ok",
  ],
  "an admin key for another project": [
    async ({ admin, key }) => {
      await admin.rest("ensure_project", { human_key: "other" });
      return key({ project: "other", role: "admin" });
    },
    (name) => (OUTSIDE_PROJECTS.test(name) ? fromAnotherWorkspace(name) : "FORBIDDEN"),
  ],
  "an admin key of another workspace": [
    () => keyFor({ workspace: unique("other"), role: "admin" }),
    fromAnotherWorkspace,
    { skip: MAKES_PROJECT },
  ],
  "the root token, in another workspace": [
    () => root,
    (name) => (name === "revoke_key" ? "ok" : fromAnotherWorkspace(name)),
    { skip: MAKES_PROJECT },
  ],
};

function outcomeOf(call) {
  return call.then(
    () => "ok",
    // A restore is allowed if it gets as far as finding the project in use.
    ({ code }) => (code === "RESTORE_CONFLICT" ? "ok" : code),
  );
}

describe.each(["rest", "mcp"])("over %s", (transport) => {
  it.each(Object.keys(KINDS))("every operation treats %s as it should", async (kind) => {
    const [makeKey, expected, { skip } = {}] = KINDS[kind];
    const project = await projectWith("ada", "bo");
    const samples = sampleCalls(project, await furnish(project));
    const connection = await makeKey(project);
    const outcomes = {};
    const wanted = {};

    const deletionLast = operations.toSorted(
      (a, b) => (a.name === "delete_project") - (b.name === "delete_project"),
    );
    for (const { name, listed } of deletionLast) {
      // Another workspace would make a project of its own, which the workspace tests cover.
      if (skip?.test(name) || (transport === "mcp" && listed === "never")) continue;
      expect(samples, "Add the operation to test/support/samples.ts").toHaveProperty(name);
      wanted[name] = expected(name, samples[name]);
      outcomes[name] = await outcomeOf(connection[transport](name, samples[name]));
    }
    expect(outcomes).toEqual(wanted);
  });
});

it("lets no other key speak for a session, even an admin's", async () => {
  const project = await projectWith("ada", "bo");
  const samples = sampleCalls(project, await furnish(project));
  await project.shared.rest("open_session", samples.open_session);
  // Ending a session that the key does not have changes nothing, and so succeeds.
  const wanted = { open_session: "FORBIDDEN", end_session: "ok" };

  for (const { name } of operations.filter(({ input }) => "session_id" in input.shape)) {
    const outcome = await outcomeOf(project.admin.rest(name, samples[name]));
    expect(outcome, name).toBe(wanted[name] ?? "NOT_FOUND");
  }

  const { result } = await project.call("list_sessions");
  expect(result).toMatchObject([{ agent: "ada", editing_count: 0 }]);
});

it.each([
  ["a write key for the project", ({ key }) => key({}), "FORBIDDEN"],
  ["an admin key for the project", ({ key }) => key({ role: "admin" }), "FORBIDDEN"],
  ["an app for the project", ({ admin, slug }) => appOf(admin, { project: slug }), "FORBIDDEN"],
  ["a key of another workspace", () => keyFor({ workspace: unique("other") }), "NOT_FOUND"],
  ["a write key", ({ shared }) => shared, "ok"],
])("treats %s as it should when it moves a repository", async (_, makeKey, wanted) => {
  const project = await projectWith();
  const remote = "https://host.test/team/theirs.git";
  const theirs = await project.shared.rest("join_checkout", { remote });
  const connection = await makeKey(project);

  const moving = connection.rest("join_checkout", { remote, move_to: project.slug });

  expect(await outcomeOf(moving)).toBe(wanted);
  const found = await project.shared.rest("find_checkout", { remote });
  expect(found.project.slug).toBe(wanted === "ok" ? project.slug : theirs.project.slug);
});
