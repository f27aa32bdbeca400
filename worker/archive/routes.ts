import { type Context, Hono } from "hono";
import { toErrorBody } from "../../common/failure.ts";
import { noteRequest } from "../../common/log.ts";
import { hasRole } from "../../contract/access.ts";
import { errorCodes, MailError } from "../../contract/errors.ts";
import { enforceLimit } from "../../contract/limits.ts";
import { forbidden } from "../access/authorize.ts";
import { connect, type HonoEnv } from "../access/connection.ts";
import { resolveProject } from "../project/resolve.ts";
import { pktLine } from "./pkt-line.ts";
import { readFetchRequest } from "./request.ts";
import { advertise, type Repository, uploadPack } from "./upload-pack.ts";

const BASE = "/v1/projects/:project/archive.git";

function basicPassword(authorization = ""): string | undefined {
  const encoded = /^basic +(\S+)$/i.exec(authorization)?.[1] ?? "";
  return /:(.+)/s.exec(Buffer.from(encoded, "base64").toString())?.[1];
}

async function open(c: Context<HonoEnv>): Promise<Repository> {
  const connection = await connect(c, basicPassword(c.req.header("authorization")));
  if (!hasRole(connection.caller, "admin")) {
    throw forbidden("The archive shows bcc recipients, so it needs a key with the admin role.");
  }
  const key = c.req.param("project") ?? "";
  enforceLimit("pattern_characters", key.length, "The project");
  const { project } = await resolveProject(connection, { key });
  return { env: c.env, project };
}

function readOnly(): MailError {
  return forbidden("The archive is read-only: only the server writes to it. Nothing was pushed.");
}

function notGit(): MailError {
  return new MailError(
    "INVALID_ARGUMENT",
    "The archive speaks git's smart HTTP only. Give git clone the address up to archive.git.",
  );
}

function gitResponse(kind: "advertisement" | "result", body: BodyInit): Response {
  const type = `application/x-git-upload-pack-${kind}`;
  return new Response(body, { headers: { "content-type": type, "cache-control": "no-store" } });
}

/** Git prints the body of a refusal only if it is plain text, and prompts only for Basic. */
function refuse(thrown: unknown): Response {
  const { code, message, retryable, details } = toErrorBody(thrown);
  noteRequest("code", code);
  const headers = new Headers({
    "content-type": "text/plain; charset=utf-8",
    "x-content-type-options": "nosniff",
  });
  if (retryable) headers.set("retry-after", String(details.retry_after_seconds ?? 1));
  let text = `${code}: ${message}\n`;
  if (code === "UNAUTHENTICATED") {
    headers.set("www-authenticate", 'Basic realm="Agent Mail archive"');
    text += "With git, give any user name, and an admin key as the password.\n";
  }
  return new Response(text, { status: errorCodes[code].status, headers });
}

export const archiveRoutes = new Hono<HonoEnv>()
  .get(`${BASE}/info/refs`, async (c) => {
    const repository = await open(c);
    const service = c.req.query("service");
    if (service === "git-receive-pack") throw readOnly();
    if (service !== "git-upload-pack") throw notGit();
    return gitResponse("advertisement", await advertise(repository));
  })
  .post(`${BASE}/git-upload-pack`, async (c) => {
    const repository = await open(c);
    const request = await readFetchRequest(c.req.raw);
    // Of a POST that fails, git prints only the status. It does print an ERR line.
    const body = await uploadPack(repository, request).catch((thrown: unknown) => {
      const { code, message } = toErrorBody(thrown);
      return pktLine(`ERR ${code}: ${message}`);
    });
    return gitResponse("result", body);
  })
  .post(`${BASE}/git-receive-pack`, async (c) => {
    await open(c);
    throw readOnly();
  })
  .get(BASE, async (c) => {
    await open(c);
    throw notGit();
  })
  .onError(refuse);
