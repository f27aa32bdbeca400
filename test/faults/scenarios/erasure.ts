import { execFileSync } from "node:child_process";
import { differences, drop, first } from "../claims.ts";
import { cloneArchive } from "../evidence.ts";
import { outcomeOf, PatientClient } from "../patient-client.ts";
import { readUntil, rowsIn } from "../stores-on-disk.ts";
import { hurrySinks, type Stage, scenario } from "./scenario.ts";

const PROJECT = "vault";
const limit = 1000;

function secretsIn(text: unknown): string[] {
  return [...new Set(JSON.stringify(text).match(/secret\d+/g))];
}

/** Mail with a secret in every part is redacted or purged. A pin keeps every third from the purges. */
async function begin({ server, announce }: Stage) {
  const client = new PatientClient(server, PROJECT);
  await client.join("ada", "bo");
  const kept: string[] = [];
  const files = new Map<string, string>();
  /** What a search found straight after its erasure was acknowledged. */
  const lingering: string[] = [];

  async function turn(count: number): Promise<void> {
    const secret = `secret${count}`;
    const pinned = count % 3 === 0;
    const { id, attachments } = await client.call("send_message", {
      sender_name: "ada",
      to: ["bo"],
      subject: secret,
      body_md: secret,
      payload: { secret },
      attachments: [{ name: `${secret}.txt`, text: secret }],
      pinned,
    });
    files.set(secret, first(attachments).sha256);
    await client.call("reply_message", { sender_name: "bo", message_id: id, body_md: "Noted" });
    await hurrySinks(server, PROJECT);
    if (pinned) {
      kept.push(secret);
      return;
    }
    announce("erasure");
    if (count % 3 === 1) await client.call("redact_message", { message_id: id });
    else await client.call("purge_old_messages", { max_age_days: 0, dry_run: false });
    lingering.push(...secretsIn(await client.call("search_messages", { query: secret })));
    await hurrySinks(server, PROJECT);
  }

  async function gather() {
    const { api } = client;
    const all = Array.fromAsync;
    const inboxes = ["ada", "bo"].map((agent_name) =>
      all(api.list("fetch_inbox", { agent_name, after_id: 0, include_bodies: true, limit })),
    );
    const downloads: string[] = [];
    for (const [secret, sha256] of files) {
      if ((await outcomeOf(api.download(sha256))) === "ok") downloads.push(secret);
    }
    // These two come before any search or clone, because they must be cleaned unprompted.
    const isClean = (secrets: string[]) => differences("", kept, secrets).length === 0;
    const history = await readUntil(isClean, () => secretsIn(rowsIn(server, "d1", "messages")));
    const bucket = await readUntil(isClean, () => {
      const keys = JSON.stringify(rowsIn(server, "r2", "_mf_objects").map(({ key }) => key));
      return [...files].filter(([, sha256]) => keys.includes(sha256)).map(([secret]) => secret);
    });
    const folder = await cloneArchive(server, PROJECT);
    const options = { cwd: folder, encoding: "utf8", maxBuffer: 2 ** 30 } as const;
    const places = {
      inboxes: secretsIn(await Promise.all(inboxes)),
      log: secretsIn(await all(api.list("list_events", { limit }))),
      search: secretsIn(await all(api.list("search_messages", { query: "secret*", limit }))),
      archive: secretsIn(execFileSync("git", ["log", "--patch", "--all"], options)),
      downloads,
      history,
      bucket,
    };
    return { kept, lingering, places };
  }
  return { turn, gather };
}

export const erasure = scenario(begin, {
  "erased text is in no store, and other text is in every one": {
    check: ({ kept, lingering, places }) => [
      ...lingering.map((secret) => `${secret} was found after its erasure`),
      ...Object.entries(places).flatMap(([place, secrets]) =>
        differences(`text in the ${place}`, kept, secrets),
      ),
    ],
    bugs: {
      "a search that is behind": ({ lingering }) => lingering.push("secret1"),
      "an old commit that is still served": ({ places }) => places.archive.push("secret1"),
      "a file left in the bucket": ({ places }) => places.bucket.push("secret1"),
      "a rebuild that loses a message": ({ places }) => drop(places.archive),
      "a purge that takes a pinned message": ({ places }) => drop(places.inboxes),
    },
  },
});
