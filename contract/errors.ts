import { shortened } from "./text.ts";

/** Every error code, with its HTTP status and whether the same call may succeed later. */
export const errorCodes = {
  INVALID_ARGUMENT: { status: 400, retryable: false },
  INVALID_PAYLOAD: { status: 400, retryable: false },
  UNAUTHENTICATED: { status: 401, retryable: false },
  FORBIDDEN: { status: 403, retryable: false },
  CONTACT_BLOCKED: { status: 403, retryable: false },
  CONTACT_REQUIRED: { status: 403, retryable: false },
  NOT_FOUND: { status: 404, retryable: false },
  RECIPIENT_NOT_FOUND: { status: 404, retryable: false },
  UNKNOWN_TOOL: { status: 404, retryable: false },
  AMBIGUOUS_PROJECT: { status: 409, retryable: false },
  IDEMPOTENCY_CONFLICT: { status: 409, retryable: false },
  RESERVATION_ACTIVE: { status: 409, retryable: false },
  DEADLOCK: { status: 409, retryable: false },
  LOOP_STOPPED: { status: 409, retryable: false },
  CLAIM_LOST: { status: 409, retryable: false },
  WRONG_TASK_STATE: { status: 409, retryable: false },
  RESTORE_CONFLICT: { status: 409, retryable: false },
  LIMIT_EXCEEDED: { status: 413, retryable: false },
  RATE_LIMITED: { status: 429, retryable: true },
  INTERNAL: { status: 500, retryable: false },
  NOT_CONFIGURED: { status: 503, retryable: false },
  UNAVAILABLE: { status: 503, retryable: true },
  SEARCH_UNAVAILABLE: { status: 503, retryable: true },
  PROJECT_FULL: { status: 507, retryable: false },
} as const;

export type ErrorCode = keyof typeof errorCodes;

export interface ErrorBody {
  code: ErrorCode;
  message: string;
  retryable: boolean;
  details: Record<string, unknown>;
}

/** A refusal that the caller can act on. Its message says what to do next. */
export class MailError extends Error {
  readonly code: ErrorCode;
  readonly details: Record<string, unknown>;

  constructor(code: ErrorCode, message: string, details: Record<string, unknown> = {}) {
    super(message);
    this.name = "MailError";
    this.code = code;
    this.details = details;
  }

  static from({ code, message, details }: ErrorBody): MailError {
    return new MailError(code, message, details);
  }

  toJSON(): ErrorBody {
    const { code, message, details } = this;
    return { code, message, retryable: errorCodes[code].retryable, details };
  }
}

/** Quotes a caller's text for an error message, cut short so that it can't flood the reader. */
export function quoted(text: string): string {
  return `'${shortened(text, 200)}'`;
}
