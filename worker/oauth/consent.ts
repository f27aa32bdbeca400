import {
  AuthorizationError,
  type AuthRequest,
  authorizationErrorRedirect,
  CimdFetchError,
  type OAuthHelpers,
} from "@cloudflare/workers-oauth-provider";
import type { Context, HonoRequest } from "hono";
import { noteRequest } from "../../common/log.ts";
import { errorCodes, MailError, quoted } from "../../contract/errors.ts";
import { plainName } from "../../contract/fields.ts";
import { enforceLimit } from "../../contract/limits.ts";
import { callerOfToken } from "../../directory/keys.ts";
import type { DirectoryProject } from "../../directory/projects.ts";
import { authorizeActors, authorizeName } from "../access/authorize.ts";
import { checkToken } from "../access/bad-tokens.ts";
import type { Connection, HonoEnv } from "../access/connection.ts";
import { countRequest } from "../access/rate-limit.ts";
import { resolveProject } from "../project/resolve.ts";
import { userIdOf } from "./access-token.ts";
import { requireOAuthUrl } from "./address.ts";
import { type Grant, grantFrom, narrow } from "./grant.ts";
import { type Choices, consentPage, errorPage, shownName } from "./page.ts";
import { authorizationServer, storeFailure } from "./provider.ts";

/** Not 307, with which the browser would post the key on to the client. */
function redirect(location: string): Response {
  return new Response(null, { status: 303, headers: { location, "cache-control": "no-store" } });
}

/**
 * The library's own guard is a Secure cookie and a KV write for each view. The first fails in some
 * browsers on plain loopback, and the second lets any visitor spend the day's writes.
 */
function isCrossSite(req: HonoRequest, { origin }: URL): boolean {
  const site = req.header("sec-fetch-site") ?? "same-origin";
  return site !== "same-origin" || (req.header("origin") ?? origin) !== origin;
}

/** The one project that the app's calls will reach, if the choice, the key or the address names one. */
async function projectFor(
  connection: Connection,
  chosen: string,
): Promise<DirectoryProject | undefined> {
  const { caller, pin } = connection;
  if (!chosen && caller.projectId === null && pin === undefined) return undefined;
  enforceLimit("pattern_characters", chosen.length, "The project");
  // An app that may write would make the project in its address. It is made now, so that the
  // grant can be held to it. A name that was only typed may be a slip, and is not made.
  const create = pin !== undefined && (chosen || pin) === pin && caller.role === "write";
  try {
    return (await resolveProject(connection, { key: chosen || undefined, create })).project;
  } catch (error) {
    if (!(error instanceof MailError)) throw error;
    // The rest of these messages is advice for a model.
    const [cause = ""] = error.message.split(/(?<=\.) (?=Leave|Check|Use)/);
    const hint = pin === undefined ? "" : ` The app's address is for the project ${quoted(pin)}.`;
    throw new MailError(error.code, cause + hint);
  }
}

/** Refuses choices with which every call of the app would be refused. */
async function grantFor(c: Context<HonoEnv>, token: string, choices: Choices): Promise<Grant> {
  const { env } = c;
  const key = await checkToken(c, token, () => callerOfToken(env, token));
  if (!key) throw new MailError("FORBIDDEN", "The key is unknown or revoked.");
  noteRequest("key_id", key.keyId);
  countRequest(env, key.keyId);

  const agent = choices.agent || key.agent;
  if (choices.agent && !plainName.safeParse(choices.agent).success) {
    throw new MailError(
      "INVALID_ARGUMENT",
      "An agent's name is up to 64 letters, digits, '.', '_' or '-'.",
    );
  }
  const narrowing = { projectId: null, agent, readOnly: choices.readOnly };
  const caller = narrow(key, narrowing);
  if (agent !== null) authorizeName(caller, agent);

  const pin = pinnedProject(new URL(c.req.url)) || undefined;
  const connection = { env, caller, pin, url: c.req.url, signal: c.req.raw.signal };
  const project = await projectFor(connection, choices.project);
  const reach = project ?? { workspace: caller.workspace, id: null };
  if (agent !== null) await authorizeActors(connection, reach, [agent]);
  return grantFrom(env, key, {
    ...narrowing,
    projectId: project?.id ?? null,
  });
}

async function decide(
  c: Context<HonoEnv>,
  oauth: OAuthHelpers,
  request: AuthRequest,
): Promise<Response> {
  const form = new URLSearchParams(await c.req.text());
  const field = (name: string): string => form.get(name)?.trim() ?? "";
  if (field("decision") === "deny") {
    return redirect(authorizationErrorRedirect(request, "access_denied"));
  }
  const choices = {
    project: field("project"),
    agent: field("agent"),
    readOnly: form.has("read_only"),
  };
  const client = await oauth.describeConsent(request);
  let grant: Grant;
  try {
    grant = await grantFor(c, field("key"), choices);
  } catch (error) {
    if (!(error instanceof MailError)) throw error;
    noteRequest("code", error.code);
    const problem = { status: errorCodes[error.code].status, message: error.message };
    return consentPage(client, choices, problem);
  }
  const appName = `${shownName(client)} (${client.redirectHost})`;
  const { redirectTo } = await oauth.completeAuthorization({
    request,
    userId: userIdOf(grant),
    props: { ...grant, appName },
    scope: [],
    metadata: {},
    // One key may stand behind several connections of one app, each narrowed in its own way.
    revokeExistingGrants: false,
  });
  return redirect(redirectTo);
}

/** The project that the connector's address pins. */
function pinnedProject(url: URL): string {
  return URL.parse(url.searchParams.get("resource") ?? "")?.searchParams.get("project") ?? "";
}

function refuse(error: unknown): Promise<Response> {
  if (error instanceof AuthorizationError) {
    noteRequest("code", error.code);
    return errorPage(400, error.description, error.redirectTo);
  }
  if (error instanceof CimdFetchError) {
    noteRequest("code", `invalid_client:${error.reason}`);
    return errorPage(400, "The app's metadata document could not be read.");
  }
  const { code, message } = storeFailure(error);
  noteRequest("code", code);
  return errorPage(errorCodes[code].status, message);
}

/** Shows the consent page on GET and takes its answer on POST. Nothing is stored in between. */
export async function consent(c: Context<HonoEnv>): Promise<Response> {
  const url = requireOAuthUrl(c.req);
  const isAnswer = c.req.method === "POST";
  if (isAnswer && isCrossSite(c.req, url)) {
    return errorPage(403, "The form was sent from another site.");
  }
  const oauth = authorizationServer(c.env, url.origin).getOAuthApi(c.env);
  try {
    const request = await oauth.parseAuthRequest(new Request(url));
    // The library excuses a client that has a secret, but anyone can register for one.
    if (!request.codeChallenge) {
      const message = "PKCE is required: send code_challenge, with the method S256.";
      const back = authorizationErrorRedirect(request, "invalid_request", message);
      return await errorPage(400, message, back);
    }
    if (isAnswer) return await decide(c, oauth, request);
    const choices = { project: pinnedProject(url), agent: "", readOnly: false };
    return await consentPage(await oauth.describeConsent(request), choices);
  } catch (error) {
    return refuse(error);
  }
}
