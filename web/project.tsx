import { QueryClientProvider } from "@tanstack/preact-query";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { WriteButton } from "./parts/compose.tsx";
import { Icon } from "./parts/icon.tsx";
import { Badge, LoadedView, NotFound, Problem } from "./parts/layout.tsx";
import { QueryBox } from "./parts/query-box.tsx";
import { NavLink, Shell } from "./shell.tsx";
import { unreadCount, useMailAlerts } from "./state/alerts.ts";
import { Feed, FeedContext, useFeed } from "./state/feed.ts";
import { useLogin, workspaceCache } from "./state/login.ts";
import { useOpened } from "./state/query.ts";
import { route } from "./state/route.ts";
import { announce } from "./state/toast.ts";
import { Activity } from "./views/activity.tsx";
import { AgentView } from "./views/agents.tsx";
import { Inbox, Search, Threads } from "./views/mail.tsx";
import { Overview } from "./views/overview.tsx";
import { Queues, QueueView } from "./views/queues.tsx";
import { Reservations } from "./views/reservations.tsx";
import { Thread, ToThread } from "./views/thread.tsx";
import { Webhooks } from "./views/webhooks.tsx";

function View(): JSX.Element {
  const { isAdmin, isOverseer } = useLogin();
  const { view, item, query } = route.value;
  const words = query.get("q");
  if (useFeed().status.value === "missing") {
    return <NotFound>The project was deleted. It will show here again if it is restored.</NotFound>;
  }
  if (view === "") return <Overview />;
  if (view === "mail")
    return item ? <Thread thread={item} linkedId={Number(query.get("message"))} /> : <Threads />;
  if (view === "messages" && item) return <ToThread id={Number(item)} />;
  if (view === "inbox" && isOverseer) return <Inbox filter={item} />;
  if (view === "search") return words ? <Search query={words} /> : <Threads />;
  if (view === "agents" && item) return <AgentView name={item} />;
  if (view === "reservations") return <Reservations path={query.get("path")} />;
  if (view === "queues") return item ? <QueueView queue={item} /> : <Queues />;
  if (view === "activity") return <Activity kind={item} />;
  if (view === "webhooks" && isAdmin) return <Webhooks />;
  return <NotFound />;
}

function UnreadCount(): JSX.Element | null {
  useMailAlerts();
  return unreadCount.value ? <Badge tone="accent">{unreadCount.value}</Badge> : null;
}

function Nav(): JSX.Element {
  const { isAdmin, isOverseer } = useLogin();
  const { project } = route.value;
  return (
    <>
      <p class="group clip">{useFeed().project.slug}</p>
      <NavLink project={project} view="" icon="overview" title="Overview" />
      {isOverseer && (
        <NavLink project={project} view="inbox" icon="inbox" title="Inbox">
          <UnreadCount />
        </NavLink>
      )}
      <NavLink project={project} view="mail" icon="mail" title="Mail" />
      <NavLink project={project} view="reservations" icon="lock" title="Reservations" />
      <NavLink project={project} view="queues" icon="queue" title="Queues" />
      <NavLink project={project} view="activity" icon="activity" title="Activity" />
      {isAdmin && <NavLink project={project} view="webhooks" icon="plug" title="Webhooks" />}
    </>
  );
}

const STATUS = {
  connecting: ["idle", "Connecting"],
  open: ["active", "Live"],
  reconnecting: ["idle", "Reconnecting"],
  missing: ["away", "Deleted"],
} as const;

function Toolbar(): JSX.Element {
  const { status, failure } = useFeed();
  const [presence, label] = failure.value ? ["away", "Stopped"] : STATUS[status.value];
  return (
    <div class="toolbar">
      <div class="tools">
        <QueryBox view="search" name="q" label="Search mail" shortcut="/" />
        <span class={`presence ${presence}`} role="status">
          {label}
        </span>
        <WriteButton />
      </div>
      {label === "Reconnecting" && (
        <p class="notice warn">
          <Icon name="clock" />
          The server is not answering, so this may be out of date. The page catches up by itself.
        </p>
      )}
      <Problem failure={failure.value} retry={() => location.reload()} />
    </div>
  );
}

export function Project({ slug }: { slug: string }): JSX.Element {
  const client = useLogin().client.inProject(slug);
  // Views load only once the log's end is known, so that no change can fall between the two.
  const opening = useOpened(
    slug,
    async () => new Feed(client, await client.call("project_status", {})),
  );
  const feed = opening.value;
  useEffect(() => {
    const leaving = new AbortController();
    feed?.follow(leaving.signal, () => {
      announce("The project was restored from a backup. This is how it now stands.");
      opening.refresh();
    });
    return () => leaving.abort();
  }, [feed]);
  return (
    <FeedContext.Provider value={feed}>
      <QueryClientProvider client={feed?.cache ?? workspaceCache}>
        <Shell nav={feed && <Nav key={feed} />} toolbar={feed && <Toolbar />}>
          <LoadedView query={opening}>{() => <View key={feed} />}</LoadedView>
        </Shell>
      </QueryClientProvider>
    </FeedContext.Provider>
  );
}
