import { within } from "../../../common/timeout.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import type { ErrorBody } from "../../../contract/errors.ts";
import type { Link, Purpose } from "../consent/links.ts";

// What projects of one workspace say to each other. Addresses are as the speaker writes them.

export interface Question {
  sender: string;
  name: string;
  purpose: Purpose;
  /** The asker's key may read the project, so a refusal may suggest names. */
  mayRead: boolean;
}

/** The agent's name as it registered it, or why it won't take the mail. */
export type RecipientAnswer = { name: string } | { error: ErrorBody };

export type Note =
  | { kind: "link"; link: Link }
  | { kind: "bounce"; messageId: number; address: string; error: string };

/** `gone` means that the project was deleted. */
export type PeerReply = { verdicts: RecipientAnswer[] } | { gone: true };

/** A project that hangs must not hold up a sender, or the alarm, for long. */
const TIMEOUT_MS = 10_000;

/** Throws if the project does not answer in time. */
export async function callPeer<Request extends { source: ProjectRecord }>(
  env: Env,
  peer: ProjectRecord,
  request: Request,
): Promise<PeerReply> {
  // As text: a string crosses RPC faster than an object.
  const reply: Promise<string> = env.PROJECT.getByName(peer.uid).peer(
    peer,
    JSON.stringify(request),
  );
  return JSON.parse(await within(TIMEOUT_MS, `Project ${peer.id}`, reply));
}
