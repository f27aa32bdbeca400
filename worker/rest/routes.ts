import { type Context, Hono } from "hono";
import { unicodeEscape } from "../../contract/brief.ts";
import type { Answer, Arguments } from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import { isObject } from "../../contract/fields.ts";
import type { Operation } from "../../contract/operation.ts";
import { operations } from "../../contract/operations.ts";
import { pathParameters } from "../../contract/routes.ts";
import { VERSION, versionMismatch } from "../../contract/version.ts";
import { connect, type HonoEnv } from "../access/connection.ts";
import { archiveRoutes } from "../archive/routes.ts";
import { readJson } from "../arguments/json.ts";
import { dispatch } from "../dispatch.ts";
import { download, upload } from "../project/attachments.ts";
import { prepareCall, readInput } from "../project/prepare.ts";
import { respondEarlyIfNeeded } from "../waits/early-response.ts";
import { openStream, streams } from "./streams.ts";

const NOTICE_HEADER = "X-Agent-Mail-Notice";

function spelling(value: unknown): string {
  return (typeof value === "string" ? value : JSON.stringify(value)).toLowerCase();
}

function give(given: Arguments, name: string, value: unknown): void {
  const earlier = Object.hasOwn(given, name) ? given[name] : undefined;
  if (earlier != null && spelling(earlier) !== spelling(value)) {
    throw new MailError(
      "INVALID_ARGUMENT",
      `${name} has one value in the body and another in the address or a header. Give it once.`,
    );
  }
  given[name] = value;
}

async function argumentsOf(
  { req }: Context<HonoEnv>,
  operation: Operation,
  parameters: ReturnType<typeof pathParameters>,
): Promise<Arguments> {
  const given =
    (req.method === "GET" || operation.bytes ? undefined : await readJson(req.raw)) ?? {};
  if (!isObject(given)) throw new MailError("INVALID_ARGUMENT", "The body must be a JSON object.");
  if (req.url.includes("?")) {
    for (const [name, values = []] of Object.entries(req.queries())) {
      // These two are about the connection, and are not arguments.
      if (name !== "project" && name !== "caller")
        give(given, name, values.length === 1 ? values[0] : values);
    }
  }
  for (const { parameter, field } of parameters) give(given, field, req.param(parameter));
  const idempotencyKey = req.header("idempotency-key");
  if (idempotencyKey && "idempotency_key" in operation.input.shape)
    give(given, "idempotency_key", idempotencyKey);
  return given;
}

/** A header holds only ASCII, and a notice can quote a subject. It quotes it as JSON. */
function asHeader(notice: string): string {
  return notice.replace(/[^ -~]/g, unicodeEscape);
}

function responseOf({ json, notice, conflict }: Answer): Response {
  const headers: Record<string, string> = { "content-type": "application/json" };
  if (notice) headers[NOTICE_HEADER] = asHeader(notice);
  return new Response(json, { status: conflict ? 409 : 200, headers });
}

/** An internal operation of another version could be misread in silence. */
function refuseOtherCommand(userAgent = ""): void {
  const command = /^agent-mail\/([\d.]{1,20})/.exec(userAgent)?.[1];
  const mismatch = command && versionMismatch(command, VERSION);
  if (mismatch) throw new MailError("FORBIDDEN", mismatch);
}

export const restRoutes = new Hono<HonoEnv>().route("/", archiveRoutes);

const routed = operations.flatMap((operation) =>
  [operation.route, operation.routeForOne].flatMap((route) => (route ? { operation, route } : [])),
);

for (const { operation, route } of routed) {
  const [method, path] = route;
  const parameters = pathParameters({ route });
  const stream = streams[operation.name];
  const pattern = path.replace(/\{(\w+)\}/g, ":$1");
  if (stream) {
    restRoutes.get(pattern, async (c, next) =>
      c.req.header("upgrade")?.toLowerCase() === "websocket"
        ? openStream(c, operation, await argumentsOf(c, operation, parameters), stream)
        : next(),
    );
  }
  restRoutes.on(method, pattern, async (c) => {
    const connection = await connect(c);
    if (operation.internal) refuseOtherCommand(c.req.header("user-agent"));
    const given = await argumentsOf(c, operation, parameters);
    if (operation.bytes) {
      const call = await prepareCall(
        connection,
        operation,
        readInput(connection, operation, given),
      );
      return operation.bytes === "response"
        ? download(c.env, call)
        : responseOf(await upload(c.env, call, c.req.raw));
    }
    // The status tells a grant from a conflict, so it can't be sent before the outcome is known.
    return respondEarlyIfNeeded({ env: c.env, heartbeats: false }, async (response) =>
      responseOf(await dispatch(connection, operation, given, response)),
    );
  });
}
