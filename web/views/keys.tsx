import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Arguments, Result, Row } from "../../client/index.ts";
import { Copyable, FormDialog, openDialog, textOf } from "../parts/controls.tsx";
import { Icon } from "../parts/icon.tsx";
import { Badge, Card, Empty, Heading, Rows } from "../parts/layout.tsx";
import { Ago } from "../parts/time.tsx";
import { useLogin } from "../state/login.ts";
import { useList } from "../state/paging.ts";
import { announce } from "../state/toast.ts";

type Key = Row<"list_keys">;

function NewKey({ made }: { made(key: Result<"create_key">): void }): JSX.Element {
  const { client } = useLogin();
  const projects = useList("list_projects", { limit: 1000 }).value ?? [];
  async function create(form: FormData): Promise<void> {
    made(
      await client.call("create_key", {
        name: textOf(form, "name"),
        role: textOf(form, "role") as Arguments<"create_key">["role"],
        project: textOf(form, "project") || undefined,
        agent: textOf(form, "agent") || undefined,
      }),
    );
  }
  return (
    <FormDialog title="Make a key" verb="Make key" submit={create}>
      <label>
        Name
        <input name="name" required placeholder="Who or what will use it" />
      </label>
      <label>
        Role
        <select name="role">
          <option value="write">write: for agents</option>
          <option value="read">read: looks, and changes nothing</option>
          <option value="admin">admin: makes keys, and acts as the overseer</option>
        </select>
      </label>
      <div class="pair">
        <label>
          Project
          <select name="project">
            <option value="">All that you reach</option>
            {projects.map(({ slug }) => (
              <option key={slug}>{slug}</option>
            ))}
          </select>
        </label>
        <label>
          Agent
          <input name="agent" placeholder="Any agent" />
        </label>
      </div>
    </FormDialog>
  );
}

function KeyRow({ item, revoked }: { item: Key; revoked(): void }): JSX.Element {
  const { client } = useLogin();
  async function revoke(): Promise<void> {
    await client.call("revoke_key", { id: item.id });
    announce(`Revoked ${item.name}.`);
    revoked();
  }
  const confirm = (
    <FormDialog title={`Revoke ${item.name}`} verb="Revoke key" danger submit={revoke}>
      <p>Whoever uses this key loses access within 30 seconds. This cannot be undone.</p>
    </FormDialog>
  );
  return (
    <li class="row">
      <Icon name="key" />
      <div class="grow">
        <b>{item.name}</b>{" "}
        <Badge tone={item.role === "admin" ? "warn" : "neutral"}>{item.role}</Badge>
        <p class="soft">
          {item.project ?? `All projects in ${item.workspace}`} · {item.agent ?? "any agent"} · made{" "}
          <Ago ts={item.created_ts} />
        </p>
      </div>
      {item.revoked_ts ? (
        <Badge tone="bad">
          revoked <Ago ts={item.revoked_ts} />
        </Badge>
      ) : (
        <button
          type="button"
          class="small"
          aria-label={`Revoke ${item.name}`}
          onClick={() => openDialog(confirm)}
        >
          Revoke
        </button>
      )}
    </li>
  );
}

export function Keys(): JSX.Element {
  const keys = useList("list_keys", { limit: 100 });
  const [fresh, setFresh] = useState<Result<"create_key"> | undefined>(undefined);
  function made(key: Result<"create_key">): void {
    setFresh(key);
    keys.refresh();
  }
  const value = keys.value?.toSorted(
    (a, b) =>
      Number(!b.revoked_ts) - Number(!a.revoked_ts) || b.created_ts.localeCompare(a.created_ts),
  );
  return (
    <div class="narrow">
      <Heading title="Keys" note="A key says who may connect, and to what.">
        <button type="button" class="primary" onClick={() => openDialog(<NewKey made={made} />)}>
          New key
        </button>
      </Heading>
      {fresh && (
        <Card
          title={`Copy the key for ${fresh.name} now`}
          aside={<span class="soft">It is shown only once</span>}
        >
          <div class="padded">
            <Copyable text={fresh.token} what="the key" />
          </div>
        </Card>
      )}
      <div class="card">
        <Rows list={{ ...keys, value }} empty={<Empty icon="key" title="No keys yet" />}>
          {(key) => <KeyRow key={key.id} item={key} revoked={keys.refresh} />}
        </Rows>
      </div>
    </div>
  );
}
