/** The bindings of wrangler.toml, and the settings that docs/running.md describes. */
interface Env {
  PROJECT: DurableObjectNamespace<import("../durable-objects/project/project.ts").Project>;
  DIRECTORY: D1Database;
  ARCHIVE: R2Bucket;
  OAUTH_KV: KVNamespace;
  ASSETS: Fetcher;
  /** Only the local server has it, so it also says where we run. Webhooks go out through it. */
  LOCAL_NETWORK?: Fetcher;
  [history: `HISTORY${string}`]: D1Database | undefined;

  AGENT_MAIL_TOKEN?: string;
  AGENT_MAIL_RATE_LIMIT?: string | number;
  AGENT_MAIL_PROJECT_BYTES?: string | number;
  AGENT_MAIL_HISTORY_BYTES?: string | number;
  AGENT_MAIL_ORIGINS?: string;
  /** The least level of request that is logged: `info`, `warn` or `error`. */
  AGENT_MAIL_LOG?: string;
  /** `off` where the Worker may not fetch an OAuth client's metadata document. */
  AGENT_MAIL_CLIENT_DOCUMENTS?: string;
  /** The history binding that new projects are given. */
  AGENT_MAIL_HISTORY?: string;
}

declare module "*.sql" {
  const text: string;
  export default text;
}
