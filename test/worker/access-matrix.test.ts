import { describe, expect, it } from "vitest";
import { operations } from "../../contract/operations.ts";
import { client, keyFor, projectWith, root, unique } from "../support/api.ts";
import { furnish, sampleCalls } from "../support/samples.ts";

// What each operation should allow is stated here, apart from the contract that it checks.
const ADMIN_ONLY =
  /_(key|webhook)s?$|^(remove_project_alias|redact|purge|rebuild|restore|delete|list_deleted)/;
const READS =
  /^(health|find|list|get|fetch|search|check|compare|whois|wait|download|collect|project_status|summarize)|_guard$/;
const OUTSIDE_PROJECTS =
  /^(health_check|find_checkout|join_checkout|list_projects|create_key|list_keys|revoke_key|list_deleted_projects|search_workspace|uninstall_precommit_guard)$/;
const MAKES_PROJECT = /^(ensure_project|macro_start_session)$/;

const actsAsAda = (name, args) => name !== "whois" && JSON.stringify(args).includes('"ada"');
const FOR_SESSIONS = /^(check_edit|list_edits)$/;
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
  "another agent's key": [
    ({ key }) => key({ agent: "bo" }),
    (name, args) => (name === "deregister_agent" ? "FORBIDDEN" : notAsAda(name, args)),
  ],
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
      outcomes[name] = await connection[transport](name, samples[name]).then(
        () => "ok",
        // A restore is allowed if it gets as far as finding the project in use.
        ({ code }) => (code === "RESTORE_CONFLICT" ? "ok" : code),
      );
    }
    expect(outcomes).toEqual(wanted);
  });
});
