// OAuth tokens and mail between projects, beside plain sends to the same server.

import assert from "node:assert/strict";
import { listAgents } from "../../../contract/agents.ts";
import { sendMessage } from "../../../contract/mail-sending.ts";
import { oauthAt } from "../../support/oauth.ts";
import type { Bench } from "../bench.ts";
import { type Transport, transports } from "../client.ts";
import type { Side } from "../measure.ts";
import type { Project } from "../project.ts";
import { atLeast } from "../report.ts";

const LABELS = ["Call", "Transport", "Clients"];

let sentAcross = 0;

export async function run(bench: Bench): Promise<void> {
  const server = await bench.startProduct();
  const local = await bench.createProject(server, "local");
  const source = await bench.createProject(server, "source");
  const target = await bench.createProject(server, "target");
  const app = await oauthAt(server.url, fetch).app();
  const { access_token } = await app.tokens({ key: server.agentKey });
  for (const via of transports) {
    await bench.practise(local.sends(via, undefined, access_token), across(source, target, via));
  }

  const addOAuth = bench.report.rates("With an OAuth token", LABELS, "Calls", "With a key");
  for (const via of ["MCP 2025", "MCP 2026"] as const) {
    for (const clients of [1, 16]) {
      const sides = [local.sends(via, undefined, access_token), local.sends(via)] as const;
      addOAuth(["send", via, clients], await bench.compare(...sides, { clients }), atLeast(0.8));
    }
  }
  await local.audit();

  const addAcross = bench.report.rates("To another project", LABELS, "Calls", "Local");
  for (const via of transports) {
    for (const clients of [1, 16]) {
      const sides = [across(source, target, via), local.sends(via)] as const;
      addAcross(["send", via, clients], await bench.compare(...sides, { clients }), atLeast(0.4));
    }
  }
}

async function unreadIn({ server, key }: Project): Promise<number> {
  const { result } = await server.client("REST").call(listAgents, { project_key: key });
  return result.reduce((sum, { unread_count }) => sum + unread_count, 0);
}

/** A round ends once every message has arrived, and both projects have indexed and archived it. */
function across(source: Project, target: Project, via: Transport): Side {
  const client = source.server.client(via);
  return {
    async settle() {
      assert.equal(await unreadIn(target), sentAcross);
      await source.settle();
      await target.settle();
    },
    next: () => {
      const draft = source.draft();
      const to = draft.to.map((name) => `${name}@${target.key}`);
      sentAcross += 1;
      return client.exchange(sendMessage, { project_key: source.key, ...draft, to }, (sent) =>
        assert.equal(sent.deliveries[0]?.project, target.key),
      );
    },
  };
}
