import { Allowance } from "./allowance.ts";

const DEFAULT_PER_MINUTE = 300_000;

const requests = new Allowance(
  60,
  (max) => `This key is over the limit of ${max} requests a minute.`,
);

export function countRequest(env: Env, keyId: string): void {
  requests.check(keyId, Number(env.AGENT_MAIL_RATE_LIMIT ?? DEFAULT_PER_MINUTE));
  requests.use(keyId);
}
