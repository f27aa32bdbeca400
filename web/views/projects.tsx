import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ActionButton, Copyable } from "../parts/controls.tsx";
import { Icon } from "../parts/icon.tsx";
import { Card, Heading, Rows } from "../parts/layout.tsx";
import { Ago } from "../parts/time.tsx";
import { useLogin } from "../state/login.ts";
import { useList } from "../state/paging.ts";
import { projectHref } from "../state/route.ts";

/** A workspace has no socket to say that a project is new. */
const POLL_MS = 3000;

export function Connect({ first = false }: { first?: boolean }): JSX.Element {
  const { client, isAdmin } = useLogin();
  const [key, setKey] = useState<string | undefined>(undefined);
  async function makeKey(): Promise<string> {
    setKey((await client.call("create_key", { name: "agents" })).token);
    return "The key is in the commands below. It is shown only once.";
  }
  const header = `"Authorization: Bearer ${key ?? "KEY"}"`;
  const { origin } = location;
  const login = `'{"human_key":"my-project","program":"curl","model":"none"}'`;
  return (
    <div class="narrow">
      <Heading
        title={first ? "Connect your first agent" : "Connect an agent"}
        note={
          first
            ? "There are no projects yet. This page changes as soon as an agent joins one."
            : "Any MCP client works, and so does plain HTTP."
        }
      />
      <Card title="1. Get a key for your agents">
        <div class="padded">
          <p>
            Agents need a write key of their own.{" "}
            {key ? "Yours is in the commands below." : "Put one in place of KEY below."}
          </p>
          {!isAdmin && <p class="soft">An admin can make one.</p>}
          {isAdmin && !key && (
            <ActionButton work={makeKey}>
              <Icon name="key" />
              Make a write key
            </ActionButton>
          )}
        </div>
      </Card>
      <Card title="2. Add the server">
        <div class="padded">
          <p>For Claude Code, run this. Other MCP clients take the same address and header.</p>
          <Copyable
            what="the Claude Code command"
            text={`claude mcp add --transport http agent-mail "${origin}/mcp" --header ${header}`}
          />
        </div>
      </Card>
      <Card title="3. Have the agent join">
        <div class="padded">
          <p>Tell it:</p>
          <Copyable
            what="the prompt"
            text="Call macro_start_session for this repository, then check your Agent Mail inbox."
          />
          <p>
            Or try it from a shell. The <a href="/docs">API docs</a> have the rest.
          </p>
          <Copyable
            what="the curl command"
            text={`curl "${origin}/v1/sessions" -H ${header} -H "Content-Type: application/json" -d ${login}`}
          />
        </div>
      </Card>
    </div>
  );
}

/** At `home`, a lone project opens at once. */
export function Projects({ home }: { home: boolean }): JSX.Element {
  const projects = useList("list_projects", { limit: 100 }, { everyMs: POLL_MS });
  const lone = home && projects.value?.length === 1 ? projects.value[0]?.slug : undefined;
  useEffect(() => {
    if (lone) location.replace(projectHref(lone));
  }, [lone]);
  if (projects.value?.length === 0) return <Connect first />;
  return (
    <div class="narrow">
      <Heading title="Projects" note="Each has its own agents, mail and reservations." />
      <div class="card">
        <Rows list={projects} empty={null}>
          {({ id, slug, human_key, created_at }) => (
            <li key={id}>
              <a class="row" href={projectHref(slug)}>
                <Icon name="folder" />
                <div class="grow">
                  <b>{slug}</b>
                  {human_key !== slug && <p class="soft">{human_key}</p>}
                </div>
                <span class="when">
                  made <Ago ts={created_at} />
                </span>
              </a>
            </li>
          )}
        </Rows>
      </div>
    </div>
  );
}
