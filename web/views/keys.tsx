import type { JSX } from "preact";
import type { Arguments, Result, Row } from "../../client/index.ts";
import { ConnectLines } from "../parts/connect-lines.tsx";
import { Copyable, DialogButton, FormDialog, ShownOnce, textOf } from "../parts/controls.tsx";
import { Input, Select } from "../parts/fields.tsx";
import { FindBox, isFound } from "../parts/find-box.tsx";
import { Icon } from "../parts/icon.tsx";
import { Badge, Heading, ListCard } from "../parts/layout.tsx";
import { Ago } from "../parts/time.tsx";
import { useLogin } from "../state/login.ts";
import { useKeys, useMadeKey } from "../state/made-key.ts";
import { ALL_ROWS, picked, useList, useSomeOf } from "../state/paging.ts";
import { announce } from "../state/toast.ts";
import { useKept } from "../state/visit.ts";

const ROWS_AT_A_TIME = 25;
const ROLES = {
  write: "write: for agents",
  read: "read: looks, and changes nothing",
  admin: "admin: makes keys, and acts as the overseer",
};

type Key = Row<"list_keys">;

function NewKey({ made }: { made(key: Result<"create_key">): void }): JSX.Element {
  const { client } = useLogin();
  const projects = useList("list_projects", { limit: ALL_ROWS }).value ?? [];
  async function create(form: FormData, idempotency_key: string): Promise<void> {
    made(
      await client.call("create_key", {
        idempotency_key,
        name: textOf(form, "name"),
        role: textOf(form, "role") as Arguments<"create_key">["role"],
        project: textOf(form, "project") || undefined,
        // Only spaces must be refused, and not read as any agent.
        agent: String(form.get("agent")) || undefined,
      }),
    );
  }
  return (
    <FormDialog title="Make a key" verb="Make key" submit={create}>
      <Input label="Name" name="name" required placeholder="Who or what will use it" />
      <Select label="Role" name="role" options={ROLES} />
      <div class="pair">
        <Select label="Project" name="project" options={{ "": "All that you reach" }}>
          {projects.map(({ slug }) => (
            <option key={slug}>{slug}</option>
          ))}
        </Select>
        <Input label="Agent" name="agent" placeholder="Any agent" />
      </div>
    </FormDialog>
  );
}

function KeyRow({ item, revoked }: { item: Key; revoked(): void }): JSX.Element {
  const { client } = useLogin();
  const { id, kind, name, role, current, approved_by, last_used_ts } = item;
  async function revoke(): Promise<void> {
    await client.call("revoke_key", { id });
    announce(`Revoked ${name}.`);
    revoked();
  }
  const confirm = (
    <FormDialog title={`Revoke ${name}`} verb={`Revoke ${kind}`} danger submit={revoke}>
      <p>
        {kind === "app"
          ? "This app loses access within 30 seconds. The key that approved it, and other apps, go on working."
          : "Whoever uses this key, and any app approved with it, loses access within 30 seconds."}{" "}
        This cannot be undone.
      </p>
      {current && (
        <p class="notice warn">You are signed in with this key, and will be signed out.</p>
      )}
    </FormDialog>
  );
  return (
    <li class="row">
      <Icon name={kind === "app" ? "plug" : "key"} />
      <div class="grow">
        <b>{name}</b> <Badge tone={role === "admin" ? "warn" : "neutral"}>{role}</Badge>{" "}
        {current && <Badge tone="accent">your key</Badge>}
        <p class="soft">
          {item.project ??
            (item.project_deleted ? "A deleted project" : `All projects in ${item.workspace}`)}{" "}
          · {item.agent ?? "any agent"} ·{" "}
          {approved_by ? `approved with ${approved_by.name}` : "made"} <Ago ts={item.created_ts} />{" "}
          · {last_used_ts ? "used " : "no use recorded"}
          {last_used_ts && <Ago ts={last_used_ts} />} · {id}
        </p>
      </div>
      {item.revoked_ts ? (
        <Badge tone="bad">
          revoked <Ago ts={item.revoked_ts} />
        </Badge>
      ) : (
        <DialogButton aria-label={`Revoke ${name}`} opens={confirm}>
          Revoke
        </DialogButton>
      )}
    </li>
  );
}

const KINDS = {
  key: { title: "Keys", none: "No keys yet." },
  app: {
    title: "OAuth apps",
    none: "No app is connected. An app such as claude.ai shows here once you have approved it.",
  },
};

function KeyList({ kind, typed }: { kind: Key["kind"]; typed: string }): JSX.Element {
  const all = useKeys();
  const pick = (rows: Key[]): Key[] =>
    rows
      .filter(
        (row) => row.kind === kind && isFound(typed, row.name, row.agent, row.project, row.id),
      )
      .sort(
        (a, b) =>
          Number(!b.revoked_ts) - Number(!a.revoked_ts) || b.created_ts.localeCompare(a.created_ts),
      );
  return (
    <ListCard
      title={KINDS[kind].title}
      list={useSomeOf(kind, picked(all, pick), ROWS_AT_A_TIME)}
      empty={typed ? "None matches." : KINDS[kind].none}
    >
      {(key) => <KeyRow key={key.id} item={key} revoked={all.refresh} />}
    </ListCard>
  );
}

export function Keys(): JSX.Element {
  const [fresh, setFresh] = useMadeKey("made key");
  const [typed, setTyped] = useKept("find", "");
  function made(key: Result<"create_key">): void {
    setFresh(key);
    setTyped("");
  }
  return (
    <div class="narrow">
      <Heading title="Keys" note="Who may connect, and to what. Newest first.">
        <FindBox label="Find a key or app" value={typed} change={setTyped} />
        <DialogButton class="primary" opens={<NewKey made={made} />}>
          New key
        </DialogButton>
      </Heading>
      {fresh && (
        <ShownOnce title={`Copy the key for ${fresh.name} now`}>
          <Copyable text={fresh.token} what="the key" />
          <ConnectLines of={fresh} />
        </ShownOnce>
      )}
      <KeyList kind="key" typed={typed} />
      <KeyList kind="app" typed={typed} />
    </div>
  );
}
