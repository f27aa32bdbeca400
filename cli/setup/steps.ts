// Turns a client's layout into steps, one for each file, that add our settings or take them out.
import { resolve } from "node:path";
import { listTools } from "../../worker/mcp/tools.ts";
import { type ClientName, DIALECTS } from "../clients/index.ts";
import { type Layout, SERVER, type Wishes } from "../clients/settings.ts";
import { SettingsDocument } from "./document.ts";
import { gatePath } from "./gate.ts";
import { addHooks, removeHooks, wantedHooks } from "./hooks.ts";
import type { Before, Installation } from "./record.ts";
import { addServers, isTheirs, removeServers } from "./server.ts";
import { ALL_TOOLS_ARGUMENT } from "./tool-list.ts";

export interface Revision {
  /** Undefined if the file should not exist. */
  text: string | undefined;
  /** Each setting that is written, in words. */
  changes?: string[];
  before?: Before;
}

/** One file to change. `revise` is given its text, or nothing if it does not exist. */
export interface Step {
  path: string;
  /** What of ours is in it. */
  what: string;
  revise(text: string | undefined, before: Before | undefined): Revision;
}

function wishesFor(allTools: boolean): Wishes {
  const listed = listTools({ all: allTools, brief: true, pinned: true, session: true });
  return {
    // Admin and erasing tools still ask.
    tools: listed
      .filter(({ annotations }) => !annotations?.destructiveHint)
      .map(({ name }) => name),
    gate: gatePath(),
    bridgeArgs: ["hook", "mcp", ...(allTools ? [ALL_TOOLS_ARGUMENT] : [])],
  };
}

/** Everything that any `init` may have written. */
export function everyWish(): Wishes {
  const all = wishesFor(true);
  return { ...all, tools: [...all.tools, ...wishesFor(false).tools] };
}

/** A client's settings, with the folder at which their file names start. */
export interface Site {
  client: ClientName;
  folder: string;
  layout: Layout;
  wishes: Wishes;
}

export function siteOf(
  { client, chosen, allTools }: Installation,
  wishes = wishesFor(allTools),
): Site {
  const { folder, layout } = DIALECTS[client].settings;
  return { client, folder: folder(chosen), layout: layout(wishes, chosen), wishes };
}

/** The files that we share with the person, each with the parts of the layout that are in it. */
function sharedFiles({ folder, layout: { server, hooks, lists = [] } }: Site) {
  const names = new Set([server, hooks, ...lists].flatMap((part) => part?.file ?? []));
  return Array.from(names, (name) => {
    const parts = {
      server: server?.file === name ? server : undefined,
      hooks: hooks?.file === name ? hooks : undefined,
      lists: lists.filter(({ file }) => file === name),
    };
    const outside = parts.lists.filter(({ path }) => path[0] !== server?.key);
    const what = [
      parts.server && "the MCP server",
      parts.hooks && "hooks",
      ...outside.map(({ path }) => path.join(".")),
    ];
    return { ...parts, path: resolve(folder, name), what: what.filter(Boolean).join(", ") };
  });
}

/** A file that is wholly ours. With no text, it is removed. */
export function ownFile(path: string, text: string | undefined): Step {
  return { path, what: "", revise: () => ({ text }) };
}

export function addingSteps(site: Site): Step[] {
  const { client, folder, layout, wishes } = site;
  const shared = sharedFiles(site).map(
    ({ path, what, server, hooks, lists }): Step => ({
      path,
      what,
      revise(text, before) {
        const file = new SettingsDocument(path, text ?? "", before?.kept);
        const blank = file.keys.length === 0 ? text : undefined;
        if (server) addServers(file, server, wishes, !!layout.hooks?.relayed);
        if (hooks) addHooks(file, client, hooks, wantedHooks(client, hooks, wishes.gate));
        for (const { path, items } of lists) {
          if (!path.includes(SERVER) || !isTheirs(file.get(path.slice(0, 1))))
            file.include(path, items);
        }
        return {
          text: file.text,
          changes: file.changes,
          before: before ?? { blank, kept: file.found },
        };
      },
    }),
  );
  const own = Object.entries(layout.ownFiles ?? {});
  return [...shared, ...own.map(([name, text]) => ownFile(resolve(folder, name), text))];
}

export function removingSteps(site: Site): Step[] {
  const { client, folder, layout } = site;
  const shared = sharedFiles(site).map(
    ({ path, what, server, hooks, lists }): Step => ({
      path,
      what,
      revise(text, before) {
        // A file that never mentions us need not even be valid.
        if (!text?.includes(SERVER)) return { text };
        const file = new SettingsDocument(path, text, before?.kept);
        for (const { path, items } of lists) if (path[0] !== server?.key) file.exclude(path, items);
        if (server) removeServers(file, server);
        if (hooks) removeHooks(file, client);
        if (file.text === text) return { text };
        const { keys } = file;
        const isOurs = (key: string) => key in (hooks?.required ?? {}) && !file.had([key]);
        for (const key of keys.every(isOurs) ? keys : []) file.remove([key]);
        return { text: /^[\s{}]*$/.test(file.text) ? before?.blank : file.text };
      },
    }),
  );
  const own = Object.keys(layout.ownFiles ?? {});
  return [...shared, ...own.map((name) => ownFile(resolve(folder, name), undefined))];
}
