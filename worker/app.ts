import { sql } from "drizzle-orm";
import { type Context, Hono } from "hono";
import { toErrorBody } from "../common/failure.ts";
import { noteRequest } from "../common/log.ts";
import { errorCodes, MailError, quoted } from "../contract/errors.ts";
import { inDirectory } from "../directory/database.ts";
import { keys } from "../directory/schema.ts";
import { type HonoEnv, requireConfigured } from "./access/connection.ts";
import { mcpRoutes } from "./mcp/routes.ts";
import { challenge } from "./oauth/address.ts";
import { oauthRoutes } from "./oauth/routes.ts";
import { servePage } from "./overseer-page.ts";
import { logRequest } from "./request-log.ts";
import { docsPage } from "./rest/docs-page.ts";
import { restRoutes } from "./rest/routes.ts";

function refuse(thrown: unknown, c: Context<HonoEnv>): Response {
  const error = toErrorBody(thrown);
  noteRequest("code", error.code);
  if (error.code === "UNAUTHENTICATED") c.header("www-authenticate", challenge(c.req));
  if (error.retryable) c.header("retry-after", String(error.details.retry_after_seconds ?? 1));
  return c.json({ error }, errorCodes[error.code].status);
}

export const app = new Hono<HonoEnv>({ strict: false })
  .use(logRequest)
  .route("/", mcpRoutes)
  .route("/", restRoutes)
  .route("/", oauthRoutes)
  .get("/health/liveness", (c) => c.json({ status: "alive" }))
  .get("/health/readiness", async (c) => {
    await inDirectory(c.env, (db) => db.select({ one: sql`1` }).from(keys).limit(1));
    return c.json({ status: "ready" });
  })
  .get("/openapi.json", servePage)
  .get("/docs", (c) => {
    requireConfigured(c.env);
    return docsPage(c);
  })
  .get("/", servePage)
  .get("/assets/:file", servePage)
  // Last, and not `notFound`, whose refusal would fly past the logger.
  .all("*", ({ env, req }) => {
    requireConfigured(env);
    throw new MailError("NOT_FOUND", `There is no ${req.method} ${quoted(req.path)}. See /docs.`);
  })
  .onError(refuse);
