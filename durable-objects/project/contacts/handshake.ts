import { MailError } from "../../../contract/errors.ts";
import { type contactHandshake as contract, welcomeOf } from "../../../contract/macros.ts";
import * as mail from "../../../contract/mail-sending.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { actorOf, agentById } from "../agents/records.ts";
import type { AgentRow } from "../agents/schema.ts";
import type { CallTx } from "../core/tx.ts";
import { resolveAgent } from "../mail/recipients.ts";
import { sendMessage } from "../mail/send.ts";
import { addressIn, requestContact, respondContact } from "./contacts.ts";

type Handshake = InputOf<typeof contract>;
type Result = ResultOf<typeof contract>;

/** The Worker has checked that the caller may act as the target. */
function acceptAs(
  tx: CallTx,
  target: AgentRow,
  { ttl_seconds }: Handshake,
): ReturnType<typeof respondContact> {
  const requester = actorOf(tx);
  tx.actor = target;
  const terms = { to_agent: target.name, from_agent: requester.name, accept: true, ttl_seconds };
  const answer = respondContact(tx, terms);
  tx.actor = requester;
  return answer;
}

function sendWelcome(
  tx: CallTx,
  draft: ReturnType<typeof welcomeOf>,
): Pick<Result, "welcome_message" | "warnings"> {
  try {
    return { welcome_message: draft ? sendMessage(tx, mail.sendMessage.input.parse(draft)) : null };
  } catch (error) {
    // Refusing the whole call would take back the request that asks for this very approval.
    if (!(error instanceof MailError) || error.code !== "CONTACT_REQUIRED") throw error;
    const warning = "The welcome was not sent. Send it once the target has approved the request.";
    return { welcome_message: null, warnings: [warning] };
  }
}

export function contactHandshake(tx: CallTx, input: Handshake): Result {
  const requester = actorOf(tx);
  const address = addressIn(input.target, input.to_project);
  const target = resolveAgent(tx, requester, address, "request");
  const welcome = welcomeOf(input, target.name);
  // Accepted first, so that the target is not mailed a request that it has already answered.
  const answer =
    input.auto_accept && target.id !== undefined
      ? acceptAs(tx, agentById(tx, target.id), input)
      : undefined;
  const request = requestContact(tx, {
    ...input,
    from_agent: requester.name,
    to_agent: input.target,
  });
  // Only the target's own project can accept. The Worker asks it next, and then sends the welcome.
  if (input.auto_accept && !answer) return { request, response: null, welcome_message: null };
  return {
    request,
    response: answer ? { ...request, ...answer } : null,
    ...sendWelcome(tx, welcome),
  };
}
