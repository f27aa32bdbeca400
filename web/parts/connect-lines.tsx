import type { JSX } from "preact";
import type { Result } from "../../client/index.ts";
import { OVERSEER } from "../../contract/access.ts";
import { Copyable } from "./controls.tsx";

export type NewKey = Pick<Result<"create_key">, "token" | "role" | "project" | "agent">;

function curlFor({ token, role, project, agent }: NewKey): string {
  const start = (path: string): string =>
    `curl "${location.origin}${path}" -H "Authorization: Bearer ${token}"`;
  if (role === "read") return start(project ? `/v1/projects/${project}/agents` : "/v1/projects");
  if (agent?.toLowerCase() === OVERSEER) return start("/v1/health");
  const session = { human_key: project ?? "my-project", program: "curl", model: "none" };
  return `${start("/v1/sessions")} -H "Content-Type: application/json" -d '${JSON.stringify(session)}'`;
}

/** Commands that run as they stand with this key, whatever its role and scope. */
export function ConnectLines({ of }: { of: NewKey }): JSX.Element {
  const { origin } = location;
  const scope = new URLSearchParams({ project: of.project ?? "", agent: of.agent ?? "" });
  return (
    <>
      {of.role === "admin" ? (
        <>
          <p>This link signs a person in to this page. Don't give an admin key to an agent.</p>
          <Copyable what="the sign-in link" text={`${origin}/#key=${of.token}`} />
        </>
      ) : (
        <>
          <p>For Claude Code, run this. Other MCP clients take the same address and header.</p>
          <Copyable
            what="the Claude Code command"
            text={`claude mcp add --transport http agent-mail "${origin}/mcp?answers=brief" --header "Authorization: Bearer ${of.token}"`}
          />
        </>
      )}
      <p>
        Or try it from a shell. The <a href={`/docs?${scope}`}>API docs</a> have the rest.
      </p>
      <Copyable what="the curl command" text={curlFor(of)} />
    </>
  );
}
