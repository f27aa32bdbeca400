import type { ProjectRecord } from "../../../contract/call.ts";
import type { MessageRow } from "../mail/schema.ts";
import type { Note, Question } from "../peers/protocol.ts";

export interface Parcel {
  kind: "message";
  message: MessageRow;
  /** The receiver's own id for the message that this one answers. */
  answers: number | undefined;
  /** It says that the answer is still to come. */
  interim?: boolean;
}

export type Envelope = { id: number } & (Note | Parcel);

export type PeerRequest = { source: ProjectRecord } & (
  | { questions: Question[] }
  | { envelopes: Envelope[] }
);
