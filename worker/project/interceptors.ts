import type { Answer } from "../../contract/call.ts";
import type { ProjectOperation } from "../../contract/operations.ts";
import type { Connection } from "../access/connection.ts";
import { type Joining, joinCheckout, removeProjectAlias } from "./checkouts.ts";
import { refuseBadPathsEarly } from "./early-paths.ts";
import { acceptHandshake } from "./handshake.ts";
import { eraseFromHistory } from "./history.ts";
import type { Common } from "./prepare.ts";

/** `run` makes the usual call to the project's object. */
type Interceptor = (
  connection: Connection,
  input: Common,
  run: () => Promise<Answer>,
) => Promise<Answer>;

/** The project operations for which the Worker has more to do than pass the call on. */
export const interceptors: Readonly<Record<string, Interceptor>> = {
  join_checkout: (connection, input) => joinCheckout(connection, input as Joining),
  create_webhook(connection, input, run) {
    // Only the Worker knows the address at which people reach it.
    input.page_url ??= new URL(connection.url).origin;
    return run();
  },
  remove_project_alias: removeProjectAlias,
  redact_message: eraseFromHistory,
  purge_old_messages: eraseFromHistory,
  macro_start_session: (connection, input, run) => refuseBadPathsEarly(connection, input).then(run),
  // A key's own agent comes before any name that the session remembers.
  open_session: ({ caller }, input, run) => {
    if (caller.agent !== null && caller.agent !== input.agent_name) {
      Object.assign(input, { agent_name: caller.agent, name_is: "chosen" });
    }
    return run();
  },
  macro_contact_handshake: (connection, input, run) =>
    input.auto_accept ? acceptHandshake(connection, input) : run(),
} satisfies Partial<Record<ProjectOperation["name"], Interceptor>>;
