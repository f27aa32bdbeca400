import { parseArgs } from "node:util";
import { isToken } from "../cli/connection/settings.ts";
import { newRootToken } from "../cli/serve/credentials.ts";
import { isIssuedKey } from "../cli/system/issued-key.ts";
import { addressAmong, waitUntilReady } from "./deploy/readiness.ts";
import { checkR2, prepareDatabases, prepareNamespaces, upload } from "./deploy/resources.ts";
import { ask, DeployError, stopping, wrangler } from "./deploy/wrangler.ts";
import { readWranglerConfig } from "./wrangler-config.ts";

const USAGE = `Usage: npm run deploy -- [--replace-root-token] [--wait 120] [--dry-run]

  --replace-root-token  Replace the root token, with AGENT_MAIL_TOKEN or else a new one
  --wait SECONDS        How long to wait for the address to answer (default: 120)
  --dry-run             Build and check the Worker, with no account and no network
  --help                Show this text

docs/deploying.md has the rest.`;

const OPTIONS = {
  "replace-root-token": { type: "boolean", default: false },
  wait: { type: "string", default: "120" },
  "dry-run": { type: "boolean", default: false },
  help: { type: "boolean", short: "h", default: false },
} as const;

type Flags = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

const SECRET = "AGENT_MAIL_TOKEN";
const SHORTEST_TOKEN = 32;

function readFlags(): Flags {
  try {
    const { values } = parseArgs({ options: OPTIONS });
    if (/^\d+$/.test(values.wait)) return values;
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw new DeployError(`${error.message.split(/\.\s/)[0]}. See npm run deploy -- --help.`);
  }
  throw new DeployError("--wait must be a whole number of seconds.");
}

function givenToken(): string | undefined {
  const token = process.env[SECRET]?.trim();
  if (!token) return undefined;
  // Clients read the same variable, and a key that agents hold must not become the root token.
  if (isIssuedKey(token)) {
    console.error(`${SECRET} holds a client's key, so it is not used as the root token.`);
    return undefined;
  }
  if (isToken(token) && token.length >= SHORTEST_TOKEN) return token;
  throw new DeployError(
    `${SECRET} guards a public address, so it must be ${SHORTEST_TOKEN} or more ASCII characters with no spaces. Unset it to have one made.`,
  );
}

async function signIn(): Promise<void> {
  try {
    await ask(["whoami", "--json"]);
  } catch (error) {
    if (!(error instanceof DeployError)) throw error;
    if (process.stdin.isTTY && !process.env.CLOUDFLARE_API_TOKEN) return wrangler(["login"]);
    throw new DeployError(
      "Cannot sign in to Cloudflare. Run this in a terminal, or set a valid CLOUDFLARE_API_TOKEN.",
    );
  }
}

/** Returns the token if it set one. Until there is one the Worker is closed, so it can come last. */
async function ensureRootToken(
  given: string | undefined,
  replace: boolean,
): Promise<string | undefined> {
  const secrets = await ask<{ name: string }[]>(["secret", "list", "--format", "json"]);
  if (!replace && secrets.some(({ name }) => name === SECRET)) {
    console.log("\nThe root token is unchanged. --replace-root-token replaces it.");
    return undefined;
  }
  const token = given ?? newRootToken();
  await wrangler(["secret", "put", SECRET], { input: token });
  // At once, so that no later failure can lose it.
  console.log(
    given
      ? `\nThe root token is now the one in ${SECRET}.`
      : `\nKeep the root token safe, and away from agents. It is shown only this once:\n  ${token}`,
  );
  return token;
}

function welcome(address: string): string {
  return `
Agent Mail is running at ${address}

Make a key for each machine, with the root token in place of ROOT_TOKEN:
  curl ${address}/v1/keys -H "Authorization: Bearer ROOT_TOKEN" -d '{"name":"laptop 1"}'

Set up the coding agents in a repository, and give that key when asked:
  agent-mail login ${address} && agent-mail init

Connect claude.ai or ChatGPT, and give that key when asked:
  ${address}/mcp?answers=brief

docs/getting-started.md has each step.`;
}

async function deploy(): Promise<void> {
  const flags = readFlags();
  if (flags.help) return console.log(USAGE);
  const config = await readWranglerConfig();
  if (flags["dry-run"]) {
    await upload(config.kv_namespaces, ["--dry-run"]);
    return;
  }

  const given = givenToken();
  await signIn();
  await checkR2();
  await prepareDatabases(config);
  const address = addressAmong(await upload(await prepareNamespaces(config)));
  const rootToken = await ensureRootToken(given, flags["replace-root-token"]);
  if (address === undefined) {
    return console.log("\nUploaded. It has no workers.dev address or custom domain to check.");
  }
  console.log(`\nWaiting for ${address} to answer.`);
  await waitUntilReady(address, rootToken, Number(flags.wait));
  console.log(welcome(address));
}

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stopping.abort());
try {
  await deploy();
} catch (error) {
  if (stopping.signal.aborted) console.error("Stopped. It is safe to run npm run deploy again.");
  else console.error(error instanceof DeployError ? error.message : error);
  process.exitCode = 1;
}
