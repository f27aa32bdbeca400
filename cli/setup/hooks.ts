// Our hooks in a client's file of hooks.

import { type ClientName, DIALECTS } from "../clients/index.ts";
import { MOMENTS, type Moment } from "../clients/moments.ts";
import { HOOK_TOOL, type HooksLayout, type KeyPath, RELAY, SERVER } from "../clients/settings.ts";
import { isObject } from "../system/text.ts";
import { shellCommand } from "./command.ts";
import type { SettingsDocument } from "./document.ts";

interface Hook {
  moment: string;
  event: string;
  handler: Record<string, unknown>;
}

/** A hook as `init` writes it. */
export interface Wanted extends Hook {
  matcher: string | undefined;
}

function handlerFor(client: ClientName, moment: Moment, layout: HooksLayout, gate: string) {
  const { folder = ".", wrap = (line) => line, fields } = layout;
  const script = shellCommand([gate]);
  // A shell exits with 2 for a missing script, and that would block the agent.
  const line = `[ ! -r ${script} ] || /bin/sh ${script} ${folder} hook ${client} ${moment}`;
  return { ...fields?.(moment), command: wrap(line) };
}

export function wantedHooks(client: ClientName, layout: HooksLayout, gate: string): Wanted[] {
  const { events } = DIALECTS[client];
  // Any other tool may change files, even one that we have never heard of.
  const allButReads = layout.readTools && `^(?!(${layout.readTools.join("|")})$).*`;
  return MOMENTS.flatMap((moment) =>
    (events[moment] ?? []).map((spelling): Wanted => {
      const [event = "", matcher = moment === "before-tool" ? allButReads : undefined] =
        spelling.split(":");
      const fields = layout.relayed?.[moment];
      if (!fields)
        return { moment, event, matcher, handler: handlerFor(client, moment, layout, gate) };
      const placeholders = Object.fromEntries(fields.map((field) => [field, `\${${field}}`]));
      const input = { client, moment, gated: true, ...placeholders };
      return {
        moment,
        event,
        matcher,
        handler: { type: "mcp_tool", server: RELAY, tool: HOOK_TOOL, input },
      };
    }),
  );
}

function momentOf(handler: Record<string, unknown>, client: ClientName): string | undefined {
  const { command, server, tool, input } = handler;
  if ((server === RELAY || server === SERVER) && tool === HOOK_TOOL && isObject(input))
    return String(input.moment);
  if (typeof command !== "string" || !command.includes("agent-mail")) return undefined;
  return new RegExp(` hook ${client} ([a-z-]+)`).exec(command)?.[1];
}

/** Our hooks in the file. `whole` is a hook's group if it is alone there, and otherwise the hook. */
function foundHooks(file: SettingsDocument, client: ClientName) {
  const hooks = file.get(["hooks"]);
  const events = Object.entries(isObject(hooks) ? hooks : {}).filter(([, list]) =>
    Array.isArray(list),
  );
  return events.flatMap(([event]) =>
    file.list(["hooks", event]).flatMap((_, at) => {
      const group = ["hooks", event, at];
      const inner = file.list([...group, "hooks"]).map((_, each) => [...group, "hooks", each]);
      return [group, ...inner].flatMap((path: KeyPath) => {
        const handler = file.get(path);
        const moment = isObject(handler) && momentOf(handler, client);
        const whole = inner.length > 1 ? path : group;
        return moment ? [{ moment, event, handler, path, whole }] : [];
      });
    }),
  );
}

function isSame(a: Hook, b: Hook): boolean {
  return a.moment === b.moment && a.event === b.event && a.handler.server === b.handler.server;
}

/** Takes our hooks out, apart from those that are wanted. */
export function removeHooks(file: SettingsDocument, client: ClientName, wanted: Hook[] = []): void {
  // From the end, so that the paths of the others stay right.
  for (const found of foundHooks(file, client).toReversed()) {
    if (!wanted.some((each) => isSame(found, each))) file.remove(found.whole);
  }
}

/** Brings our hooks up to date. What the person has added to one, such as a timeout, stays. */
export function addHooks(
  file: SettingsDocument,
  client: ClientName,
  { grouped, required = {} }: HooksLayout,
  wanted: Wanted[],
): void {
  for (const [key, value] of Object.entries(required)) file.set([key], file.get([key]) ?? value);
  removeHooks(file, client, wanted);
  for (const each of wanted) {
    const { event, matcher, handler } = each;
    const found = foundHooks(file, client).find((hook) => isSame(hook, each));
    const key = "command" in handler ? "command" : "input";
    const entry = { ...(matcher && { matcher }), ...(grouped ? { hooks: [handler] } : handler) };
    // Ours go last: Codex knows a trusted hook by its place, and would stop running one that moved.
    if (found) file.set([...found.path, key], handler[key]);
    else file.append(["hooks", event], entry);
  }
}
