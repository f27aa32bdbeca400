import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, firefox } from "playwright-core";

const NAMES = {
  chromium: ["chromium", "chromium-browser", "google-chrome"],
  firefox: ["firefox-esr", "firefox"],
};

export type BrowserKind = keyof typeof NAMES;

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** The browser on PATH. Playwright's own builds are never downloaded. */
export function pathOf(kind: BrowserKind): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => NAMES[kind].map((name) => join(folder, name)))
    .find(isProgram);
}

export function noBrowser(kind: BrowserKind): string {
  return `there is no ${NAMES[kind].join(" or ")} on PATH`;
}

export function launchBrowser(kind: BrowserKind = "chromium"): Promise<Browser> {
  const executablePath = pathOf(kind);
  // This channel drives an ordinary Firefox, over WebDriver BiDi. From 1.65 on, Playwright sends a
  // command that Firefox 153 lacks, so package.json stays at 1.64.
  if (kind === "firefox") return firefox.launch({ channel: "moz-firefox", executablePath });
  return chromium.launch({
    executablePath,
    // Left to itself, Chromium calls Google's hosts as it starts.
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
}

/** The storage of a browser that stayed signed in to the overseer page. */
export function signedIn(origin: string, key: string) {
  return {
    cookies: [],
    origins: [{ origin, localStorage: [{ name: "agent-mail.key", value: key }] }],
  };
}
