import { MOMENTS, type Moment } from "../clients/dialect.ts";
import { type ClientName, DIALECTS, HOOK_TOOL } from "../clients/index.ts";
import { isObject } from "../system/text.ts";
import { LAYOUTS, SERVER } from "./clients.ts";
import { type Command, shellCommand, wordsOf } from "./command.ts";
import type { KeyPath, SettingsDocument } from "./document.ts";

/** A hook as `init` writes it. */
interface Wanted {
  moment: Moment;
  event: string;
  matcher: string | undefined;
  handler: Record<string, unknown>;
}

/** One of our hooks in a file. Only Cursor has no groups of hooks: there, the two paths are one. */
interface Found {
  moment: string;
  event: string;
  group: KeyPath;
  path: KeyPath;
  handler: Record<string, unknown>;
}

function placeholders(fields: readonly string[]): Record<string, string> {
  return Object.fromEntries(fields.map((field) => [field, `\${${field}}`]));
}

/** `bridged` says that the client starts our bridge, which can then run the hooks of each tool call. */
function wantedHooks(client: ClientName, command: Command, bridged: boolean): Wanted[] {
  const { events, editTools, shell } = DIALECTS[client];
  const { hook, suffix = "", toolHookFields } = LAYOUTS[client];
  return MOMENTS.flatMap((moment) =>
    (events[moment] ?? []).map((spelling): Wanted => {
      const [event = "", matcher] = spelling.split(":");
      const fields = bridged ? toolHookFields?.[moment] : undefined;
      if (fields) {
        const input = { client, moment, ...placeholders(fields) };
        const handler = { type: "mcp_tool", server: SERVER, tool: HOOK_TOOL, input };
        return { moment, event, matcher, handler };
      }
      const line = `${shellCommand(command)} hook ${client} ${moment}${suffix}`;
      const handler = { command: line, ...hook(moment) };
      if (moment === "before-tool")
        return {
          moment,
          event,
          matcher: [...Object.keys(editTools), shell.tool].join("|"),
          handler,
        };
      // With no bridge, this hook is the one that learns each tool's name.
      const eachTool = event === "PostToolBatch" ? "PostToolUse" : event;
      return { moment, event: eachTool, matcher, handler };
    }),
  );
}

function momentOf(handler: Record<string, unknown>, client: ClientName): string | undefined {
  const { command, server, tool, input } = handler;
  if (server === SERVER && tool === HOOK_TOOL && isObject(input)) return String(input.moment);
  if (typeof command !== "string" || !command.includes("agent-mail")) return undefined;
  return new RegExp(` hook ${client} ([a-z-]+)`).exec(command)?.[1];
}

function foundHooks(file: SettingsDocument, client: ClientName): Found[] {
  const hooks = file.get(["hooks"]);
  const events = Object.entries(isObject(hooks) ? hooks : {}).filter(([, list]) =>
    Array.isArray(list),
  );
  return events.flatMap(([event]) =>
    file.list(["hooks", event]).flatMap((_, at) => {
      const group = ["hooks", event, at];
      const inner = file.list([...group, "hooks"]).map((_, each) => [...group, "hooks", each]);
      return [group, ...inner].flatMap((path) => {
        const handler = file.get(path);
        const moment = isObject(handler) && momentOf(handler, client);
        return moment ? [{ moment, event, group, path, handler }] : [];
      });
    }),
  );
}

/** Whether a hook in the file does the job. It may have more that the person gave it. */
function serves(file: SettingsDocument, found: Found, wanted: Wanted): boolean {
  if (found.moment !== wanted.moment || found.event !== wanted.event) return false;
  if ("command" in found.handler !== "command" in wanted.handler) return false;
  const matcher = file.get([...found.group, "matcher"]);
  if (typeof matcher !== "string" || /^\.?\*?$/.test(matcher)) return true;
  // On a hook that needs no matcher, the person may have added one to narrow it.
  if (wanted.matcher === undefined) return wanted.moment !== "before-tool";
  return wanted.matcher.split("|").every((name) => matcher.split("|").includes(name));
}

/** Brings our hooks up to date, and takes out those that an earlier `init` wrote and this does not. */
export function addHooks(
  file: SettingsDocument,
  client: ClientName,
  command: Command,
  bridged: boolean,
): void {
  const wanted = wantedHooks(client, command, bridged);
  // From the end, so that the paths of the others stay right.
  for (const found of foundHooks(file, client).toReversed()) {
    if (wanted.some((each) => serves(file, found, each))) continue;
    const isAlone = file.list([...found.group, "hooks"]).length <= 1;
    const event = ["hooks", found.event];
    file.remove(!isAlone ? found.path : file.list(event).length > 1 ? found.group : event);
  }
  // New values go first in a file, so this order leaves them in the order of a turn.
  for (const each of wanted.toReversed()) {
    const { event, matcher, handler } = each;
    const found = foundHooks(file, client).find((hook) => serves(file, hook, each));
    const key = "command" in handler ? "command" : "input";
    const hooks = client === "cursor" ? handler : { hooks: [handler] };
    if (found) file.set([...found.path, key], handler[key]);
    else file.prepend(["hooks", event], { ...(matcher && { matcher }), ...hooks });
  }
  if (client === "cursor" && file.get(["version"]) === undefined) file.set(["version"], 1);
}

/** What each of our hooks in the file runs, if it is a command. */
export function hookCommands(file: SettingsDocument, client: ClientName): string[][] {
  return foundHooks(file, client).flatMap(({ handler: { command } }) =>
    typeof command === "string" ? [wordsOf(command)] : [],
  );
}

/** Whether `init` would add a hook to the file. */
export function lacksHooks(file: SettingsDocument, client: ClientName, bridged: boolean): boolean {
  const found = foundHooks(file, client);
  return wantedHooks(client, ["agent-mail"], bridged).some(
    (wanted) => !found.some((hook) => serves(file, hook, wanted)),
  );
}
