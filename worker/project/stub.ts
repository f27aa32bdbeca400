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

export async function askProject(env: Env, call: Call): Promise<Answer> {
  const outcome = await withProject<Outcome>(env, call.project, (stub) => stub.call(call));
  if ("error" in outcome) throw MailError.from(outcome.error);
  return outcome;
}

export function openSocket(env: Env, request: SocketRequest): Promise<WebSocket> {
  const headers = {
    upgrade: "websocket",
    [SOCKET_HEADER]: encodeURIComponent(JSON.stringify(request)),
  };
  return withProject(env, request.project, async (stub) => {
    const { webSocket, status } = await stub.fetch("https://project/", { headers });
    if (!webSocket) throw new Error(`The upgrade got status ${status}.`);
    return webSocket;
  });
}
