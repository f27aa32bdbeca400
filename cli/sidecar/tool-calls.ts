// What a tool call means for the session that makes it.
import { isDeepStrictEqual } from "node:util";
import { routes } from "../../client/routes.ts";
import { CALL_TOOL } from "../../contract/call.ts";
import { effectOf } from "../clients/effects.ts";
import type { HookEvent } from "../clients/event.ts";
import { DIALECTS } from "../clients/index.ts";
import { invocationsOf } from "../shell/invocations.ts";
import { textOf } from "../system/text.ts";
import type { Requests } from "./link.ts";
import type { Session } from "./session.ts";

const MAIL_PROGRAMS = new Set(["agent-mail", "sleep", "echo", "cd", ""]);

function routeOf(name: string | undefined) {
  return name && Object.hasOwn(routes, name) ? routes[name as keyof typeof routes] : undefined;
}

/** Our name for the tool, if it is one of ours. */
export function ownToolOf({ client, tool }: HookEvent): string | undefined {
  const name = tool.replace(DIALECTS[client].ownPrefix, "");
  // The tool that calls unlisted tools has no route.
  return name !== tool && (routeOf(name) || name === CALL_TOOL) ? name : undefined;
}

/** Whether a tool call is more than mail, and so shows that the session is not in a mail loop. */
export function isWork(event: HookEvent): boolean {
  const own = ownToolOf(event);
  if (own) return own === "finish_task";
  const { shell } = effectOf(event);
  if (!shell) return event.tool !== "" && !DIALECTS[event.client].bookkeeping.includes(event.tool);
  return invocationsOf(shell.line, shell.folder).some(
    ({ program, outputs }) => !MAIL_PROGRAMS.has(program) || outputs.length > 0,
  );
}

/** The agent that a call of one of our tools wrote as. A bridge tells the server this by itself. */
export function actorOf(event: HookEvent): string | undefined {
  const route = routeOf(ownToolOf(event));
  return route?.writes && route.actor ? textOf(event.toolInput[route.actor]) : undefined;
}

/**
 * Some clients don't tell the bridge who is calling. But the caller's hook has just seen the same
 * tool with the same input, so this keeps those calls until the bridge asks about them.
 */
export class ExpectedCalls {
  #calls: { session: Session; event: HookEvent }[] = [];

  /** A session's calls are over once it runs any other hook. */
  note(session: Session, event: HookEvent): void {
    if (event.moment !== "before-tool") {
      this.#calls = this.#calls.filter((each) => each.session !== session);
    } else if (ownToolOf(event)) this.#calls.push({ session, event });
  }

  /** Gives nothing if no session is expected to make this call, or if several are. */
  take({ tool, input }: Requests["call"]): Session | undefined {
    const [first, ...others] = this.#calls.filter(
      ({ event }) => ownToolOf(event) === tool && isDeepStrictEqual(event.toolInput, input),
    );
    if (others.some(({ session }) => session !== first?.session)) return undefined;
    this.#calls = this.#calls.filter((each) => each !== first);
    return first?.session;
  }
}
