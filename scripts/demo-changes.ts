import { createHash } from "node:crypto";
import type { Arguments } from "../client/index.ts";

type Report = Arguments<"report_changes">;

const PATH = "src/routes.ts";

/** What the hooks would report from an agent's clone, once it has changed the table of routes. */
export function routesChanged(agent: string, branch: string, rival?: string): Report {
  const name = { path: PATH, source: "" };
  const diff = { from: PATH, hunks: [{ start: 11, removed: 3, added: 5 }] };
  const checkout = rival && createHash("sha256").update(rival).digest("hex").slice(0, 16);
  const clashes = checkout ? [{ ...name, checkout, lines: "12-14", certain: true }] : [];
  return {
    ...nothingChanged(agent),
    position: { target: "main", branch },
    changed: [{ ...name, state: "uncommitted", to: PATH, diff }],
    conflicts: [{ ...name, with: clashes }],
  };
}

export function nothingChanged(agent: string): Report {
  return { agent_name: agent, proof: agent, position: { target: "main" }, digest: "demo" };
}
