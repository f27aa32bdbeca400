import { AgentMailError } from "../../client/index.ts";
import { routes } from "../../client/routes.ts";
import { describeBytes } from "../../common/bytes.ts";

export interface Failure {
  code?: AgentMailError["code"];
  message: string;
  retryable: boolean;
}

export const BAD_KEY = "That key is unknown or revoked.";

const anyOf = new Intl.ListFormat("en", { type: "disjunction" });

function unknownRecipients({ details, message }: AgentMailError): string {
  const suggestions = Object.entries((details.suggestions ?? {}) as Record<string, string[]>);
  if (suggestions.length === 0) return message.replace(/ Name recipients in to\.$/, "");
  const sentences = suggestions.map(
    ([name, near]) =>
      `There is no agent called ${name}.${near.length > 0 ? ` Did you mean ${anyOf.format(near)}?` : ""}`,
  );
  return `${sentences.join(" ")} Nothing was sent.`;
}

/** What the page's forms call the arguments that they fill. */
const FIELD_NAMES: Record<string, string> = {
  body_md: "The message",
  error: "The message",
  payload: "The data",
  url: "The address",
  events: "The list of event types",
};

/** The server writes for a model. This leaves out the sentences that name a tool for it to call. */
export function withoutAdvice(text: string): string {
  const namesTool = (sentence: string): boolean =>
    sentence.split(/\W/).some((word) => word.includes("_") && Object.hasOwn(routes, word));
  return text
    .split(/(?<=\.) /)
    .filter((sentence) => !namesTool(sentence))
    .join(" ");
}

function withFieldName(message: string): string {
  return message.replace(
    /^[a-z_]+(?= (is|must|cannot) )/,
    (name) => FIELD_NAMES[name] ?? `The ${name}`,
  );
}

function overLimit({ message, details: { limit, max } }: AgentMailError): string {
  const text = withFieldName(message);
  if (/_bytes$/.test(String(limit)))
    return text.replace(
      /is over .*/s,
      `is too long. It can have up to ${describeBytes(Number(max))}.`,
    );
  return text.replace(/ \(\w+\)\. Make it smaller.*/s, ".").replace(/(?<=characters) in .*/s, ".");
}

function wordsFor(error: AgentMailError): string {
  switch (error.code) {
    case "UNAUTHENTICATED":
      return BAD_KEY;
    case "UNREACHABLE":
      return "The server is not answering. Check your connection, and that the server is running.";
    case "RECIPIENT_NOT_FOUND":
      return unknownRecipients(error);
    case "IDEMPOTENCY_CONFLICT":
      return "The first try had already gone through, before your last changes.";
    case "NOT_FOUND":
      return error.message.replace(/(?<=not found\.).*/s, "");
    case "LIMIT_EXCEEDED":
      return overLimit(error);
    case "INVALID_ARGUMENT":
      return withFieldName(error.message);
    default:
      return withoutAdvice(error.message) || error.message;
  }
}

/** Words an error for a person. */
export function toFailure(error: unknown): Failure {
  if (error instanceof AgentMailError) {
    return { code: error.code, message: wordsFor(error), retryable: error.retryable };
  }
  return { message: error instanceof Error ? error.message : String(error), retryable: false };
}
