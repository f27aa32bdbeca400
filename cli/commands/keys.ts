import type { Arguments } from "../../client/index.ts";
import { adminClient, JSON_FLAG } from "../connection/identity.ts";
import { showList, take } from "../connection/lists.ts";
import { isIssuedKey } from "../system/issued-key.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";
import { show, when } from "../terminal/output.ts";
import { warn } from "../terminal/print.ts";
import { table } from "../terminal/table.ts";

const USAGE = {
  usage: "keys [create NAME | revoke ID]",
  about:
    "Lists, makes or revokes keys, and lists or revokes approved OAuth apps. It needs an admin key. create prints only the new key, once.",
  positionals: [0, 2],
  flags: {
    role: {
      type: "string",
      value: "ROLE",
      default: "write",
      help: "For create: read, write or admin",
    },
    project: {
      type: "string",
      value: "PROJECT",
      help: "For create: the only project that it reaches",
    },
    agent: { type: "string", value: "NAME", help: "For create: the only agent that it acts as" },
    workspace: {
      type: "string",
      value: "NAME",
      help: "For create, with the root token: its workspace",
    },
    ...JSON_FLAG,
  },
} as const;

export async function run(args: string[]): Promise<undefined> {
  const {
    values,
    positionals: [action = "list", subject],
  } = parseFlags(args, USAGE);
  if (subject ? !["create", "revoke"].includes(action) : action !== "list") {
    throw misuse(USAGE, "Give nothing, or create and a name, or revoke and an id.");
  }
  // The id goes in an address, which proxies log.
  if (subject && isIssuedKey(subject)) {
    throw misuse(USAGE, "That is a key itself. agent-mail keys lists their ids and names.");
  }
  const mail = await adminClient();

  if (!subject) {
    showList(values.json, await take(mail, "list_keys", {}), "No keys.", (rows) =>
      table(
        rows.toSorted((a, b) => b.created_ts.localeCompare(a.created_ts)),
        {
          ID: ({ id }) => id,
          ROLE: ({ role }) => role,
          WORKSPACE: ({ workspace }) => workspace,
          PROJECT: ({ project, project_deleted }) =>
            project ?? (project_deleted ? "deleted" : "any"),
          AGENT: ({ agent }) => agent ?? "any",
          STATE: (key) =>
            key.revoked_ts ? `revoked ${when(key.revoked_ts)}` : `made ${when(key.created_ts)}`,
          USED: ({ last_used_ts }) => (last_used_ts ? when(last_used_ts) : "-"),
          NAME: ({ name, current, approved_by }) =>
            approved_by
              ? `${name}, approved with ${approved_by.name}`
              : `${name}${current ? " (this key)" : ""}`,
        },
      ),
    );
  } else if (action === "create") {
    const { json, role, ...scope } = values;
    // The server checks it, and names the roles.
    const wanted = { ...scope, name: subject, role } as Arguments<"create_key">;
    const key = await mail.call("create_key", wanted);
    if (!json) warn(`Made the ${key.role} key ${key.id}. It is shown only this once:`);
    show(json, key, () => key.token);
  } else {
    const key = await mail.call("revoke_key", { id: subject });
    show(values.json, key, () => `Revoked ${key.id}. It stops working within 30 seconds.`);
  }
}
