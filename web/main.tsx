import { QueryClientProvider } from "@tanstack/preact-query";
import { type JSX, render } from "preact";
import { Brand } from "./parts/icon.tsx";
import { Loaded, NotFound } from "./parts/layout.tsx";
import { Project } from "./project.tsx";
import { Shell } from "./shell.tsx";
import { dropStrayClicks } from "./state/action.ts";
import { keepFocusNearby } from "./state/focus.ts";
import {
  currentKey,
  isTryingLink,
  LoginContext,
  openLogin,
  useLogin,
  workspaceCache,
} from "./state/login.ts";
import { useOpened } from "./state/query.ts";
import { route } from "./state/route.ts";
import { Keys } from "./views/keys.tsx";
import { Connect, Projects } from "./views/projects.tsx";
import { SignIn } from "./views/sign-in.tsx";

function WorkspaceView(): JSX.Element {
  const { isAdmin } = useLogin();
  const { view } = route.value;
  if (view === "" || view === "projects") return <Projects home={view === ""} />;
  if (view === "connect") return <Connect />;
  if (view === "keys" && isAdmin) return <Keys />;
  return <NotFound />;
}

function SignedIn({ token }: { token: string }): JSX.Element {
  const login = useOpened(token, () => openLogin(token));
  const { project } = route.value;
  if (!login.value) {
    return (
      <main class="gate">
        <Brand />
        <Loaded query={login}>{() => null}</Loaded>
      </main>
    );
  }
  return (
    <LoginContext.Provider value={login.value}>
      {project ? (
        <Project key={project} slug={project} />
      ) : (
        <Shell>
          <WorkspaceView />
        </Shell>
      )}
    </LoginContext.Provider>
  );
}

function App(): JSX.Element | null {
  if (isTryingLink.value) return null;
  const token = currentKey.value;
  return token ? <SignedIn key={token} token={token} /> : <SignIn />;
}

dropStrayClicks();
keepFocusNearby();
render(
  <QueryClientProvider client={workspaceCache}>
    <App />
  </QueryClientProvider>,
  document.body,
);
