import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Overlays } from "./parts/controls.tsx";
import { Brand, Icon, type IconName } from "./parts/icon.tsx";
import type { Parent } from "./parts/layout.tsx";
import { signOut, useKeyCheck, useLogin } from "./state/login.ts";
import { route } from "./state/route.ts";
import { nextTheme, theme } from "./state/theme.ts";

export function NavLink({
  href,
  icon,
  current,
  children,
}: Parent & { href: string; icon: IconName; current: boolean }): JSX.Element {
  const link = useRef<HTMLAnchorElement>(null);
  // On a phone the links scroll sideways.
  useEffect(() => {
    const { current: element } = link;
    if (current) element?.parentElement?.scrollTo({ left: element.offsetLeft - 100 });
  }, [current]);
  return (
    <a ref={link} href={href} aria-current={current ? "page" : undefined}>
      <Icon name={icon} />
      {children}
    </a>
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
  const at = (...views: string[]): boolean => project === undefined && views.includes(view);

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
          <NavLink href="#/projects" icon="folder" current={at("", "projects")}>
            Projects
          </NavLink>
          {isAdmin && (
            <NavLink href="#/keys" icon="key" current={at("keys")}>
              Keys
            </NavLink>
          )}
          <NavLink href="#/connect" icon="plug" current={at("connect")}>
            Connect
          </NavLink>
        </nav>
        <div class="account">
          <p class="grow">
            <b>{isOverseer ? "Overseer" : "Read-only"}</b>{" "}
            <span class="soft">{health.role} key</span>
          </p>
          <button
            type="button"
            class="quiet"
            title={`Theme: ${theme.value}`}
            aria-label={`Theme: ${theme.value}`}
            onClick={nextTheme}
          >
            <Icon name="theme" />
          </button>
          <button
            type="button"
            class="quiet"
            title="Sign out"
            aria-label="Sign out"
            onClick={signOut}
          >
            <Icon name="leave" />
          </button>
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
