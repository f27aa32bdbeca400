import { setTimeout as sleep } from "node:timers/promises";
import { AgentMail } from "../../../client/index.ts";
import { oauthAt } from "../../support/oauth.ts";
import { differences, first } from "../claims.ts";
import { outcomeOf, PatientClient } from "../patient-client.ts";
import { until } from "../workerd.ts";
import { type Stage, scenario } from "./scenario.ts";

/** The server limits how many bad tokens an address may send, and each revoked app sends one. */
const MOST_REVOKED = 40;

/** OAuth apps are approved, each by a key of its own. Some are revoked, or their keys are. */
async function begin({ server }: Stage) {
  const client = new PatientClient(server);
  const app = await oauthAt(server.url, fetch).app({});
  const approved: { keyId: string; token: string; live: boolean }[] = [];
  const listed = () => Array.fromAsync(client.api.list("list_keys", { limit: 1000 }));

  async function turn(count: number): Promise<void> {
    const key = await client.call("create_key", { name: `approver ${count}` });
    // A code can be used only once, so after a crash the person approves again.
    const token: string = await until("an approval", () =>
      app.tokens({ key: key.token }).then(
        ({ access_token }) => access_token,
        () => undefined,
      ),
    );
    const live = count % 2 === 1 || count > 2 * MOST_REVOKED;
    if (!live) {
      const keys = await until("the keys", () => listed().catch(() => undefined));
      const own = keys.filter(({ approved_by }) => approved_by?.id === key.id);
      for (const { id } of count % 4 === 0 ? [key] : own) await client.call("revoke_key", { id });
    }
    approved.push({ keyId: key.id, token, live });
    await sleep(200);
  }

  async function gather() {
    const keys = await listed();
    const shown = approved.map(async ({ keyId, token }) => {
      const call = new AgentMail({ url: server.url, token }).call("health_check", {});
      const own = keys.filter(({ approved_by }) => approved_by?.id === keyId);
      const listedAsLive = own.some(({ revoked_ts }) => revoked_ts === null);
      return { keyId, works: (await outcomeOf(call)) === "ok", listedAsLive };
    });
    const wanted = approved.map(({ keyId, live }) => ({ keyId, works: live, listedAsLive: live }));
    return { wanted, shown: await Promise.all(shown) };
  }
  return { turn, gather };
}

export const apps = scenario(begin, {
  "an approved app works and is listed until it or its key is revoked": {
    check: ({ wanted, shown }) => differences("app", wanted, shown),
    bugs: {
      "a lost revocation": ({ shown }) => (first(shown, ({ works }) => !works).works = true),
      "an app that no admin can see": ({ shown }) =>
        (first(shown, ({ works }) => works).listedAsLive = false),
    },
  },
});
