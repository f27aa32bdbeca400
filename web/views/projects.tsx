import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { randomKey } from "../../client/retry.ts";
import { ConnectLines, type NewKey } from "../parts/connect-lines.tsx";
import { ActionButton, Copyable } from "../parts/controls.tsx";
import { Icon } from "../parts/icon.tsx";
import { Card, Heading, ListCard, type Parent } from "../parts/layout.tsx";
import { When } from "../parts/time.tsx";
import { useLogin } from "../state/login.ts";
import { useKeys, useMadeKey } from "../state/made-key.ts";
import { useList } from "../state/paging.ts";
import { projectHref } from "../state/route.ts";
import { keptValues } from "../state/visit.ts";

const MADE_KEY = "agents' key";

export function Connect({ first = false, children }: Parent & { first?: boolean }): JSX.Element {
  const { client, isAdmin, health } = useLogin();
  const [key, setKey] = useMadeKey(MADE_KEY);
  const keys = useKeys().value;
  // Pressing the button again after a lost answer must not make a second key.
  const [order, setOrder] = useState<{ name: string; idempotency_key: string }>();
  async function makeKey(): Promise<string> {
    let name = "agents";
    for (let count = 2; keys?.some((other) => other.name === name); count++)
      name = `agents ${count}`;
    const asked = order ?? { name, idempotency_key: randomKey() };
    setOrder(asked);
    setKey(await client.call("create_key", asked));
    setOrder(undefined);
    return "The key is in the commands below. It is shown only once.";
  }
  const example: NewKey = { token: "KEY", role: "write", project: health.project, agent: null };
  return (
    <div class="narrow">
      <Heading
        title={first ? "Connect your first agent" : "Connect an agent"}
        note={
          first
            ? "A project appears here as soon as an agent joins it."
            : "Any MCP client works, and so does plain HTTP."
        }
      />
      {children}
      <Card title="1. Get a key for your agents">
        <div class="padded">
          <p>
            Agents need a write key of their own.{" "}
            {key
              ? `Yours is called “${key.name}”, and is in the commands below.`
              : "Put one in place of KEY below."}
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
          <ConnectLines of={key ?? example} />
        </div>
      </Card>
      <Card title="3. Have the agent join">
        <div class="padded">
          <p>Tell it:</p>
          <Copyable
            what="the prompt"
            text="Call macro_start_session for this repository, then check your Agent Mail inbox."
          />
        </div>
      </Card>
    </div>
  );
}

/** At `home`, a lone project opens at once. */
export function Projects({ home }: { home: boolean }): JSX.Element {
  const projects = useList("list_projects", { limit: 100 });
  // A key is shown only once, so the page stays for as long as it shows one.
  const showsKey = keptValues().has(MADE_KEY);
  const lone =
    home && !showsKey && projects.value?.length === 1 ? projects.value[0]?.slug : undefined;
  useEffect(() => {
    if (lone) location.replace(projectHref(lone));
  }, [lone]);
  if (showsKey || projects.value?.length === 0) {
    return (
      <Connect first>
        {projects.value?.map(({ slug }) => (
          <p key={slug} class="notice good" role="status">
            <Icon name="check" />
            <span>
              An agent has joined. Copy what you need below, and then{" "}
              <a href={projectHref(slug)}>open {slug}</a>.
            </span>
          </p>
        ))}
      </Connect>
    );
  }
  return (
    <div class="narrow">
      <Heading title="Projects" note="Each has its own agents, mail and reservations." />
      <ListCard list={projects} empty="No projects yet.">
        {({ id, slug, human_key, created_at }) => (
          <li key={id}>
            <a class="row" href={projectHref(slug)}>
              <Icon name="folder" />
              <div class="grow">
                <b>{slug}</b>
                {human_key !== slug && <p class="soft">{human_key}</p>}
              </div>
              <When ts={created_at} prefix="made" />
            </a>
          </li>
        )}
      </ListCard>
    </div>
  );
}
