import type { Context } from "hono";
import { html, raw } from "hono/html";
import { registerAgent } from "../../contract/agents.ts";
import { startSession } from "../../contract/macros.ts";
import { fetchInbox } from "../../contract/mail-reading.ts";
import { sendMessage } from "../../contract/mail-sending.ts";
import type { Operation } from "../../contract/operation.ts";
import { operationGroups } from "../../contract/operations.ts";
import { argumentRows, resultOutline } from "../../contract/reference.ts";
import { hasBody, pathParameters } from "../../contract/routes.ts";
import { publicUrl } from "../oauth/address.ts";
import { curlFor, type Reader } from "./docs-samples.ts";

type Html = ReturnType<typeof html>;

const STYLE = `
:root { color-scheme: light dark; --line: #8884; --shade: #8881; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
code, pre { font: 0.875rem/1.5 ui-monospace, monospace; overflow-wrap: anywhere; }
pre { background: var(--shade); padding: 0.75rem; border-radius: 6px; white-space: pre-wrap; }
details { border-top: 1px solid var(--line); padding: 0.5rem 0; }
summary { cursor: pointer; }
summary b { display: inline-block; width: 4.5em; font-size: 0.8rem; }
summary span { float: right; opacity: 0.7; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; padding: 0.2rem 1rem 0.2rem 0; border-bottom: 1px solid var(--line); }`;

function section(operation: Operation, reader: Reader): Html {
  const { name, route, description, role } = operation;
  const inPath = pathParameters(operation).map(({ field }) => field);
  const rows = argumentRows(operation).filter((row) => !inPath.includes(row.name));
  return html`<details id="${name}">
    <summary><b>${route[0]}</b><code>${route[1]}</code> <span>${name}</span></summary>
    <p>${description} Needs the <code>${role}</code> role.</p>
    ${
      rows.length > 0 &&
      html`<table>
        <tr><th>${hasBody(operation) ? "Body field" : "Query parameter"}</th><th>Type</th><th>Presence</th><th>Bounds</th></tr>
        ${rows.map(
          (row) =>
            html`<tr><td><code>${row.name}</code></td><td>${row.type}</td><td>${row.presence}</td><td>${row.bounds}</td></tr>`,
        )}
      </table>`
    }
    <pre>${curlFor(operation, reader)}</pre>
    <p>Returns <code>${resultOutline(operation)}</code></p>
  </details>`;
}

function firstMessage(reader: Reader): Html {
  const { project = "demo", agent } = reader;
  const other = agent ?? "Bo";
  const steps: [string, Operation][] = [
    [`Join the project ${project} as ${agent ?? "Ada"}. It is made if it is new.`, startSession],
    [`Send ${other} a message.`, sendMessage],
    [`Read it as ${other}.`, fetchInbox],
  ];
  if (!agent) steps.splice(1, 0, ["Add a second agent, Bo.", registerAgent]);
  return html`<h2>Your first message</h2>
    <ol id="first-message">
      <li>
        <p>
          Get a key. A local server prints one as it starts. Otherwise an admin makes one on the
          <a href="/#/keys">Keys page</a>, or with <a href="#create_key">create_key</a>. The first
          admin key is the root token, the secret that the server was deployed with.
        </p>
        <pre>export AGENT_MAIL_TOKEN=YOUR_KEY</pre>
        <form>
          If the key is bound to a
          <label>project <input name="project" value="${reader.project}" size="12"></label> or an
          <label>agent <input name="agent" value="${agent}" size="12"></label>,
          <button>fit the samples to it</button>
        </form>
      </li>
      ${steps.map(([step, operation]) => html`<li><p>${step}</p><pre>${curlFor(operation, reader)}</pre></li>`)}
    </ol>
    <p>
      The samples below go on from here. A word in capitals stands for a value of your own.
    </p>`;
}

/** Plain HTML with no script, so the page loads nothing from anywhere. */
export function docsPage(c: Context): Response | Promise<Response> {
  const { origin } = publicUrl(c.req);
  // These go into shell commands, so anything but a plain name is left out.
  const named = (field: string) => /^\w[\w.-]*$/.exec(c.req.query(field)?.trim() ?? "")?.[0];
  const reader = { origin, project: named("project"), agent: named("agent") };
  c.header("content-security-policy", "default-src 'none'; style-src 'unsafe-inline'");
  return c.html(html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>Agent Mail REST API</title>
      <style>${raw(STYLE)}</style>
      <h1>Agent Mail REST API</h1>
      <p>
        Send <code>Authorization: Bearer KEY</code>. <code>{project}</code> is the project's slug.
        A refusal is <code>{error: {code, message, retryable, details}}</code>. The same operations
        are MCP tools at <code>${origin}/mcp</code>, and <a href="/openapi.json">openapi.json</a>
        has every schema.
      </p>
      ${firstMessage(reader)}
      ${Object.entries(operationGroups).map(
        ([heading, group]) =>
          html`<h2>${heading}</h2>${group.map((operation) => section(operation, reader))}`,
      )}
    </html>`);
}
