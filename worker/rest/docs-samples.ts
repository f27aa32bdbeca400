import type { JsonObject } from "../../contract/fields.ts";
import { inputSchemaOf } from "../../contract/json-schema.ts";
import type { Operation } from "../../contract/operation.ts";
import type { AnyOperation } from "../../contract/operations.ts";
import { hasBody, pathParameters } from "../../contract/routes.ts";

/** The samples share one story, which the first steps of /docs set up: Ada and Bo work in `demo`. */
const VALUES: Readonly<JsonObject> = {
  project_key: "demo",
  agent_name: "Bo",
  sender_name: "Ada",
  from_agent: "Ada",
  to_agent: "Bo",
  requester: "Ada",
  target: "Bo",
  program: "curl",
  model: "none",
  name: "review",
  queue: "review",
  thread_id: "1",
  topic_name: "plans",
  query: "hello",
  policy: "open",
  paths: ["src/app.ts"],
  message_ids: [1],
};

const letter = { to: ["Bo"], subject: "Hello", body_md: "My first message." };

/** Arguments that a schema calls optional, though a useful call has them. */
const USUAL: Readonly<Record<string, JsonObject>> = {
  macro_start_session: { human_key: "demo", agent_name: "Ada" },
  ensure_project: { human_key: "demo" },
  register_agent: { name: "Bo" },
  send_message: letter,
  send_message_batch: { sender_name: "Ada", messages: [letter] },
  reply_message: { sender_name: "Bo", body_md: "Hello back." },
  fetch_inbox: { include_bodies: true },
  collect_replies: { agent_name: "Ada" },
  finish_task: { body_md: "Done." },
  transfer_file_reservations: { to_agent: "Ada" },
} satisfies Partial<Record<AnyOperation["name"], JsonObject>>;

const OF_TYPE: Readonly<JsonObject> = { integer: 1, boolean: true, array: [], object: {} };

/** What only an earlier answer can give, such as a claim's id, is a name in capitals. */
function argumentsFor(operation: Operation): JsonObject {
  const { required = [], properties = {} } = inputSchemaOf(operation);
  const inPath = pathParameters(operation).map(({ field }) => field);
  const entries = [...inPath, ...required].map((name) => [
    name,
    VALUES[name] ?? OF_TYPE[Object(properties[name]).type] ?? name.toUpperCase(),
  ]);
  return { ...Object.fromEntries(entries), ...USUAL[operation.name] };
}

/** Where the reader is, and what their key is bound to. */
export interface Reader {
  origin: string;
  project: string | undefined;
  agent: string | undefined;
}

export function curlFor(operation: Operation, { origin, project, agent }: Reader): string {
  // A key that is bound to an agent can act only as that one, so it plays both parts.
  const cast = new Map<unknown, string | undefined>([
    ["demo", project],
    ["Ada", agent],
    ["Bo", agent],
  ]);
  const args: JsonObject = JSON.parse(JSON.stringify(argumentsFor(operation)), (name, value) =>
    name === "to_agent" || name === "target" ? value : (cast.get(value) ?? value),
  );
  let [method, path]: [string, string] = [...operation.route];
  for (const { parameter, field } of pathParameters(operation)) {
    path = path.replace(`{${parameter}}`, String(args[field]));
    delete args[field];
  }
  const pairs = Object.entries(args).map(([name, value]) => [name, String(value)]);
  const query = hasBody(operation) || pairs.length === 0 ? "" : `?${new URLSearchParams(pairs)}`;
  const body = hasBody(operation)
    ? ` \\\n  -d '${JSON.stringify(args)}'`
    : operation.bytes === "request"
      ? " --data-binary @FILE"
      : "";
  return `curl -X ${method} '${origin}${path}${query}' \\\n  -H "Authorization: Bearer $AGENT_MAIL_TOKEN"${body}`;
}
