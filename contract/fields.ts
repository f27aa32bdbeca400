import { z } from "zod";
import { type LimitName, LONGEST_WAIT_SECONDS, WEEK_SECONDS } from "./limits.ts";
import { timestampToMicros } from "./time.ts";

/** Ties a field to a row of the limits table, which is checked before validation. */
export function limited<Schema extends z.ZodType>(schema: Schema, limit: LimitName): Schema {
  return schema.meta({ "x-limit": limit });
}

export const label = limited(z.string().trim(), "label_characters");
export const note = limited(z.string(), "note_characters");
export const id = z.int().min(1);
export const afterId = z.int().min(0);
export const timestamp = z.string().meta({ format: "date-time" });

export const isoTime = z
  .string()
  .trim()
  .refine(
    (text) => !Number.isNaN(timestampToMicros(text)),
    "must be an ISO-8601 time, such as 2027-01-15T10:00:00Z",
  );

export const duration = z.int().min(1).max(WEEK_SECONDS);

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Passed on untouched. Zod's own records copy their input, and drop a `__proto__` key. */
export const jsonObject = z
  .unknown()
  .refine(isObject, {
    error: ({ input }) => (input === undefined ? "is required" : "must be a JSON object"),
  })
  .meta({ type: "object" }) as z.ZodType<JsonObject, JsonObject>;

/** A longer wait is cut short of the 60 seconds after which MCP clients give up on a call. */
export const waitSeconds = z
  .int()
  .min(0)
  .overwrite((seconds) => Math.min(seconds, LONGEST_WAIT_SECONDS))
  .describe(`Up to ${LONGEST_WAIT_SECONDS}`);

/** Template text such as `YOUR_AGENT_NAME` or `<project>` that someone forgot to fill in. */
const PLACEHOLDER = /^\/?(your[_-](project|agent)([_-]\w+)?|<.*>|\$\{?\w+\}?|\{\{?\w+\}?\})$/i;
const filledIn = z.refine<string>((text) => !PLACEHOLDER.test(text), {
  error: "is a placeholder; put the real value in its place",
  abort: true,
});

export const projectKey = limited(z.string().trim().min(1).check(filledIn), "pattern_characters");

/** Optional only on a pinned connection, which the dispatcher checks. */
export const inProject = { project_key: projectKey.optional() };

export const NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/;

/** Whether an agent can go by this name: `plainName` takes it as it stands. */
export function isPlainName(text: string): boolean {
  return NAME.test(text) && !PLACEHOLDER.test(text);
}

export const plainName = z
  .string()
  .trim()
  .min(1, { abort: true })
  .check(filledIn)
  .regex(NAME, "must be 1 to 64 letters, digits, '.', '_' or '-', starting with a letter or digit");

/** A recipient as a caller writes it: an agent, here or in another project, or a queue. */
export const address = label.min(1).check(filledIn);

export const asAgent = { ...inProject, agent_name: plainName };
export const maybeAsAgent = { ...inProject, agent_name: plainName.optional() };

/** A larger page size is served as the largest page, and `has_more` tells the rest. */
export function pageSize(fallback: number): z.ZodDefault<z.ZodInt> {
  return z.int().min(1).default(fallback);
}

const nextArguments = z
  .record(z.string(), z.union([z.int(), z.string()]))
  .describe("Arguments to add to the same call to get what follows this page.");

export interface Page<Row> {
  result: Row[];
  has_more: boolean;
  next?: Record<string, number | string> | undefined;
}

export function pageOf<Row extends z.ZodType>(row: Row) {
  return z.object({ result: z.array(row), has_more: z.boolean(), next: nextArguments.optional() });
}

/** Things the caller should know about a call that still succeeded. */
export const warnings = z.array(z.string()).optional();
