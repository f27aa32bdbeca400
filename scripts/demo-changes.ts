import { createHash } from "node:crypto";
import type { Arguments } from "../client/index.ts";

type Report = Arguments<"report_changes">;

const PATH = "src/routes.ts";

function blobOf(words: string): string {
  return createHash("sha1").update(words).digest("hex");
}

/** What the hooks would report from an agent's clone, once it has changed the table of routes. */
export function routesChanged(agent: string, branch: string, rival?: string): Report {
  const place = { path: PATH, source: "" };
  const hunks = [{ start: 11, removed: 3, added: 5, hash: blobOf(agent).slice(0, 8) }];
  const diffs = [{ base: blobOf(PATH), hunks }];
  const clashes = rival
    ? [{ checkout: rival, result: blobOf(rival), lines: "12-14", certain: true }]
    : [];
  return {
    ...nothingChanged(agent),
    position: { target: "main", branch },
    changed: [{ ...place, state: "uncommitted", result: blobOf(agent), diffs }],
    conflicts: [{ ...place, with: clashes }],
  };
}

export function nothingChanged(agent: string): Report {
  return { agent_name: agent, checkout: agent, position: { target: "main" }, digest: "demo" };
}
