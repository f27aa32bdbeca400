import { createHash } from "node:crypto";
import type { ConsentDescription } from "@cloudflare/workers-oauth-provider";
import { html, raw } from "hono/html";

type Markup = ReturnType<typeof html>;

/** What the user typed, but for the key, which is never sent back. */
export interface Choices {
  project: string;
  agent: string;
  readOnly: boolean;
}

const STYLE = `
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --text: #1b1f27; --soft: #555e6e;
  --line: #c3c9d4; --accent: #2456d6; --on-accent: #fff; --bad: #b3261e; }
@media (prefers-color-scheme: dark) {
  :root { --page: #111318; --card: #1b1e26; --text: #e8eaf0; --soft: #a3abba;
    --line: #454c5c; --accent: #8fb0ff; --on-accent: #111318; --bad: #ffb4ab; }
}
* { box-sizing: border-box; }
body { margin: 0; padding: 1rem; background: var(--page); color: var(--text);
  font: 1rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
main { max-width: 30rem; margin: 4vh auto; padding: 1.75rem; background: var(--card);
  border: 1px solid var(--line); border-radius: .75rem; }
h1 { margin: .25rem 0 1rem; font-size: 1.35rem; line-height: 1.3; overflow: hidden; }
header, dt, small { color: var(--soft); font-size: .875rem; }
small { display: block; font-weight: 400; }
dd { margin: 0 0 .6rem; }
a { color: var(--accent); }
label { display: block; margin: .9rem 0; font-weight: 600; }
input, button { font: inherit; color: inherit; }
input:not([type=checkbox]) { width: 100%; margin: .2rem 0; padding: .5rem .65rem; font-weight: 400;
  background: var(--page); border: 1px solid var(--line); border-radius: .4rem; }
fieldset { min-width: 0; margin: 1.1rem 0; padding: 0 1rem; border: 1px solid var(--line);
  border-radius: .5rem; }
legend { padding: 0 .35rem; color: var(--soft); }
button { margin-right: .5rem; padding: .55rem 1.4rem; background: none; cursor: pointer;
  border: 1px solid var(--line); border-radius: .4rem; }
button[value=allow] { background: var(--accent); border-color: var(--accent);
  color: var(--on-accent); font-weight: 600; }
[role=alert] { padding-left: .75rem; color: var(--bad); border-left: 3px solid; }
`;

const STYLE_HASH = createHash("sha256").update(STYLE).digest("base64");

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  // No form-action: browsers hold every later redirect to it, the client's own included.
  "content-security-policy": `default-src 'none'; style-src 'sha256-${STYLE_HASH}'; base-uri 'none'; frame-ancestors 'none'`,
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  // Under no-referrer the form's own POST would say `Origin: null`.
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

async function page(status: number, title: string, content: Markup): Promise<Response> {
  const markup = await html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Agent Mail</title>
<style>${raw(STYLE)}</style>
<main><header>Agent Mail</header>${content}</main>
</html>`;
  return new Response(markup.toString(), { status, headers: HEADERS });
}

/** Control and direction characters could make a name rearrange the words around it. */
export function shownName({ clientName }: ConsentDescription): string {
  const letters = [...clientName.replace(/[\p{Cc}\p{Cf}]/gu, "")];
  return letters.length > 80 ? `${letters.slice(0, 80).join("")}…` : letters.join("");
}

function aboutClient(client: ConsentDescription): Markup {
  const { clientDomain, redirectHost, redirectIsLoopback, redirectUri } = client;
  const publisher = clientDomain
    ? html`<strong>${clientDomain}</strong>`
    : "Unknown. The app chose its own name.";
  const warning = redirectIsLoopback
    ? "That is a program on this computer. Go on only if you have just started it yourself."
    : "Go on only if you trust that site and have just come from it.";
  return html`<dl>
<dt>Published by</dt><dd>${publisher}</dd>
<dt>Access goes to</dt>
<dd><strong>${redirectHost}</strong><small>${new URL(redirectUri).href}</small>${warning}</dd>
</dl>`;
}

/** The form has no action, so it posts to the address that holds the client's request. */
export function consentPage(
  client: ConsentDescription,
  { project, agent, readOnly }: Choices,
  problem?: { status: number; message: string },
): Promise<Response> {
  const content = html`<h1>Let “<bdi>${shownName(client)}</bdi>” use your mail?</h1>
${aboutClient(client)}
${problem && html`<p role="alert">${problem.message}</p>`}
<form method="post">
<label>Agent Mail key
<input name="key" type="password" autocomplete="off" required>
<small>The app never sees the key. It can do what the key can, except administer, until an admin revokes the app or the key.</small>
</label>
<fieldset>
<legend>Give it less (optional)</legend>
<label>Only this project
<input name="project" value="${project}" placeholder="Slug, path or git remote" autocapitalize="off" spellcheck="false">
</label>
<label>Only as this agent
<input name="agent" value="${agent}" placeholder="BlueLake" autocapitalize="off" spellcheck="false">
</label>
<label><input name="read_only" type="checkbox"${readOnly ? " checked" : ""}> Read only</label>
</fieldset>
<button name="decision" value="allow">Allow</button>
<button name="decision" value="deny" formnovalidate>Deny</button>
</form>`;
  return page(problem?.status ?? 200, "Connect an app", content);
}

/** `back` is a link and not a redirect, as anyone may register any address to be sent to. */
export function errorPage(status: number, message: string, back?: string): Promise<Response> {
  const content = html`<h1>This app can't be connected</h1>
<p role="alert">${message}</p>
<p>${back ? html`<a href="${back}">Return to ${new URL(back).host}</a>` : "Start again from the app."}</p>`;
  return page(status, "Not connected", content);
}
