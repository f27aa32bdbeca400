import type { Server } from "./server.ts";

/** A browser sends no fragment to the server, so the key reaches no request log. */
export function signInLink({ url, overseerKey }: Server): string {
  return `${url}/#key=${overseerKey}`;
}

export function welcome(server: Server, dataDir: string): string {
  const { url, agentKey, rootTokenPath } = server;
  const authorization = `"Authorization: Bearer ${agentKey}"`;
  // A shell would take the brackets of an IPv6 address for a pattern.
  const at = (path: string): string => (url.includes("[") ? `"${url}${path}"` : url + path);
  return `Agent Mail is running at ${url}

Set up the coding agents in a repository, with hooks that keep them out of each other's work:
  agent-mail init

Or give Claude Code only the tools, with no hooks:
  claude mcp add --transport http agent-mail "${url}/mcp?answers=brief" --header ${authorization}

Set up a shell:
  export AGENT_MAIL_URL=${at("")} AGENT_MAIL_TOKEN=${agentKey}

Make a project:
  curl ${at("/v1/projects")} -H ${authorization} -H "Content-Type: application/json" -d '{"human_key":"demo"}'

API docs:    ${url}/docs
Data folder: ${dataDir}
Root token:  in ${rootTokenPath ?? "the AGENT_MAIL_TOKEN environment variable"}

Watch your agents. This link signs in as an admin, so keep it from them:
  ${signInLink(server)}

Press Ctrl-C to stop.`;
}
