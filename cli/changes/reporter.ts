import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Arguments, Result } from "../../client/index.ts";
import { changeKey } from "../../contract/change-terms.ts";
import type { FileEdit, Place, Position } from "../../contract/changes.ts";
import { gitDirOf } from "../checkout/disk.ts";
import type { Client } from "../connection/client.ts";
import type { Change } from "./scan.ts";

export type Server = Pick<Client, "call">;
type Report = Arguments<"report_changes">;

export function editOf({
  path,
  result,
  diffs,
  earlier,
}: Pick<Change, "path" | "result" | "diffs" | "earlier">): FileEdit {
  return { path, result: result.id, diffs, earlier: earlier.length > 0 ? earlier : undefined };
}

function hashOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 22);
}

export interface Update
  extends Pick<
    Report,
    "agent_name" | "went_ahead" | "conflicts" | "settled" | "removed" | "landed"
  > {
  position: Position;
  changes: Change[];
}

interface Sent {
  digest: string;
  places: Map<string, Place & { hash: string }>;
}

/** Tells the server how a checkout's changes differ from those that it last told. */
export class Reporter {
  readonly #mail: Server;
  readonly #checkout: string;
  /** Holds the digest of the latest report by any of the checkout's sessions. */
  readonly #sharedFile: string;
  #sent: Sent | undefined;

  constructor(mail: Server, top: string, checkout: string) {
    this.#mail = mail;
    this.#checkout = checkout;
    this.#sharedFile = join(gitDirOf(top), "agent-mail-reported");
  }

  /** Makes the next report a whole one. */
  forget(): void {
    this.#sent = undefined;
  }

  /** Sends nothing if nothing has changed. Gives the changes that others' may conflict with. */
  async send({ changes, ...rest }: Update): Promise<Place[]> {
    const places = new Map(
      changes.map((change) => {
        const { path, source, state } = change;
        return [changeKey(change), { path, source, hash: hashOf([state, source, editOf(change)]) }];
      }),
    );
    const digest = hashOf([rest.position, Array.from(places.values(), ({ hash }) => hash).sort()]);
    const latest = this.#sent && (this.#readShared() ?? this.#sent.digest);
    if (latest === digest) this.#sent = { digest, places };
    const hasMore = [rest.settled, rest.went_ahead, rest.removed, rest.landed, rest.conflicts].some(
      (list) => list?.length,
    );
    if (latest === digest && !hasMore) return [];

    const report = (since: Sent | undefined): Promise<Result<"report_changes">> =>
      this.#mail.call("report_changes", {
        ...rest,
        checkout: this.#checkout,
        digest,
        previous: since?.digest,
        changed: changes
          .filter(
            (each) =>
              since?.places.get(changeKey(each))?.hash !== places.get(changeKey(each))?.hash,
          )
          .map((change) => ({
            ...editOf(change),
            source: change.source,
            state: change.state,
            age_seconds: Math.max(0, Math.floor((Date.now() - change.changedAtMs) / 1000)),
          })),
        ended: [...(since?.places ?? [])]
          .filter(([key]) => !places.has(key))
          .map(([, { path, source }]) => ({ path, source })),
      });
    let answer = await report(latest === this.#sent?.digest ? this.#sent : undefined);
    if (answer.resend) answer = await report(undefined);
    this.#sent = { digest, places };
    if (latest !== digest) this.#writeShared(digest);
    return answer.contested;
  }

  #readShared(): string | undefined {
    try {
      return readFileSync(this.#sharedFile, "utf8");
    } catch {
      return undefined;
    }
  }

  #writeShared(digest: string): void {
    try {
      writeFileSync(this.#sharedFile, digest);
    } catch {
      // With a git folder that it can't write to, a session only sends more than it has to.
    }
  }
}
