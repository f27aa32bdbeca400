import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Arguments, Result } from "../../client/index.ts";
import { changeKey } from "../../contract/change-terms.ts";
import type { ChangeName } from "../../contract/changes.ts";
import { gitDirOf } from "../checkout/disk.ts";
import type { Client } from "../connection/client.ts";
import { readIfPresent } from "../system/files.ts";
import { logged } from "../system/log.ts";
import type { Change } from "./describe.ts";
import { hashOf } from "./patches.ts";

export type Server = Pick<Client, "call">;

/** A report, apart from how the changes differ from the last one's. */
export type Update = Omit<Arguments<"report_changes">, "digest" | "previous" | "changed" | "ended">;

interface Sent {
  digest: string;
  changes: Map<string, ChangeName & { hash: string }>;
}

/** Tells the server how a checkout's changes differ from those that it last told. */
export class Reporter {
  readonly #mail: Server;
  /** Holds the digest of the latest report by any of the checkout's sessions. */
  readonly #sharedFile: string;
  #sent: Sent | undefined;

  constructor(mail: Server, top: string) {
    this.#mail = mail;
    this.#sharedFile = join(gitDirOf(top), "agent-mail-reported");
  }

  /** Makes the next report a whole one. */
  forget(): void {
    this.#sent = undefined;
  }

  /** Sends nothing if there is nothing to say. */
  async send(changes: Change[], update: Update): Promise<Result<"report_changes">> {
    const now: Sent["changes"] = new Map(
      changes.map(({ sent }) => [changeKey(sent), { ...sent, hash: hashOf(sent) }]),
    );
    const digest = hashOf([update.position, Array.from(now.values(), ({ hash }) => hash).sort()]);
    const latest = this.#sent && ((await readIfPresent(this.#sharedFile)) ?? this.#sent.digest);
    if (latest === digest) this.#sent = { digest, changes: now };
    const hasMore = Object.values(update).some((list) => Array.isArray(list) && list.length > 0);
    if (latest === digest && !hasMore) return { contested: [] };

    const touched = new Set(update.touched);
    const report = (since: Sent | undefined) =>
      this.#mail.call("report_changes", {
        ...update,
        digest,
        previous: since?.digest,
        changed: changes
          .filter(
            ({ sent }) =>
              touched.has(sent.path) || since?.changes.get(changeKey(sent))?.hash !== hashOf(sent),
          )
          .map(({ sent, changedAtMs }) => ({
            ...sent,
            age_seconds: Math.max(0, Math.floor((Date.now() - changedAtMs) / 1000)),
          })),
        ended: [...(since?.changes ?? [])]
          .filter(([key]) => !now.has(key))
          .map(([, { path, source }]) => ({ path, source })),
      });
    const since = latest === this.#sent?.digest ? this.#sent : undefined;
    // If the answer is lost, the server may have either report.
    this.#sent = undefined;
    let answer = await report(since);
    if (answer.resend) answer = await report(undefined);
    this.#sent = { digest, changes: now };
    // With a git folder that it can't write to, a session only sends more than it has to.
    if (latest !== digest)
      await writeFile(this.#sharedFile, digest).catch(logged("Noting a report"));
    return answer;
  }
}
