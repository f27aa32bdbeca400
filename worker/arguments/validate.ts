import { z } from "zod";
import type { Arguments } from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import type { Operation } from "../../contract/operation.ts";
import { operations } from "../../contract/operations.ts";

const ISSUES_SHOWN = 5;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: "a string",
  int: "a whole number",
  number: "a whole number",
  boolean: "true or false",
  array: "a list, written as a JSON array",
  object: "a JSON object",
};

/** The rest of a sentence that starts with the field's name. */
function describe(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type":
      if (issue.input === undefined) return "is required";
      return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case "too_small":
      return issue.origin === "string" || issue.origin === "array"
        ? "cannot be empty"
        : `must be at least ${issue.minimum}`;
    case "too_big":
      return `must be at most ${issue.maximum}`;
    case "invalid_value":
      return `must be one of ${issue.values.join(", ")}`;
    default:
      return undefined;
  }
}

function pathOf({ path }: z.core.$ZodIssue): string {
  return path
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`))
    .join("")
    .slice(1);
}

/** A Worker may compile code only while it starts, so the everyday operations' checks are made now. */
const compiled = new Map<Operation, Operation["input"]>(
  operations.filter(({ listed }) => listed === "core").map((each) => [each, z.compile(each.input)]),
);

export function validateArguments(operation: Operation, repaired: Arguments): Arguments {
  const parsed = (compiled.get(operation) ?? operation.input).safeParse(repaired, {
    error: describe,
  });
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.slice(0, ISSUES_SHOWN);
  throw new MailError(
    "INVALID_ARGUMENT",
    issues.map((issue) => `${pathOf(issue)} ${issue.message}.`).join(" "),
    { fields: issues.map(pathOf) },
  );
}
