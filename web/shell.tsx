import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Overlays } from "./parts/controls.tsx";
import { Brand, Icon, type IconName } from "./parts/icon.tsx";
import type { Parent } from "./parts/layout.tsx";
import { signOut, useKeyCheck, useLogin } from "./state/login.ts";
import { projectHref, route } from "./state/route.ts";
import { nextTheme, theme } from "./state/theme.ts";

interface NavLinkProps extends Parent {
  /** Without it, the view is one of the workspace's. */
  project?: string | undefined;
  view: string;
  icon: IconName;
  title: string;
}

export function NavLink({ project, view, icon, title, children }: NavLinkProps): JSX.Element {
  const shown = route.value;
  const current = shown.project === project && (shown.view || (project ? "" : "projects")) === view;
  const href = project ? projectHref(project, view) : `#/${view}`;
  const link = useRef<HTMLAnchorElement>(null);
  // On a phone the links scroll sideways.
  useEffect(() => {
    const { current: element } = link;
    if (current) element?.parentElement?.scrollTo({ left: element.offsetLeft - 100 });
  }, [current]);
  return (
    <a ref={link} href={href} aria-current={current ? "page" : undefined}>
      <Icon name={icon} />
      {title} {children}
    </a>
  );
}

function IconButton(props: { icon: IconName; label: string; onClick(): void }): JSX.Element {
  const { icon, label, onClick } = props;
  return (
    <button type="button" class="quiet" title={label} aria-label={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

interface ShellProps extends Parent {
  /** The links and the toolbar of the project on show. */
  nav?: ComponentChildren;
  toolbar?: ComponentChildren;
}

export function Shell({ nav, toolbar, children }: ShellProps): JSX.Element {
  const { health, isAdmin, isOverseer } = useLogin();
  const { project, view, item, visit } = route.value;
  const main = useRef<HTMLElement>(null);
  const place = [project, view, item].join("/");
  useKeyCheck();
  useLayoutEffect(() => scrollTo(0, visit.scrollY), [visit]);
  // A change of view loads no page, so a keyboard or a screen reader must be taken to it.
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
  }, [place]);

  return (
    <div class="shell">
      <header class="sidebar">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to content
        </button>
        <a href="#/">
          <Brand />
        </a>
        <nav aria-label="Views">
          {nav}
          <p class="group">Workspace</p>
          <NavLink view="projects" icon="folder" title="Projects" />
          {isAdmin && <NavLink view="keys" icon="key" title="Keys" />}
          <NavLink view="connect" icon="plug" title="Connect" />
        </nav>
        <div class="account">
          <p class="grow">
            <b>{isOverseer ? "Overseer" : "Read-only"}</b>{" "}
            <span class="soft">{health.role} key</span>
          </p>
          <IconButton icon="theme" label={`Theme: ${theme.value}`} onClick={nextTheme} />
          <IconButton icon="leave" label="Sign out" onClick={signOut} />
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {toolbar}
        <div class="view" key={place}>
          {children}
        </div>
      </main>
      <Overlays />
    </div>
  );
}
