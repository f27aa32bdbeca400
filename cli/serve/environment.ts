import { isToken } from "../connection/settings.ts";
import { CliError } from "../system/exit.ts";
import { isIssuedKey } from "../system/issued-key.ts";
import { warn } from "../terminal/print.ts";

interface Variable {
  isValid(value: string): boolean;
  expected: string;
}

const BYTES: Variable = {
  isValid: isPositiveInteger,
  expected: "a whole number of bytes, such as 1000000000",
};

const VARIABLES: Record<string, Variable> = {
  AGENT_MAIL_TOKEN: { isValid: isToken, expected: "ASCII characters with no spaces" },
  AGENT_MAIL_RATE_LIMIT: {
    isValid: isPositiveInteger,
    expected: "a whole number of requests per minute, such as 6000",
  },
  AGENT_MAIL_PROJECT_BYTES: BYTES,
  AGENT_MAIL_HISTORY_BYTES: BYTES,
  AGENT_MAIL_ORIGINS: {
    isValid: (value) => value.split(",").every((name) => isHostName(name.trim())),
    expected: "host names with no scheme or port, such as app.example.com,tools.example.com",
  },
  AGENT_MAIL_LOG: {
    isValid: (value) => ["info", "warn", "error"].includes(value),
    expected: "info, warn or error",
  },
};

/** Picks out the variables that the Worker reads. An empty one counts as not set. */
export function readWorkerVars(environment: NodeJS.ProcessEnv): Record<string, string> {
  const vars: Record<string, string> = {};
  for (const [name, { isValid, expected }] of Object.entries(VARIABLES)) {
    const value = environment[name]?.trim();
    if (!value) continue;
    // The value is left out of the message, since it may be the root token.
    if (!isValid(value)) throw new CliError(`${name} must be ${expected}.`);
    vars[name] = value;
  }
  // Clients read the same variable, and a key that agents hold must not become the root token.
  if (isIssuedKey(vars.AGENT_MAIL_TOKEN ?? "")) {
    warn("AGENT_MAIL_TOKEN holds a client's key, so the root token is the data folder's own.");
    delete vars.AGENT_MAIL_TOKEN;
  }
  return vars;
}

function isPositiveInteger(text: string): boolean {
  return /^[1-9]\d*$/.test(text) && Number.isSafeInteger(Number(text));
}

function isHostName(text: string): boolean {
  return !text.includes("*") && URL.parse(`http://${text}`)?.hostname === text.toLowerCase();
}
