import { z } from "zod";
import { facts, inParts, oneLineJson, rows, textOf, words } from "./brief.ts";
import {
  inProject,
  jsonObject,
  label,
  limited,
  note,
  pageOf,
  pageSize,
  plainName,
  timestamp,
} from "./fields.ts";
import { defineOperation } from "./operation.ts";

const schema = limited(jsonObject, "schema_bytes");

const summary = z.object({
  name: z.string(),
  version: z.int(),
  description: z.string(),
  defined_ts: timestamp,
});

function typeLine({ name, version, description }: z.output<typeof summary>): string {
  return facts(name, `version ${version}`, description && words(description));
}

export const defineMessageType = defineOperation({
  name: "define_message_type",
  description: "Set JSON Schemas for a message_type's payloads and replies.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["PUT", "/v1/projects/{project}/message-types/{name}"],
  rare: ["description"],
  ignored: ["agent_name"],
  input: {
    ...inProject,
    name: plainName,
    schema,
    reply_schema: schema.optional(),
    description: note.default(""),
  },
  output: summary,
  brief: ({ name, version }) => `Type ${name} is at version ${version}.`,
});

export const listMessageTypes = defineOperation({
  name: "list_message_types",
  description: "List the project's message types, without their schemas.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/message-types"],
  input: { ...inProject, limit: pageSize(100), cursor: label.optional() },
  output: pageOf(summary),
  brief: (page) => rows(page, "No message types.", typeLine),
});

export const getMessageType = defineOperation({
  name: "get_message_type",
  description: "See a message_type's schemas.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/message-types/{name}"],
  readInParts: true,
  ignored: ["agent_name"],
  input: { ...inProject, name: plainName, version: z.int().min(1).optional() },
  output: summary.extend({ schema: jsonObject, reply_schema: jsonObject.optional() }),
  brief: (type, { part }) => [
    typeLine(type),
    inParts(
      textOf([
        `schema: ${oneLineJson(type.schema)}`,
        type.reply_schema && `reply_schema: ${oneLineJson(type.reply_schema)}`,
      ]),
      part,
      `get_message_type name=${type.name} version=${type.version}`,
    ),
  ],
});
