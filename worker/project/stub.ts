import { logFailure } from "../../common/log.ts";
import {
  type Answer,
  type Call,
  type Outcome,
  type ProjectRecord,
  SOCKET_HEADER,
  type SocketRequest,
} from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import type { Project } from "../../durable-objects/project/project.ts";

/** Reaches a project's object. The object returns its refusals, so a throw is an outage. */
export async function withProject<Result>(
  env: Env,
  project: ProjectRecord,
  use: (stub: DurableObjectStub<Project>) => PromiseLike<Result>,
): Promise<Result> {
  try {
    return await use(env.PROJECT.getByName(project.uid));
  } catch (error) {
    logFailure("project.failed", error, { project: project.id });
    throw new MailError(
      "UNAVAILABLE",
      "The project did not answer, and a write may or may not have happened. Try again, with the same idempotency_key.",
    );
  }
}

export function answerIn(outcome: Outcome): Answer {
  if ("error" in outcome) throw MailError.from(outcome.error);
  return outcome;
}

export async function askProject(env: Env, call: Call): Promise<Answer> {
  return answerIn(await withProject<Outcome>(env, call.project, (stub) => stub.call(call)));
}

export function socketHeaderOf(request: SocketRequest): string {
  return encodeURIComponent(JSON.stringify(request));
}

/** Gives the socket, or else what the object answered in its place. */
export function upgrade(
  env: Env,
  project: ProjectRecord,
  header: string,
): Promise<WebSocket | Outcome> {
  const headers = { upgrade: "websocket", [SOCKET_HEADER]: header };
  return withProject(env, project, async (stub) => {
    const response = await stub.fetch("https://project/", { headers });
    return response.webSocket ?? response.json<Outcome>();
  });
}

export async function openSocket(env: Env, request: SocketRequest): Promise<WebSocket> {
  const opened = await upgrade(env, request.project, socketHeaderOf(request));
  if (opened instanceof WebSocket) return opened;
  answerIn(opened);
  throw new Error("The project answered a request for a socket with a result.");
}
