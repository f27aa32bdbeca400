import type { Arguments } from "../../../contract/call.ts";
import type { Page } from "../../../contract/fields.ts";
import { limits } from "../../../contract/limits.ts";
import type { Operation, ResultOf } from "../../../contract/operation.ts";
import type { Connection } from "../../access/connection.ts";
import { dispatch } from "../../dispatch.ts";

export interface Reading {
  connection: Connection;
  /** The URI's last part, decoded: a project, an agent, a message or a thread. */
  subject: string;
  /** The value of `?project=`. */
  projectKey: string | undefined;
  /** The other parameters that the resource takes, as text. `dispatch` reads and checks them. */
  query: Arguments;
}

export interface Contents {
  body: object;
  /** The page that the body's list came from. */
  page?: Pick<Page<unknown>, "has_more" | "next">;
}

export interface Resource {
  /** What follows `resource://`, up to the subject. */
  name: string;
  /** What the template calls the subject, if there is one. */
  subject?: string;
  parameters: readonly string[];
  description: string;
  read(reading: Reading): Promise<Contents>;
}

/** For the lists that mcp_agent_mail gives whole. */
export const LARGEST_PAGE = { limit: limits.page_rows.max };

/** A resource reads only through this, so that it has no access rules of its own. */
export async function call<Op extends Operation>(
  connection: Connection,
  operation: Op,
  given: Arguments,
): Promise<ResultOf<Op>> {
  return JSON.parse((await dispatch(connection, operation, given)).json);
}
