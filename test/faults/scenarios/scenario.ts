import { setTimeout as sleep } from "node:timers/promises";
import type { TestServer } from "../../support/server.ts";
import { type Claim, judge, type Verdict } from "../claims.ts";

/** Leaves the writers most of the server's time. */
const PAUSE_MS = 50;

/** What a scenario shares with the storm. */
export interface Stage {
  server: TestServer;
  ended: AbortSignal;
  /** Says that such a call is about to be made, so that a kill can be aimed at it. */
  announce(call: "deletion" | "erasure"): void;
}

export interface Running {
  turn(): Promise<void>;
  /** Called once the crashes are over. */
  judge(): Promise<[string, Verdict][]>;
}

interface Actor<Evidence> {
  /** One round of its work. Turns are counted from 1. */
  turn(count: number): Promise<void>;
  gather(): Promise<Evidence>;
}

/** Work that runs beside the writers, in projects of its own, and what must hold of it afterwards. */
export function scenario<Evidence>(
  begin: (stage: Stage) => Promise<Actor<Evidence>>,
  claims: Record<string, Claim<Evidence>>,
) {
  async function start(stage: Stage): Promise<Running> {
    const actor = await begin(stage);
    let count = 0;
    return {
      turn: () => actor.turn(++count).then(() => sleep(PAUSE_MS)),
      judge: async () => judge(claims, await actor.gather()),
    };
  }
  return { start, claims: Object.keys(claims) };
}

/** Makes the index and the archive catch up, so that kills land in their batches too. */
export async function hurrySinks(server: TestServer, project: string): Promise<void> {
  const headers = { authorization: `Bearer ${server.rootToken}` };
  for (const path of ["search?query=absent", "archive.git/info/refs?service=git-upload-pack"]) {
    await fetch(`${server.url}/v1/projects/${project}/${path}`, { headers })
      .then((response) => response.text())
      // The server is down half of the time.
      .catch(() => {});
  }
}
