import { nameKey } from "../../contract/access.ts";
import { splitAddress } from "../../contract/address.ts";
import type { Answer, Arguments, Call } from "../../contract/call.ts";
import { respondContact } from "../../contract/contacts.ts";
import { contactHandshake, welcomeOf } from "../../contract/macros.ts";
import { sendMessage } from "../../contract/mail-sending.ts";
import type { InputOf, Operation, ResultOf } from "../../contract/operation.ts";
import type { Connection } from "../access/connection.ts";
import { type Common, prepareCall, readInput } from "./prepare.ts";
import { askProject } from "./stub.ts";

type Handshake = InputOf<typeof contactHandshake>;

/**
 * A handshake with `auto_accept`, which is the target's own `respond_contact`. Within a project
 * it is one transaction. Across two it is up to three calls, all authorised before the first.
 */
export async function acceptHandshake(connection: Connection, input: Common): Promise<Answer> {
  const { env } = connection;
  const call = await prepareCall(connection, contactHandshake, input);
  // The target may be in another project. A pin is only a default: a key's scope still holds.
  const unpinned = { ...connection, pin: undefined };
  const prepare = (operation: Operation, given: Arguments): Promise<Call> =>
    prepareCall(unpinned, operation, readInput(unpinned, operation, given));
  const handshake = call.input as Handshake;
  const home = call.project.slug;
  const address = splitAddress(handshake.target);
  const acceptance = await prepare(respondContact, {
    project_key: handshake.to_project ?? address.project ?? home,
    to_agent: address.name,
    from_agent: handshake.requester,
    from_project: home,
    accept: true,
    ttl_seconds: handshake.ttl_seconds,
  });
  // Spelt out in full, so that the object can resolve no other agent than the one authorised.
  const target = `${acceptance.actor}@${acceptance.project.slug}`;
  const opening = { ...call, input: { ...handshake, target, to_project: undefined } };
  if (acceptance.project.id === call.project.id) return askProject(env, opening);

  const draft = welcomeOf(handshake, target);
  const welcome = draft && (await prepare(sendMessage, { ...draft, project_key: home }));
  // The target's receipts are shared by all who greet it, so a step's key names the requester.
  const step = (next: Call): Promise<Answer> =>
    askProject(env, {
      ...next,
      idempotencyKey:
        call.idempotencyKey &&
        `${next.operation} ${nameKey(handshake.requester)}@${home} ${call.idempotencyKey}`,
    });
  const opened = await askProject(env, opening);
  const { request }: ResultOf<typeof contactHandshake> = JSON.parse(opened.json);
  const answer: ResultOf<typeof respondContact> = JSON.parse((await step(acceptance)).json);
  const result: ResultOf<typeof contactHandshake> = {
    request,
    response: { ...request, status: "approved", ...answer },
    welcome_message: welcome ? JSON.parse((await step(welcome)).json) : null,
  };
  return { json: JSON.stringify(result), notice: opened.notice };
}
