import { z } from "zod";
import { type FieldSchema, inputSchemaOf } from "./json-schema.ts";
import { limits } from "./limits.ts";
import type { Operation } from "./operation.ts";

/** One argument, described for a person. The /docs page and docs/tools.md both show these. */
export interface ArgumentRow {
  name: string;
  type: string;
  /** "required", the default value, or nothing. */
  presence: string;
  bounds: string;
  description: string;
}

function typeOf(field: FieldSchema): string {
  if (field.enum) return field.enum.join(", ");
  return field.items ? `list of ${typeOf(field.items)}` : field.type;
}

function boundsOf(field: FieldSchema): string {
  const limit = field["x-limit"];
  if (limit) {
    const unit = field.type === "array" ? "items" : limit.replace(/.*_/, "");
    return `up to ${limits[limit].max.toLocaleString("en-US")} ${unit}`;
  }
  const { minimum, maximum = Number.MAX_SAFE_INTEGER } = field;
  return maximum < Number.MAX_SAFE_INTEGER ? `${minimum} to ${maximum}` : "";
}

export function argumentRows(operation: Operation): ArgumentRow[] {
  const { properties = {}, required = [] } = inputSchemaOf(operation);
  return Object.entries(properties).map(([name, field]) => {
    const fallback = field.default === undefined ? "" : `default ${JSON.stringify(field.default)}`;
    const project = name === "project_key" || name === "human_key" ? "required unless pinned" : "";
    return {
      name,
      type: typeOf(field),
      presence: required.includes(name) ? "required" : fallback || project,
      bounds: boundsOf(field),
      description: field.description ?? "",
    };
  });
}

export function resultOutline({ output, bytes }: Operation): string {
  return bytes === "response" ? "the file's bytes" : outlineOf(output);
}

/** A result's fields in one line, such as `{id, result: [{name}], next?}`. */
function outlineOf(schema: z.core.$ZodType): string {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable) {
    return outlineOf(schema.unwrap());
  }
  if (schema instanceof z.ZodArray) return `[${outlineOf(schema.element)}]`;
  if (!(schema instanceof z.ZodObject)) return "";
  const fields = Object.entries<z.ZodType>(schema.shape).map(([name, field]) => {
    const inner = outlineOf(field);
    return `${name}${field instanceof z.ZodOptional ? "?" : ""}${inner && `: ${inner}`}`;
  });
  return `{${fields.join(", ")}}`;
}
