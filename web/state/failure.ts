import { AgentMailError } from "../../client/index.ts";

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

/** The server words its refusals for a model, and these ones tell it which tool to call next. */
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
    default:
      return error.message;
  }
}

/** Words an error for a person. */
export function toFailure(error: unknown): Failure {
  if (error instanceof AgentMailError) {
    return { code: error.code, message: wordsFor(error), retryable: error.retryable };
  }
  return { message: error instanceof Error ? error.message : String(error), retryable: false };
}
